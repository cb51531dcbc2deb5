"""How the shapes of an op's tensors may have to relate, by the names that target files use."""

from collections.abc import Callable
from typing import Literal

from tacopt.analysis.gpu_data_faults import finds_first_maximum
from tacopt.analysis.gpu_layout import LANES, crops_agree, image_of
from tacopt.analysis.tensors import is_fixed, likely_shape
from tacopt.dialects import integers_of
from tacopt.dialects.mediapipe import transposed_window
from tacopt.ir import Operation, Shape
from tacopt.targets.tensors import is_batched

Relation = Literal[
    "two_operands",
    "same_shape",
    "equal_ranks",
    "equal_batches",
    "broadcast_keeps_batch",
    "constant_fills_batch",
    "whole_branches",
    "equal_matrix_batches",
    "equal_channels",
    "multiplied_channels",
    "alpha_per_channel_or_element",
    "alpha_per_element",
    "slice_in_bounds",
    "one_row_per_batch",
    "along_channels",
    "reversed_channels_aligned",
    "searched_channels_aligned",
    "searched_in_order",
    "last_axis_aligned",
    "four_channels_or_more",
    "pointwise_filter",
    "pointwise_over_channels",
    "whole_strides",
    "even_overlap",
    "cropped_alike",
    "stacks_behind_batch",
]


def shapes(op: Operation, relation: Relation) -> str | None:
    """Its tensors' shapes are in this relation."""
    operands = [likely_shape(operand) for operand in op.operands]
    try:
        if _RELATIONS[relation](op, operands, likely_shape(op.results[0])):
            return None
    except (IndexError, OverflowError, TypeError, ValueError):
        return None  # An unranked tensor hides the answer, or the op is not of the relation's kind.
    return f"its shapes break {relation}: {', '.join(str(list(shape)) for shape in operands)}"


def _broadcast_keeps_batch(op: Operation, operands: list[Shape], result: Shape) -> bool:
    """No first dimension above 1 belongs to an operand of lower rank than the result."""
    return not any(is_batched(shape) and len(shape) < len(result) for shape in operands)


def _constant_fills_batch(op: Operation, operands: list[Shape], result: Shape) -> bool:
    """The computed operand keeps its batch, and the constant has one only if both do at rank 4."""
    constant, computed = operands if is_fixed(op.operands[0]) else operands[::-1]
    if is_batched(constant) and len(constant) == len(result):
        return len(computed) == 4 and computed[0] == constant[0]
    return _broadcast_keeps_batch(op, [computed], result)


def _equal_matrix_batches(op: Operation, operands: list[Shape], result: Shape) -> bool:
    left, right = ((1, 1, *shape[:-2])[-2:] for shape in operands)
    return left == right or (len(operands[1]) == 2 and is_fixed(op.operands[1]))


def _is_per_element(input: Shape, alpha: Shape) -> bool:
    return alpha in (image_of(input), (1, *image_of(input)))


def _alpha_fits(op: Operation, operands: list[Shape], result: Shape) -> bool:
    input, alpha = operands
    per_channel = bool(alpha) and alpha == (1,) * (len(alpha) - 1) + image_of(input)[-1:]
    return per_channel or _is_per_element(input, alpha)


def _slice_in_bounds(op: Operation, operands: list[Shape], result: Shape) -> bool:
    """Every axis is listed, and the result has the size that it would have without clamping."""
    begins, ends, strides = map(integers_of, op.operands[1:])
    if begins is None or ends is None or strides is None or 0 in strides:
        return True
    sizes = []
    for axis, (size, begin, end, stride) in enumerate(zip(operands[0], begins, ends, strides)):
        begin = 0 if op.get("begin_mask") >> axis & 1 else begin + size * (begin < 0)
        end = size if op.get("end_mask") >> axis & 1 else end + size * (end < 0)
        sizes.append(len(range(begin, end, stride)))
    is_known = op.operands[0].type.is_static and op.result.type.is_static
    return len(begins) >= len(operands[0]) and (not is_known or tuple(sizes) == result)


def _is_along_channels(op: Operation, input: Shape) -> bool:
    axes = integers_of(op.operands[1]) or ()
    return len(input) > 1 and (-1 in axes or len(input) - 1 in axes)


def _reversed_channels_aligned(op: Operation, operands: list[Shape], result: Shape) -> bool:
    return not _is_along_channels(op, result) or result[-1] < LANES or result[-1] % LANES == 0


def _searched_channels_aligned(op: Operation, operands: list[Shape], result: Shape) -> bool:
    return not _is_along_channels(op, operands[0]) or operands[0][-1] % LANES == 0


def _searched_in_order(op: Operation, operands: list[Shape], result: Shape) -> bool:
    axes, shape = integers_of(op.operands[1]) or (), operands[0]
    return all(finds_first_maximum(shape, range(len(shape))[axis]) for axis in axes)


def _whole_strides(op: Operation, operands: list[Shape], result: Shape) -> bool:
    _, height, width, _ = operands[2]
    return result[1:3] == (height * op.get("stride_h"), width * op.get("stride_w"))


def _even_overlap(op: Operation, operands: list[Shape], result: Shape) -> bool:
    """Wherever a stride above 1 leaves no gaps, both it and the filter's size are even."""
    axes = zip((op.get("stride_h"), op.get("stride_w")), operands[1][1:3])
    return all(stride % 2 == taps % 2 == 0 for stride, taps in axes if 1 < stride <= taps)


def _cropped_alike(op: Operation, operands: list[Shape], result: Shape) -> bool:
    window = transposed_window(op)
    if window is None or window.padding != "SAME":
        return True
    return crops_agree(operands[0], operands[1], (window.stride_h, window.stride_w), result)


def _stacks_behind_batch(op: Operation, operands: list[Shape], result: Shape) -> bool:
    """Only sizes of 1 stand between the batch and the new axis, or it leads a batch of one."""
    axis = op.get("axis") + len(result) * (op.get("axis") < 0)
    return set(operands[0][1:axis]) <= {1} if axis else not is_batched(operands[0])


_RELATIONS: dict[Relation, Callable[[Operation, list[Shape], Shape], bool]] = {
    "two_operands": lambda op, ins, out: len(ins) == 2,
    "same_shape": lambda op, ins, out: ins[0] == out,
    "equal_ranks": lambda op, ins, out: len(set(map(len, ins))) == 1,
    "equal_batches": lambda op, ins, out: ins[0][0] == ins[1][0],
    "broadcast_keeps_batch": _broadcast_keeps_batch,
    "constant_fills_batch": _constant_fills_batch,
    "whole_branches": lambda op, ins, out: all(shape in (out, (), (1,)) for shape in ins[1:]),
    "equal_matrix_batches": _equal_matrix_batches,
    "equal_channels": lambda op, ins, out: ins[0][-1] == ins[1][-1],
    "multiplied_channels": lambda op, ins, out: out[-1] == ins[0][-1] * op.get("depth_multiplier"),
    "alpha_per_channel_or_element": _alpha_fits,
    "alpha_per_element": lambda op, ins, out: _is_per_element(*ins) and max(ins[1][:-1]) > 1,
    "slice_in_bounds": _slice_in_bounds,
    "one_row_per_batch": lambda op, ins, out: all(size == 1 for size in ins[0][1:-1]),
    "along_channels": lambda op, ins, out: _is_along_channels(op, ins[0]),
    "reversed_channels_aligned": _reversed_channels_aligned,
    "searched_channels_aligned": _searched_channels_aligned,
    "searched_in_order": _searched_in_order,
    "last_axis_aligned": lambda op, ins, out: ins[0][-1] % LANES == 0,
    "four_channels_or_more": lambda op, ins, out: ins[0][-1] >= 4,
    "pointwise_filter": lambda op, ins, out: ins[1][1:3] == (1, 1),
    "pointwise_over_channels": lambda op, ins, out: ins[1][1:3] == (1, 1) and ins[0][-1] > 1,
    "whole_strides": _whole_strides,
    "even_overlap": _even_overlap,
    "cropped_alike": _cropped_alike,
    "stacks_behind_batch": _stacks_behind_batch,
}
