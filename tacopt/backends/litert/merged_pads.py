"""What becomes of a pad on an accelerator that merges it into the one op that reads it.

A convolution's own border is zero, and a pool leaves its border out. Neither need be what the pad
put there.
"""

from collections.abc import Callable
from typing import Literal

from tacopt.analysis.bounds import bounds_of
from tacopt.analysis.gpu_layout import LANES
from tacopt.analysis.padding import Padding, float_padding
from tacopt.analysis.tensors import is_fixed
from tacopt.dialects import func
from tacopt.ir import Operation, Value, shapes_agree

Merging = Literal["none", "harmless", "harmful"]
Judge = Callable[[Padding, Value, Operation], Merging]


def merging_of(op: Operation) -> Merging:
    padding = float_padding(op)
    if padding is None:
        return "none"
    value = op.result
    while (reader := _sole_reader(value)) and _is_seen_through(reader, value):
        value = reader.result
    if reader is None or reader.name not in _JUDGES:
        return "none"
    merging = _JUDGES[reader.name](padding, value, reader)
    return "harmful" if func.is_returned(op.result) and merging != "none" else merging


def _sole_reader(value: Value) -> Operation | None:
    readers = [user for user, _ in value.uses if user.name != func.RETURN]
    return readers[0] if len(readers) == 1 else None


def _is_seen_through(op: Operation, value: Value) -> bool:
    """An idle reshape is dropped, and a later pad is merged first."""
    if op.name == "tfl.reshape":
        return op.result.type is value.type
    later = float_padding(op)
    return later is not None and _is_spatial(later)


def _is_spatial(padding: Padding) -> bool:
    return len(padding.amounts) == 4 and bool(padding.axes) and padding.axes <= {1, 2}


def _judged(is_merged: bool, is_same: bool) -> Merging:
    return "none" if not is_merged else "harmless" if is_same else "harmful"


def _into_convolution(padding: Padding, value: Value, op: Operation) -> Merging:
    image, weights = op.operands[:2]
    depths = {(each.type.shape or ())[-1:] for each in (image, weights)}
    has_groups = op.name == "tfl.conv_2d" and len(depths) > 1
    is_merged = _is_spatial(padding) and image is value and is_fixed(weights) and not has_groups
    return _judged(is_merged, padding.filler == 0)


def _into_average(padding: Padding, value: Value, op: Operation) -> Merging:
    return _judged(_is_spatial(padding), is_same=False)


def _into_maximum(padding: Padding, value: Value, op: Operation) -> Merging:
    """A border does not matter if it never wins, and no window lies wholly within it."""
    if not _is_spatial(padding):
        return "none"
    window = op.get("filter_height"), op.get("filter_width")
    is_narrow = all(max(edges) < size for edges, size in zip(padding.amounts[1:3], window))
    is_whole = value.op and value.op.operands[0] is padding.value and op.get("padding") == "VALID"
    never_wins = padding.filler <= bounds_of(padding.value).low
    return _judged(True, bool(is_narrow and is_whole and never_wins))


def _into_sum(padding: Padding, value: Value, op: Operation) -> Merging:
    """Channels that are appended in fours are left for the sum to take as zero."""
    shape = padding.value.type.shape or ()
    appends = padding.axes == {len(shape) - 1} and not padding.amounts[-1][0]
    is_merged = appends and len(shape) > 1 and shape[-1] % LANES == 0
    is_merged = is_merged and not any(map(is_fixed, op.operands))
    is_whole = shapes_agree(*(type.shape for type in op.operand_types))
    return _judged(is_merged, padding.filler == 0 and is_whole)


_JUDGES: dict[str, Judge] = {
    "tfl.conv_2d": _into_convolution,
    "tfl.depthwise_conv_2d": _into_convolution,
    "tfl.fully_connected": _into_convolution,
    "tfl.average_pool_2d": _into_average,
    "tfl.max_pool_2d": _into_maximum,
    "tfl.add": _into_sum,
}
