"""How a GPU holds a tensor of any rank: as a batch of images."""

from tacopt.ir import Operation, Shape, Value

#: Channels are held in vectors of this length. Those that fill up the last one are spare.
LANES = 4


def image_of(shape: Shape) -> Shape:
    """Height, width and channels. The first dimension is the batch, at every rank."""
    return (1, 1, 1, *shape[1:])[-3:]


def layout(shape: Shape) -> Shape:
    return (*(shape[:1] or (1,)), *image_of(shape))


def channels_of(value: Value) -> int:
    return image_of(value.type.shape or ())[-1]


def is_relabelling(op: Operation) -> bool:
    """Whether `op` is a reshape that moves nothing in that layout."""
    if op.name != "tfl.reshape":
        return False
    return layout(op.operands[0].type.shape or ()) == layout(op.result.type.shape or ())


def crops_agree(image: Shape, filter: Shape, strides: Shape, result: Shape) -> bool:
    """The CPU crops a transposed convolution by its result's size, and a GPU by its input's."""
    axes = zip(image[1:3], filter[1:3], strides, result[1:3])
    return all(
        max((count - 1) * stride + taps - size, 0) // 2
        == max(taps - 1 - (count - 1) % stride, 0) // 2
        for count, taps, stride, size in axes
    )
