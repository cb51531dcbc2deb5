"""Which broadcasts the classic delegate claims, and what its two back ends make of them.

It holds a computed tensor as a batch of images, with the first dimension as the batch at every
rank. A constant has no batch: its last three dimensions are an image.
"""

from tacopt.analysis.gpu_layout import layout
from tacopt.analysis.tensors import is_fixed
from tacopt.ir import Operation, Shape

_SUMS = ("tfl.add", "tfl.add_n")


def _at_rank(shape: Shape, rank: int) -> Shape:
    return (1,) * (rank - len(shape)) + shape


def _held(op: Operation, operands: list[Shape]) -> list[Shape]:
    pairs = zip(op.operands, operands)
    return [_at_rank(shape, 4) if is_fixed(value) else layout(shape) for value, shape in pairs]


def _constant_and_computed(op: Operation, operands: list[Shape]) -> list[Shape]:
    """Nothing unless just one operand is constant."""
    first, second = map(is_fixed, op.operands)
    return [] if first == second else _held(op, operands)[:: 1 if first else -1]


def has_claimed_ranks(op: Operation, operands: list[Shape], result: Shape) -> bool:
    short, long = sorted(operands, key=len)
    if len(short) <= 1 or len(short) == len(long):
        return True
    if (len(short), len(long)) == (2, 4):
        return short == (long[0], long[3]) or short == (1, 1) == (long[0], 1)
    return len(long) == 4 and long[0] == 1


def is_aligned(op: Operation, operands: list[Shape], result: Shape) -> bool:
    """Each operand is held with its axes where the result's are."""
    return _held(op, operands) == [layout(_at_rank(shape, len(result))) for shape in operands]


def has_opengl_shader(op: Operation, operands: list[Shape], result: Shape) -> bool:
    if pair := _constant_and_computed(op, operands):
        return op.name in (*_SUMS, "tfl.mul") or pair[0][1:3] == (1, 1)
    (first, second), whole = _held(op, operands), layout(result)
    if op.name in (*_SUMS, "tfl.mul") and second == whole and first[3] == second[3]:
        first, second = second, first
    return first == whole and (op.name == "tfl.mul" or second in (whole, (1, 1, 1, whole[3])))


def is_constant_read_rightly(op: Operation, operands: list[Shape], result: Shape) -> bool:
    """OpenGL repeats no computed operand to meet a constant, and no factor along one axis alone."""
    if not (pair := _constant_and_computed(op, operands)):
        return True
    (constant, computed), whole = pair, layout(result)
    return computed == whole and (op.name != "tfl.mul" or constant[1:3] in ((1, 1), whole[1:3]))
