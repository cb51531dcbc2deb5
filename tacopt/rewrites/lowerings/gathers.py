"""Every way of picking elements by index, as a gather with one vector of 32-bit indices.

A kernel fails on an index that is out of range, and so do the replacements.
"""

import math

import numpy as np

from tacopt.analysis.declining import require
from tacopt.analysis.operands import (
    constant_array,
    constant_integers,
    producer,
    real_values,
    shape_of,
    static_shape,
)
from tacopt.dialects import dense_of, is_constant, setting
from tacopt.dialects.shapes.rules import normal_axis, product
from tacopt.ir import DYNAMIC, F16, F32, I32, Operation, QuantizedType, Shape, Value
from tacopt.limits import MAX_FOLD_GROWTH
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.indices import MOST_ROWS, as_int32, is_index_check, offsets
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.movements import require_listable
from tacopt.rewrites.regrouping import reshaped

#: A new constant of indices has no more than this many.
_MOST_SCATTERED = 2**20


def _table_shape(table: Value) -> Shape:
    shape = shape_of(table)
    quantization = table.type.quantization
    require(table.type.bits >= 8 or table.type.bits == 1, "its elements are not whole bytes")
    require(not quantization or quantization.is_per_tensor, "it is quantized per axis")
    require(0 not in shape, "the tensor is empty")
    require(abs(math.prod(shape)) <= MOST_ROWS, "a position may not fit 32 bits")
    return shape


def _indices(indices: Value, shape: Shape, limits: Shape, build: Builder) -> Value:
    """`indices` as int32, in `shape`. `limits` are the sizes that the last dimension indexes."""
    require(0 not in shape_of(indices), "there are no indices")
    require(indices.type.is_integer, "the indices are not integers")
    if not is_constant(indices):
        size = DYNAMIC if DYNAMIC in limits else max(limits)
        return build.reshape(as_int32(indices, size, build), shape)
    known = constant_array(indices, "indices").reshape(shape)
    ends = [2**31 if limit == DYNAMIC else limit for limit in limits]
    require(np.all((known >= 0) & (known < ends)), "an index is out of range")
    return build.integers(known)


def _pick(table: Value, shape: Shape, axis: int, flat: Value, build: Builder) -> Value:
    """The root's result: the slices at `flat` along `axis` of `table`, which is seen as `shape`."""
    result = build.root.result
    if len(shape) > 4:
        shape, axis = (product(shape[:axis]), shape[axis], product(shape[axis + 1 :])), 1
    is_table = dense_of(table) and table.type.element is F32 and len(shape) == 2
    if is_table and axis == 0 and not is_constant(flat):
        # The classic GPU delegate leaves this to the CPU, where a GATHER makes it refuse the model.
        operands = flat, reshaped(table, shape, build)
        return build.reshape(build.op("tfl.embedding_lookup", *operands), shape_of(result))
    spare = len(shape_of(result)) - len(shape)
    padded = (*shape[:axis], *[1] * spare, *shape[axis:])
    picked = (*padded[: axis + spare], *shape_of(flat), *shape[axis + 1 :])
    if spare > 0 and len(padded) <= 4 and picked == shape_of(result) and dense_of(table):
        # Reshaping a constant costs nothing, and here it saves reshaping the result.
        shape, axis = padded, axis + spare
    table = reshaped(table, shape, build) if dense_of(table) else build.reshape(table, shape)
    slices = build.op("tfl.gather", table, flat, axis=axis, element=result.type.element)
    return build.reshape(slices, shape_of(result))


def _batch_dims(op: Operation) -> int:
    batch: int = setting(op, "batch_dims")
    return batch + len(shape_of(op.operands[1])) if batch < 0 else batch


@lowering("tfl.gather", Exactness.BITWISE)
def gather_with_flat_indices(op: Operation, build: Builder) -> Value:
    """gather(x, i) = reshape(gather(x at rank 4 or less, i as a vector of int32))"""
    table, indices = op.operands
    shape = _table_shape(table)
    require(_batch_dims(op) == 0, "it has batch dimensions")
    is_flat = indices.type.rank == 1 and indices.type.element is I32
    require(not is_flat or len(shape) > 4, "the indices are already a vector of int32")
    require(not is_index_check(op), "it only narrows indices")
    axis = normal_axis(op.get("axis"), len(shape))
    flat = _indices(indices, (product(shape_of(indices)),), shape[axis : axis + 1], build)
    return _pick(table, shape, axis, flat, build)


@lowering("tfl.gather", Exactness.BITWISE)
def gather_without_batches(op: Operation, build: Builder) -> Value:
    """gather(x, i, batch_dims) = gather(rows of x, i + the first row of each batch)"""
    table, indices = op.operands
    shape, batch = _table_shape(table), _batch_dims(op)
    axis = normal_axis(op.get("axis"), len(static_shape(table)))
    require(0 < batch <= axis, "it has no batch dimensions")
    require(static_shape(indices)[:batch] == shape[:batch], "the batch dimensions differ")
    batches, outer, size = math.prod(shape[:batch]), math.prod(shape[batch:axis]), shape[axis]
    count = math.prod(shape_of(indices)[batch:])
    inner = math.prod(shape[axis + 1 :])
    if batches == 1:
        return _pick(
            table, (outer, size, inner), 1, _indices(indices, (count,), (size,), build), build
        )
    within = _indices(indices, (1, batches, 1, count), (size,), build)
    require_listable(batches * outer * (count if is_constant(within) else 1))
    starts = np.arange(batches * outer).reshape(1, batches, outer, 1) * size
    if is_constant(within):
        rows = build.integers((constant_array(within, "indices") + starts).ravel())
    else:
        within = offsets(within, (size,), (1,), batches * outer * size, build)
        rows = build.op("tfl.add", within, build.integers(starts))
        rows = build.reshape(rows, (batches * outer * count,))
    return _pick(table, (batches * outer * size, inner), 0, rows, build)


@lowering("tfl.gather_nd", Exactness.BITWISE)
def gather_nd_as_gather(op: Operation, build: Builder) -> Value:
    """gather_nd(x, i) = reshape(gather(rows of x, sum(i * strides)))"""
    table, indices = op.operands
    shape = _table_shape(table)
    *leading, depth = shape_of(indices)
    count = product(leading)
    require(depth > 0, "the indices are empty, or of unknown length")
    require(DYNAMIC not in shape[1:depth], "a stride is dynamic")
    strides = tuple(math.prod(shape[axis + 1 : depth]) for axis in range(depth))
    rows = _indices(indices, (count, depth) if depth > 1 else (count,), shape[:depth], build)
    if depth > 1 and is_constant(rows):
        rows = build.integers(constant_array(rows, "indices") @ np.array(strides))
    elif depth > 1:
        steps = offsets(rows, shape[:depth], strides, product(shape[:depth]), build)
        rows = build.op("tfl.sum", steps, build.integers([1]), keep_dims=False)
    return _pick(table, (product(shape[:depth]), *shape[depth:]), 0, rows, build)


@lowering("tfl.gather", Exactness.ROUNDING)
def gather_before_dequantize(op: Operation, build: Builder) -> Value:
    """gather(dequantize(constant), i) = dequantize(gather(constant, i))"""
    (stored,) = producer(op.operands[0], "tfl.dequantize").operands
    require(dense_of(stored), "the table is not a dense constant")
    _table_shape(stored)
    narrow = op.result.type.with_element(stored.type.element)
    attributes = {name: setting(op, name) for name in ("axis", "batch_dims")}
    slices = build.op("tfl.gather", stored, op.operands[1], like=narrow, **attributes)
    # Accelerators take a dequantize from float16 to be of a constant.
    widen = "tfl.cast" if stored.type.element is F16 else "tfl.dequantize"
    return build.op(widen, slices, like=op.result)


@lowering("tfl.dequantize", Exactness.ROUNDING)
def small_table_as_float(op: Operation, build: Builder) -> Value:
    """dequantize(constant) = its values in float32, for a small table of rank 2 or 3"""
    (table,) = op.operands
    quantization, shape = table.type.quantization, static_shape(table)
    require(quantization and quantization.blocks is None, "it has no scale by tensor or by axis")
    assert quantization is not None
    require(len(shape) in (2, 3) and op.result.type.element is F32, "it is not a float32 table")
    require(4 * math.prod(shape) <= MAX_FOLD_GROWTH, "the table would grow too large")
    return build.constant(real_values(constant_array(table, "table"), quantization), F32)


@lowering("tfl.embedding_lookup", Exactness.ROUNDING)
def embedding_lookup_as_gather(op: Operation, build: Builder) -> Value:
    """embedding_lookup(i, x) = gather(x, i), dequantized if x is int8 and the result is float"""
    indices, table = op.operands
    if table.type.element is op.result.type.element:
        _table_shape(table)
        return build.op("tfl.gather", table, indices, axis=0, like=op.result)
    quantization = table.type.quantization
    require(quantization and op.result.type.element is F32, "the element type changes")
    assert quantization is not None
    # The kernel reads any byte as signed, and ignores zero points.
    is_symmetric = quantization.storage.signed and not any(quantization.zero_points)
    require(is_symmetric and quantization.bits == 8, "the table is not symmetric int8")
    if quantization.is_per_tensor:
        rows = build.op("tfl.gather", table, indices, axis=0)
        return build.op("tfl.dequantize", rows, like=op.result)
    require(quantization.axis == 0, "the table has no scale for each row")
    whole_numbers = QuantizedType(quantization.storage, F32, (1.0,), (0,))
    stored = build.constant(constant_array(table, "table"), whole_numbers)
    rows = build.op("tfl.gather", stored, indices, axis=0)
    spread = (-1, *[1] * (len(shape_of(table)) - 1))
    scales = build.constant(np.reshape(quantization.scales, spread), F32)
    return build.op(
        "tfl.mul",
        build.op("tfl.dequantize", rows, element=F32),
        build.op("tfl.gather", scales, indices, axis=0),
        like=op.result,
    )


@lowering("tfl.scatter_nd", Exactness.ROUNDING)
def scatter_nd_as_gather(op: Operation, build: Builder) -> Value:
    """scatter_nd(i, x) = gather(x and a row of zeros, the inverse of i), for distinct constant i"""
    indices, updates, sizes = op.operands
    shape, known = constant_integers(sizes, "shape"), constant_array(indices, "indices")
    require(op.result.type.element in (F32, I32), "it is neither float32 nor int32")
    require(known.dtype.kind == "i", "the indices are not signed integers")
    require(known.ndim and known.size and 0 not in shape, "a tensor is empty")
    depth = known.shape[-1]
    rows, inner = math.prod(shape[:depth]), math.prod(shape[depth:])
    require(depth <= len(shape) and rows <= _MOST_SCATTERED, "it has too few or too many rows")
    require(np.all((known >= 0) & (known < shape[:depth])), "an index is out of range")
    targets = np.ravel_multi_index(tuple(known.reshape(-1, depth).T), shape[:depth])
    require(np.unique(targets).size == targets.size, "updates with equal indices are added up")
    sources = np.full(rows, targets.size)
    sources[targets] = np.arange(targets.size)
    zeros = build.constant(np.broadcast_to(0, (1, 1, 1, inner)), op.result.type.element)
    table = build.reshape(updates, (1, 1, targets.size, inner))
    table = build.op("tfl.concatenation", table, zeros, axis=2)
    return build.reshape(build.op("tfl.gather", table, build.integers(sources), axis=2), shape)


def reversed_along(value: Value, axis: int, build: Builder) -> Value:
    size = shape_of(value)[axis]
    require(size != DYNAMIC, "the reversed dimension is dynamic")
    require_listable(size)
    return build.op("tfl.gather", value, build.integers(np.arange(size)[::-1]), axis=axis)


@lowering("tfl.reverse_v2", Exactness.BITWISE)
def reverse_as_gather(op: Operation, build: Builder) -> Value:
    """reverse(x, axis) = gather(x, [n - 1, ..., 0], axis)"""
    value, axes = op.operands
    rank = len(_table_shape(value))
    chosen = constant_integers(axes, "axes")
    require(all(-rank <= axis < rank for axis in chosen), "an axis is out of range")
    for axis in sorted({axis % rank for axis in chosen}):
        value = reversed_along(value, axis, build)
    return value


@lowering("tfl.one_hot", Exactness.BITWISE)
def one_hot_as_select(op: Operation, build: Builder) -> Value:
    """one_hot(i, n, on, off) = select(i == [0, ..., n - 1], on, off)"""
    indices, depth, on, off = op.operands
    shape, (size,) = shape_of(indices), constant_integers(depth, "depth")
    require(size > 0 and 0 not in shape, "the result is empty")
    require_listable(size)
    require(op.result.type.element in (F32, I32), "the result is neither float32 nor int32")
    axis = op.get("axis") % (len(shape) + 1)
    outer, inner = product(shape[:axis]), product(shape[axis:])
    spread = (1, 1, outer, 1) if inner == 1 else (1, outer, 1, inner)
    classes = np.arange(size).reshape((1, 1, 1, size) if inner == 1 else (1, 1, size, 1))
    hot = build.op(
        "tfl.equal", build.reshape(indices, spread), build.constant(classes, indices.type.element)
    )
    chosen = build.op("tfl.select_v2", hot, build.reshape(on, ()), build.reshape(off, ()))
    return build.reshape(chosen, shape_of(op.result))
