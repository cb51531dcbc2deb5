"""What a `tfl.strided_slice` takes, with its masks worked out."""

from typing import NamedTuple

from tacopt.dialects.shapes.rules import NotKnown, expect, integers, shape
from tacopt.ir import DYNAMIC, Operation, Shape

WHOLE = slice(None, None, 1)


class StridedAxes(NamedTuple):
    #: One Python slice per axis of the input; a shrunk axis is a slice of length 1.
    slices: tuple[slice, ...]
    result_shape: Shape


def strided_axes(op: Operation) -> StridedAxes:
    """Raises `NotKnown` or `ShapeError`, as a shape rule does."""
    sizes, begins = shape(op.operands[0]), integers(op.operands[1])
    ends, strides = (integers(operand, len(begins)) for operand in op.operands[2:])
    masks = {
        name: {bit for bit in range(len(begins)) if op.get(f"{name}_mask") >> bit & 1}
        for name in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
    }
    expect(len(masks["ellipsis"]) <= 1 and all(strides), "two ellipses, or a stride of 0")
    spare = len(sizes) - len(begins) + len(masks["ellipsis"] | masks["new_axis"])
    expect(spare >= 0, "there are more indices than dimensions")
    if not spare and masks["ellipsis"] - {len(begins) - 1}:
        raise NotKnown  # LiteRT's kernel lets an ellipsis that stands for no axis take one.
    slices: list[slice] = []
    result: list[int] = []
    for bit, (begin, end, stride) in enumerate(zip(begins, ends, strides)):
        if bit in masks["ellipsis"]:
            result += sizes[len(slices) : len(slices) + spare]
            slices += [WHOLE] * spare
        elif bit in masks["new_axis"]:
            result.append(1)
        elif bit in masks["shrink_axis"]:
            slices.append(_single(begin, stride, sizes[len(slices)], bit in masks["begin"]))
        else:
            size, is_open = sizes[len(slices)], bit in masks["begin"] | masks["end"]
            # With an offset, LiteRT's kernel neither clamps nor counts from the end.
            if op.get("offset") and (is_open or min(begin, end, stride, size - begin - end) < 0):
                raise NotKnown
            stop = None if bit in masks["end"] else end + begin * op.get("offset")
            taken = slice(None if bit in masks["begin"] else begin, stop, stride)
            result.append(DYNAMIC if size == DYNAMIC else len(range(size)[taken]))
            slices.append(taken)
    rest = sizes[len(slices) :]
    return StridedAxes((*slices, *[WHOLE] * len(rest)), (*result, *rest))


def _single(index: int, stride: int, size: int, masked: bool) -> slice:
    if stride < 0:
        raise NotKnown
    index = 0 if masked else index
    expect(size == DYNAMIC or -size <= index < size, f"index {index} is out of range")
    return slice(index, index + 1 or None, 1)
