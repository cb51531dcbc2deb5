"""The condition through which the `tflite-gpu` target asks what only code can tell of an op."""

import math
from collections.abc import Callable
from typing import Literal

from tacopt.analysis.gpu_data_faults import is_risky_power
from tacopt.analysis.gpu_lanes import spare_lane
from tacopt.analysis.gpu_layout import LANES, crops_agree, is_relabelling, layout
from tacopt.analysis.operands import constant_view, unwidened
from tacopt.analysis.padding import float_padding
from tacopt.analysis.tensors import is_fixed, likely_shape
from tacopt.backends.tflite_gpu import broadcasts
from tacopt.dialects import dense_of, func, integers_of, spec_of
from tacopt.ir import Operation, Shape, Value

Trait = Literal[
    "claimed_ranks",
    "aligned_operands",
    "opengl_broadcast",
    "opengl_constant",
    "chooses_floats",
    "casts_once",
    "one_position",
    "one_channel_or_multiplier_1",
    "rows_keep_their_places",
    "reduced_axes_keep_their_places",
    "over_height_and_width",
    "ungrouped",
    "grouped_by_splitting_or_wide",
    "zero_border",
    "whole_condition",
    "joins_zeros_or_no_constant",
    "never_shrinks",
    "positive_base",
    "cropped_alike",
    "clear_spare_lanes",
    "moves_or_ends",
    "distinct_images",
]
_MAY_BE_IDLE = frozenset(
    f"tfl.{name}"
    for names in (
        ("concatenation", "pack", "unpack", "reshape", "slice", "strided_slice"),
        ("resize_bilinear", "resize_nearest_neighbor"),
    )
    for name in names
)


def classic(op: Operation, trait: Trait) -> str | None:
    """It has this trait, which the classic GPU delegate asks for."""
    operands = [likely_shape(operand) for operand in op.operands]
    try:
        if _TRAITS[trait](op, operands, likely_shape(op.results[0])):
            return None
    except (IndexError, TypeError, ValueError):
        return None  # An unranked tensor hides the answer, or the op is not of the trait's kind.
    return f"it lacks the trait {trait}"


def _readers(value: Value) -> list[Operation]:
    return [user for user, _ in value.uses if not spec_of(user).terminator]


def _chooses_floats(op: Operation, operands: list[Shape], result: Shape) -> bool:
    """One op reads the comparison, and makes floats of it."""
    first, *others = _readers(op.result) or [op]
    is_choice = first.name in ("tfl.cast", "tfl.select", "tfl.select_v2")
    return is_choice and not others and first.result.type.is_float


def _casts_once(op: Operation, operands: list[Shape], result: Shape) -> bool:
    (mask,) = op.operands
    return mask.op is not None and len(_readers(mask)) == len(_readers(op.result)) == 1


def _axes(op: Operation, rank: int) -> set[int]:
    return {axis % rank for axis in integers_of(op.operands[1]) or ()}


def _reduced_axes_keep_their_places(op: Operation, operands: list[Shape], result: Shape) -> bool:
    axes = _axes(op, len(operands[0]))
    kept = tuple(1 if axis in axes else size for axis, size in enumerate(operands[0]))
    return layout(kept) == layout(result)


def _is_ungrouped(op: Operation, operands: list[Shape], result: Shape) -> bool:
    """With one channel in each group and as many out, the delegate makes it depthwise."""
    channels, depth = operands[0][-1], operands[1][-1]
    return depth == channels or (depth == 1 and channels == result[-1])


def _is_split_or_wide(op: Operation, operands: list[Shape], result: Shape) -> bool:
    """Only a 1x1 filter on groups of whole vectors reaches the shader that overlooks groups."""
    outputs, *window, depth = operands[1]
    groups = max(operands[0][-1] // max(depth, 1), 1)
    return window != [1, 1] or bool(depth % LANES or outputs // groups % LANES)


def _has_zero_border(op: Operation, operands: list[Shape], result: Shape) -> bool:
    padding = float_padding(op)
    return padding is not None and padding.filler == 0


def _joins_zeros_or_no_constant(op: Operation, operands: list[Shape], result: Shape) -> bool:
    """The delegate makes a pad of one tensor and zeros."""
    constants = [unwidened(value) for value in op.operands if is_fixed(value)]
    if op.name != "tfl.concatenation" or (len(constants), len(operands)) != (1, 2):
        return not constants and (len(operands) > 1 or op.name != "tfl.concatenation")
    quantization, dense = constants[0].type.quantization, dense_of(constants[0])
    zero = quantization.zero_points[0] if quantization else 0
    return dense is not None and bool((constant_view(constants[0], "border") == zero).all())


def _is_cropped_alike(op: Operation, operands: list[Shape], result: Shape) -> bool:
    strides = op.get("stride_h"), op.get("stride_w")
    return crops_agree(operands[2], operands[1], strides, result)


def _has_clear_spare_lanes(op: Operation, operands: list[Shape], result: Shape) -> bool:
    """A pad that shifts channels by whole vectors copies the lanes. Other ops add them in."""
    lane = spare_lane(op.operands[spec_of(op).data])
    if op.name not in ("tfl.pad", "tfl.padv2"):
        return math.isfinite(lane)
    *_, before, after = integers_of(op.operands[1]) or (0, 0)
    return lane == 0 or not after or before % LANES != 0


def _moves_or_ends(op: Operation, operands: list[Shape], result: Shape) -> bool:
    """A reshape that gives a result of the partition is kept, though it changes nothing."""
    if op.name not in _MAY_BE_IDLE or layout(operands[0]) != layout(result):
        return True
    return op.name == "tfl.reshape" and not _readers(op.result)


def _has_distinct_images(op: Operation, operands: list[Shape], result: Shape) -> bool:
    computed = {value for value in op.operands if not is_fixed(value)}
    return len(computed) < 2 or len(set(map(_before_relabelling, computed))) == len(computed)


def _before_relabelling(value: Value) -> Value:
    while value.op and is_relabelling(value.op) and not func.is_returned(value):
        value = value.op.operands[0]
    return value


_TRAITS: dict[Trait, Callable[[Operation, list[Shape], Shape], bool]] = {
    "claimed_ranks": broadcasts.has_claimed_ranks,
    "aligned_operands": broadcasts.is_aligned,
    "opengl_broadcast": broadcasts.has_opengl_shader,
    "opengl_constant": broadcasts.is_constant_read_rightly,
    "chooses_floats": _chooses_floats,
    "casts_once": _casts_once,
    "one_position": lambda op, ins, out: set(ins[0][len(ins[0]) > 3 : -1]) <= {1},
    "one_channel_or_multiplier_1": lambda op, ins, out: (
        1 in (ins[0][-1], op.get("depth_multiplier"))
    ),
    "rows_keep_their_places": lambda op, ins, out: layout(ins[0])[:3] == layout(out)[:3],
    "reduced_axes_keep_their_places": _reduced_axes_keep_their_places,
    "over_height_and_width": lambda op, ins, out: len(ins[0]) == 4 and _axes(op, 4) == {1, 2},
    "ungrouped": _is_ungrouped,
    "grouped_by_splitting_or_wide": _is_split_or_wide,
    "joins_zeros_or_no_constant": _joins_zeros_or_no_constant,
    "never_shrinks": lambda op, ins, out: out[1] >= ins[0][1] and out[2] >= ins[0][2],
    "positive_base": lambda op, ins, out: not is_risky_power(op, safe=()),
    "cropped_alike": _is_cropped_alike,
    "clear_spare_lanes": _has_clear_spare_lanes,
    "moves_or_ends": _moves_or_ends,
    "distinct_images": _has_distinct_images,
    "zero_border": _has_zero_border,
    "whole_condition": lambda op, ins, out: ins[0] == out or set(ins[0]) <= {1},
}

CONDITIONS = (classic,)
