"""Matrix products in their plainest forms: a run-time matrix first, and nothing implied."""

import math
from itertools import compress, dropwhile

from tacopt.analysis.declining import require
from tacopt.analysis.operands import as_stored, constant_array, shape_of, static_shape, unwidened
from tacopt.dialects import is_absent, is_constant, setting
from tacopt.dialects.shapes.rules import product, quotient
from tacopt.ir import F32, Operation, Shape, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.movements import transposed
from tacopt.rewrites.regrouping import reshaped, weights_of

#: A constant is repeated to no more than this many elements.
_MOST_REPEATED = 2**20


def _is_stored(value: Value) -> bool:
    """Whether `value` is a constant, perhaps stored in a narrower type."""
    return is_constant(as_stored(value))


def _layer_operands(op: Operation) -> tuple[Value, Value, Value]:
    require(len(op.results) == 1 and op.get("weights_format") == "DEFAULT", "weights are shuffled")
    value, weights, bias = op.operands
    require(weights.type.rank in (None, 2), "the weights are not a matrix")
    return value, weights, bias


def _as_rows(value: Value, weights: Value, build: Builder) -> Value:
    depth = shape_of(weights)[1]
    require(depth > 0, "the depth is dynamic, or zero")
    return build.reshape(value, (quotient(product(shape_of(value)), depth), depth))


def _transposed(matrices: Value, build: Builder) -> Value:
    require(len(shape_of(matrices)) >= 2, "an operand holds no matrices")
    *batch, rows, columns = range(len(shape_of(matrices)))
    return build.op("tfl.transpose", matrices, build.integers([*batch, columns, rows]))


@lowering("tfl.fully_connected", Exactness.BITWISE)
def fully_connected_on_rows(op: Operation, build: Builder) -> Value:
    """fully_connected(x, w) = reshape(fully_connected(x as rows of the depth of w, w))"""
    value, weights, bias = _layer_operands(op)
    shape = shape_of(value)
    is_plain = 2 <= len(shape) <= 4 and shape[-1] == shape_of(weights)[1]
    merges_rows = len(shape) > 2 and not setting(op, "keep_num_dims")
    require(merges_rows or not is_plain, "the input already consists of rows")
    result = build.again(op, _as_rows(value, weights, build), weights, bias, keep_num_dims=False)
    return build.reshape(result, shape_of(op.result))


@lowering("tfl.fully_connected", Exactness.BITWISE)
def fully_connected_in_one_batch(op: Operation, build: Builder) -> Value:
    """fully_connected(x, w) = reshape(fully_connected(x as 1 x 1 x rows x depth, w))"""
    value, weights, bias = _layer_operands(op)
    rows = _as_rows(value, weights, build)
    require(shape_of(rows)[0] != 1, "it has one row")
    image = (1, 1, *shape_of(rows))
    require(
        shape_of(value) != image or not setting(op, "keep_num_dims"), "it has that form already"
    )
    result = build.again(op, build.reshape(rows, image), weights, bias, keep_num_dims=True)
    return build.reshape(result, shape_of(op.result))


@lowering("tfl.fully_connected", Exactness.ROUNDING)
def fully_connected_then_bias(op: Operation, build: Builder) -> Value:
    """fully_connected(x, w, b) = fully_connected(x, w) + b, where w or b is not constant"""
    value, weights, bias = _layer_operands(op)
    require(not is_absent(bias), "it has no bias")
    require(not (_is_stored(weights) and _is_stored(bias)), "the weights and the bias are constant")
    require(op.result.type.element is F32, "the sum would be quantized twice")
    activation = op.get("fused_activation_function")
    unbiased = build.again(op, value, weights, build.absent(), fused_activation_function="NONE")
    if not _is_stored(bias):
        bias = build.reshape(bias, (*[1] * (len(shape_of(unbiased)) - 1), shape_of(weights)[0]))
    return build.op("tfl.add", unbiased, bias, fused_activation_function=activation)


@lowering("tfl.fully_connected", Exactness.ROUNDING)
def fully_connected_swapped(op: Operation, build: Builder) -> Value:
    """fully_connected(constant, w) = transpose(fully_connected(w, constant))"""
    value, weights, bias = _layer_operands(op)
    require(_is_stored(value) and not _is_stored(weights), "the input is not the only constant")
    require(is_absent(bias), "it has a bias")
    require(value.type.element is weights.type.element is F32, "it is not float32")
    swapped = build.again(op, weights, _as_rows(value, weights, build), bias, keep_num_dims=False)
    return build.reshape(_transposed(swapped, build), shape_of(op.result))


@lowering("tfl.batch_matmul", Exactness.ROUNDING)
def matmul_swapped(op: Operation, build: Builder) -> Value:
    """batch_matmul(constant, y) = transpose(batch_matmul(transpose(y), transpose(constant)))"""
    left, right = op.operands
    require(
        _is_stored(left) and not _is_stored(right), "the first operand is not the only constant"
    )
    _require_alike(left, right)
    rows = right if setting(op, "adj_y") else _transposed(right, build)
    # A transposed constant costs no more than the flag, which the classic GPU delegate ignores.
    columns = left if setting(op, "adj_x") else _transposed(left, build)
    return _transposed(build.again(op, rows, columns, adj_x=False, adj_y=False), build)


@lowering("tfl.batch_matmul", Exactness.ROUNDING)
def matmul_without_adjoints(op: Operation, build: Builder) -> Value:
    """batch_matmul(x, y, adj_x, adj_y) = batch_matmul(transpose(x), transpose(y))"""
    flags = [setting(op, "adj_x"), setting(op, "adj_y")]
    require(any(flags), "it has no adjoint")
    for operand in compress(op.operands, flags):
        _require_alike(operand, operand)
    operands = (_transposed(x, build) if flag else x for x, flag in zip(op.operands, flags))
    return build.again(op, *operands, like=op.result, adj_x=False, adj_y=False)


@lowering("tfl.batch_matmul", Exactness.ROUNDING)
def matmul_with_one_matrix(op: Operation, build: Builder) -> Value:
    """batch_matmul(x, constant) = reshape(batch_matmul(all rows of x, the constant at rank 2))"""
    left, right = op.operands
    *batch, height, width = static_shape(right)
    require(_is_stored(right) and math.prod(batch) == 1, "it has no single constant matrix")
    require(not setting(op, "adj_x"), "its first operand is transposed")
    *rows, depth = shape_of(left)
    require(batch or rows[:-1] != [1, 1], "it has that form already")
    operands = (
        build.reshape(left, (1, 1, product(rows), depth)),
        reshaped(right, (height, width), build),
    )
    return build.reshape(build.again(op, *operands), shape_of(op.result))


@lowering("tfl.batch_matmul", Exactness.ROUNDING)
def matmul_as_grouped_convolution(op: Operation, build: Builder) -> Value:
    """batch_matmul(x, constants) = conv_2d(the matrices of x side by side, a group for each)"""
    left, right = op.operands
    require(left.type.element is right.type.element is F32, "it is not float32")
    require(not setting(op, "adj_x"), "its first operand is transposed")
    matrices = constant_array(unwidened(right), "second operand")
    matrices = matrices if setting(op, "adj_y") else matrices.swapaxes(-1, -2)
    *batch, rows, depth = static_shape(left)
    groups, units = math.prod(matrices.shape[:-2]), matrices.shape[-2]
    own = tuple(dropwhile(lambda size: size == 1, matrices.shape[:-2]))
    require(own and tuple(batch[-len(own) :]) == own, "its batches are not those of the constant")
    require(left.type.size and units, "an operand is empty")
    outer = math.prod(batch) // groups
    image = transposed(build.reshape(left, (outer, groups, rows, depth)), (0, 2, 1, 3), build)
    result = build.op(
        "tfl.conv_2d",
        build.reshape(image, (1, outer, rows, groups * depth)),
        build.constant(matrices.reshape(groups * units, 1, 1, depth), F32),
        build.constant([0] * (groups * units), F32),
    )
    result = transposed(build.reshape(result, (outer, rows, groups, units)), (0, 2, 1, 3), build)
    return build.reshape(result, shape_of(op.result))


def _require_alike(left: Value, right: Value) -> None:
    require(left.type.is_float == right.type.is_float, "only one operand is quantized")
    for operand in (left, right):
        quantization = operand.type.quantization
        require(not quantization or quantization.is_per_tensor, "it is quantized per axis")
        require(operand.type.bits >= 8, "its elements are not whole bytes")


def _repeated(matrices: Value, own: Shape, batch: Shape, build: Builder) -> Value:
    """`matrices`, whose batch is `own`, with one for each element of `batch`, at rank 4."""
    matrix = shape_of(matrices)[-2:]
    if own != batch and is_constant(matrices):
        require(math.prod((*batch, *matrix)) <= _MOST_REPEATED, "the constant would be too large")
        stored = constant_array(matrices, "operand").reshape(*own, *matrix)
        for axis, (size, wanted) in enumerate(zip(own, batch)):
            stored = stored.repeat(wanted // size, axis)
        matrices = build.constant(stored, matrices.type.element)
    elif own != batch:
        flat = build.reshape(matrices, (*[1] * (3 - len(own)), *own, math.prod(matrix)))
        multiples = [*[1] * (3 - len(own)), *(b // a for a, b in zip(own, batch)), 1]
        matrices = build.op("tfl.tile", flat, build.integers(multiples))
    return build.reshape(matrices, (1, math.prod(batch), *matrix))


@lowering("tfl.batch_matmul", Exactness.ROUNDING)
def matmul_with_equal_batches(op: Operation, build: Builder) -> Value:
    """batch_matmul(x, y) = reshape(batch_matmul(x, y at rank 4, repeated to one batch size))"""
    left, right = op.operands
    require(0 not in static_shape(left) + static_shape(right), "an operand is empty")
    *batch, _, _ = result = static_shape(op.result)
    is_plain = shape_of(left)[:-2] == shape_of(right)[:-2] and len(result) <= 4
    is_plain |= batch == [1, 1] and right.type.rank == 2 and _is_stored(right)
    require(not is_plain, "the batches are already equal")
    _require_alike(left, right)
    ours, theirs = ((*[1] * len(batch), *shape_of(x))[-len(result) : -2] for x in (left, right))
    # Where one right matrix serves neighbouring left ones, stacking those saves repeating it.
    kept = len(batch)
    while kept and theirs[kept - 1] == 1 and not setting(op, "adj_x"):
        kept -= 1
    rows, depth = shape_of(left)[-2:]
    left = build.reshape(left, (*ours[:kept], math.prod(ours[kept:]) * rows, depth))
    left = _repeated(left, ours[:kept], result[:kept], build)
    if kept == 0 and weights_of(right):  # The classic GPU delegate reads it only as one matrix.
        right = reshaped(right, shape_of(right)[-2:], build)
    else:
        right = _repeated(right, theirs[:kept], result[:kept], build)
    return build.reshape(build.again(op, left, right), result)
