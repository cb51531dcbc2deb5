"""Elementwise ops with all operands at rank 4, and broadcasts as tiles."""

from collections.abc import Sequence

import numpy as np

from tacopt.analysis.declining import require
from tacopt.analysis.operands import constant_array, constant_integers, shape_of
from tacopt.dialects import OPS
from tacopt.dialects.shapes.rules import broadcast, product, replaced
from tacopt.ir import DYNAMIC, Operation, Shape, Value
from tacopt.limits import MAX_FOLD_GROWTH
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.movements import picked, require_listable, require_movable, tiled
from tacopt.rewrites.picking import concatenated
from tacopt.rewrites.regrouping import (
    Grouping,
    changed,
    grouped,
    like_weights,
    reshaped,
    result_shape,
    weights_of,
)

_ELEMENTWISE = [name for name, spec in OPS.items() if spec.elementwise and name.startswith("tfl.")]
_BROADCASTING = [name for name in _ELEMENTWISE if OPS[name].broadcasts]
#: A constant of this many elements costs next to nothing.
_MOST_REPEATED = 4096


def _at_rank(shape: Shape, rank: int) -> Shape:
    return (1,) * (rank - len(shape)) + shape


def stretched(value: Value, shape: Shape, build: Builder) -> Value:
    """`value` repeated along its dimensions of 1, so as to have `shape`."""
    before = _at_rank(shape_of(value), len(shape))
    if before == shape:
        return reshaped(value, shape, build)
    multiples = [1 if old == new else new for old, new in zip(before, shape)]
    known = all(old == new or (old == 1 and new > 0) for old, new in zip(before, shape))
    require(known, "it broadcasts along a dynamic or empty dimension")
    value = reshaped(value, before, build)
    weights = weights_of(value)
    if weights is None:
        require_movable(value)
        return tiled(value, multiples, build)
    quantization = weights.type.quantization
    require(not quantization or quantization.is_per_tensor, "it is quantized per axis")
    size = weights.type.with_shape(shape).byte_size
    require(size and size <= MAX_FOLD_GROWTH, "the constant would grow too large")
    repeated = np.broadcast_to(constant_array(weights, "weights"), shape)
    return like_weights(build.constant(repeated, weights.type.element), value, build)


def _broadcast_grouping(shapes: Sequence[Shape]) -> Grouping:
    """Merge neighbouring axes along which the same operands are repeated."""
    whole = broadcast(*shapes)
    columns = list(zip(*(shape for shape in shapes if product(shape) != 1)))
    # A dynamic size may turn out to be 1 in one operand alone, so its axis merges with no other.
    roles = [
        None if size == 1 else axis if DYNAMIC in sizes else tuple(n == 1 for n in sizes)
        for axis, (size, sizes) in enumerate(zip(whole, columns))
    ]
    return grouped(whole, roles)


def _least_stretch(shapes: Sequence[Shape]) -> tuple[int, Shape]:
    """The operand that stays smallest if it is repeated along one more axis, and its new shape."""
    whole = broadcast(*shapes)
    choices = [
        (position, replaced(shape, axis, size))
        for position, shape in enumerate(shapes)
        for axis, size in enumerate(whole)
        if shape[axis] == 1 and size > 1 and product(shape) != 1
    ]
    require(choices, "too many dimensions are dynamic")
    return min(choices, key=lambda choice: abs(np.prod(choice[1], dtype=float)))


def _all_at_rank_4(operands: Sequence[Value], rank: int, build: Builder) -> list[Value]:
    shapes = [_at_rank(shape_of(operand), rank) for operand in operands]
    constants = [position for position, operand in enumerate(operands) if weights_of(operand)]
    require(len(constants) < len(operands), "every operand is constant")
    while True:
        grouping = _broadcast_grouping(shapes)
        # Accelerators give constants no batch.
        if grouping.fits([a for a in range(rank) if any(shapes[i][a] != 1 for i in constants)]):
            break
        position, shape = _least_stretch(shapes)
        shapes[position] = shape
    return [_regrouped(operand, shape, grouping, build) for operand, shape in zip(operands, shapes)]


def _regrouped(value: Value, shape: Shape, grouping: Grouping, build: Builder) -> Value:
    if weights_of(value) and value.type.rank == 0 and shape:
        return value  # Every op takes a constant scalar, where some take no other broadcast.
    if _at_rank(shape_of(value), len(shape)) != shape:
        value = stretched(value, shape, build)
    return reshaped(value, grouping.shape(shape), build)


@lowering(_ELEMENTWISE, Exactness.BITWISE)
def regroup_elementwise(op: Operation, build: Builder) -> Value:
    """f(x, y) = reshape(f(x, y) with every operand at rank 4)"""
    shape = result_shape(op)
    operands = _all_at_rank_4(op.operands, len(shape), build)
    if op.name == "tfl.mul":
        operands = [
            _over_whole_image(x, broadcast(*map(shape_of, operands)), build) for x in operands
        ]
    return changed(op, build.reshape(build.again(op, *operands), shape))


def _over_whole_image(factor: Value, whole: Shape, build: Builder) -> Value:
    """The classic GPU delegate misreads a constant that varies along one of height and width."""
    shape, weights = shape_of(factor), weights_of(factor)
    if not weights or len(shape) != 4 or shape[1:3] == (1, 1) or DYNAMIC in whole[1:3]:
        return factor
    wanted, quantization = (1, *whole[1:3], shape[3]), weights.type.quantization
    is_cheap = product(wanted) <= _MOST_REPEATED and (
        not quantization or quantization.is_per_tensor
    )
    return stretched(factor, wanted, build) if is_cheap else factor


@lowering(_BROADCASTING, Exactness.BITWISE)
def broadcast_operands(op: Operation, build: Builder) -> Value:
    """f(x, y) = f(tile(x), tile(y)), but for a condition and for constants of one element"""
    shape, first = result_shape(op), op.name == "tfl.select_v2"
    operands = list(op.operands)
    for position, value in enumerate(operands[first:], first):
        is_number = weights_of(value) and value.type.size == 1 != product(shape)
        is_number = is_number and op.name != "tfl.prelu"  # Its slopes are expected by channel.
        operands[position] = (
            reshaped(value, (), build) if is_number else stretched(value, shape, build)
        )
    return changed(op, build.reshape(build.again(op, *operands), shape))


@lowering("tfl.select", Exactness.BITWISE)
def select_as_select_v2(op: Operation, build: Builder) -> Value:
    """select(c, x, y) = select_v2(c, x, y), where a vector c picks whole rows"""
    condition, *choices = op.operands
    shape = shape_of(condition)
    rows = reshaped(condition, shape + (1,) * (len(result_shape(op)) - len(shape)), build)
    return build.op("tfl.select_v2", rows, *choices)


@lowering("tfl.broadcast_to", Exactness.BITWISE)
def broadcast_to_as_tile(op: Operation, build: Builder) -> Value:
    """broadcast_to(x, shape) = tile(x)"""
    return stretched(op.operands[0], result_shape(op), build)


@lowering("tfl.tile", Exactness.BITWISE)
def regroup_tile(op: Operation, build: Builder) -> Value:
    """tile(x) = reshape(tile(x) at rank 4), in steps if many axes grow"""
    value, multiples = op.operands
    return changed(op, tiled(value, constant_integers(multiples, "multiples"), build))


@lowering("tfl.tile", Exactness.BITWISE)
def tile_as_gather(op: Operation, build: Builder) -> Value:
    """tile(x) = gather(x, [0, 1, ..., 0, 1, ...]) along each repeated axis"""
    value, shape = op.operands[0], result_shape(op)
    for axis, count in enumerate(constant_integers(op.operands[1], "multiples")):
        if count != 1:
            require_listable(shape[axis])
            value = picked(value, axis, [*range(shape[axis] // count)] * count, build)
    return value


@lowering("tfl.broadcast_to tfl.tile", Exactness.BITWISE)
def repeat_by_concatenation(op: Operation, build: Builder) -> Value:
    """broadcast_to(x) = concatenation(x, x, ...) along each axis that grows, and likewise tile"""
    shape = result_shape(op)
    require(all(size > 0 for size in shape), "a dimension is dynamic or empty")
    require_movable(op.result)
    value = build.reshape(op.operands[0], _at_rank(shape_of(op.operands[0]), len(shape)))
    for axis in reversed(range(len(shape))):
        require_listable(count := shape[axis] // shape_of(value)[axis])
        value = concatenated([value] * count, axis, build)
    return value


@lowering("tfl.concatenation", Exactness.BITWISE)
def concatenation_in_steps(op: Operation, build: Builder) -> Value:
    """concatenation(xs) = concatenation(concatenation(a few of xs), ...)"""
    require(all(x.type.element is op.result.type.element for x in op.operands), "scales differ")
    require(op.get("fused_activation_function") == "NONE", "it has a fused activation")
    require(len(op.operands) > 1, "it has one part")
    return changed(op, concatenated(op.operands, op.get("axis"), build))
