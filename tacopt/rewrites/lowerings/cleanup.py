"""Rewrites that only ever remove work, and so run wherever others do."""

from collections.abc import Callable

import numpy as np

from tacopt.analysis.arithmetic import RESHAPES
from tacopt.analysis.declining import Declined, require
from tacopt.analysis.evaluation import data_positions, holds_numbers
from tacopt.analysis.operands import (
    constant_array,
    constant_integers,
    producer,
    real_values,
    shape_of,
)
from tacopt.dialects import func, is_constant, setting
from tacopt.dialects.shapes import infer_shapes
from tacopt.dialects.shapes.slicing import strided_axes
from tacopt.ir import DYNAMIC, Operation, Type, Value, numpy_dtype
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.lowerings.folds import fold_movement, move_stored_weights


def _numbers(op: Operation, position: int) -> list[int]:
    return constant_integers(op.operands[position], "parameters")


def _order(transpose: Operation) -> list[int]:
    order = _numbers(transpose, 1)
    return [axis % len(order) for axis in order]


def _slices_nothing(op: Operation) -> bool:
    bounds = zip(_numbers(op, 1), _numbers(op, 2), shape_of(op.result))
    return all(begin == 0 and length in (-1, size) for begin, length, size in bounds)


def _strides_over_all(op: Operation) -> bool:
    return not op.get("new_axis_mask") and all(
        taken.step == 1 and not taken.start and (size != DYNAMIC or taken.stop is None)
        for taken, size in zip(strided_axes(op).slices, shape_of(op.result))
    )


def _resizes_nothing(op: Operation) -> bool:
    """With both options, each pixel's centre is rounded up to the next."""
    return not (setting(op, "align_corners") and setting(op, "half_pixel_centers"))


#: Whether an op that keeps its operand's shape also keeps its elements.
_IS_IDLE: dict[str, Callable[[Operation], bool]] = {
    "tfl.broadcast_to": lambda op: True,
    "tfl.cast": lambda op: True,
    "tfl.concatenation": lambda op: len(op.operands) == 1,
    "tfl.reshape": lambda op: True,
    "tfl.resize_bilinear": _resizes_nothing,
    "tfl.resize_nearest_neighbor": _resizes_nothing,
    "tfl.reverse_v2": lambda op: all(shape_of(op.result)[at] == 1 for at in _numbers(op, 1)),
    "tfl.slice": _slices_nothing,
    "tfl.split": lambda op: True,
    "tfl.split_v": lambda op: True,
    "tfl.squeeze": lambda op: True,
    "tfl.strided_slice": _strides_over_all,
    "tfl.tile": lambda op: set(_numbers(op, 1)) <= {1},
    "tfl.transpose": lambda op: _order(op) == sorted(_order(op)),
    **dict.fromkeys(
        ["tfl.mirror_pad", "tfl.pad", "tfl.padv2"], lambda op: not any(_numbers(op, 1))
    ),
}


@lowering(tuple(_IS_IDLE), Exactness.BITWISE)
def drop_idle_op(op: Operation, build: Builder) -> Value:
    """f(x) = x, for a cast, reshape, slice, pad, tile or the like that changes nothing"""
    value = op.operands[data_positions(op)[0]]
    require(op.result_types == (value.type,), "it changes the type")
    require(op.get("fused_activation_function", "NONE") == "NONE", "it has a fused activation")
    # Old files give static types to tensors whose shape is computed at run time.
    keeps_shape = op.name == "tfl.cast" or infer_shapes(op) == [value.type.shape]
    require(keeps_shape, "the shape may change")
    require(_IS_IDLE[op.name](op), "it moves elements")
    return value


def _is_common_rank(value: Value) -> bool:
    return value.type.rank in (1, 2, 3, 4)


@lowering(RESHAPES, Exactness.BITWISE)
def join_reshapes(op: Operation, build: Builder) -> Value:
    """reshape(reshape(x)) = reshape(x), with squeeze and expand_dims as reshapes"""
    between = op.operands[0]
    source = producer(between, *RESHAPES).operands[0]
    elements = {value.type.element for value in (source, between, op.result)}
    require(len(elements) == 1, "one of them changes the quantization")
    # If the first has to stay, the second must not take over a rank that accelerators refuse.
    is_harmless = _is_common_rank(source) or not _is_common_rank(between)
    is_harmless |= not _is_common_rank(op.result) or between.users == [op]
    require(is_harmless, "the first one is still needed, and has an unusual rank")
    if op.name == "tfl.reshape":
        return build.op("tfl.reshape", source, op.operands[1], like=op.result)
    return _reshape_like(op, source, build)


def _reshape_like(op: Operation, source: Value, build: Builder) -> Value:
    shapes = infer_shapes(op) or []
    require(shapes, "the shape is only known at run time")
    require(shapes[0].count(DYNAMIC) <= 1, "more than one dimension is dynamic")
    require(0 not in shapes[0], "the tensor is empty")
    return build.op("tfl.reshape", source, build.integers(shapes[0]), like=op.result)


@lowering("tfl.transpose", Exactness.BITWISE)
def join_transposes(op: Operation, build: Builder) -> Value:
    """transpose(transpose(x, a), b) = transpose(x, a[b])"""
    first = producer(op.operands[0], "tfl.transpose")
    source, before, after = first.operands[0], _order(first), _order(op)
    elements = {value.type.element for value in (source, first.result, op.result)}
    require(len(elements) == 1, "one of them changes the quantization")
    require(len(before) == len(after), "their ranks differ")
    order = [before[axis] for axis in after]
    if order == sorted(order) and source.type is op.result.type:
        return source
    require(first.result.users == [op], "the first one is still needed")
    return build.op("tfl.transpose", source, build.integers(order), like=op.result)


@lowering("tfl.transpose", Exactness.BITWISE)
def transpose_into_reshape(op: Operation, build: Builder) -> Value:
    """transpose(x) = reshape(x), where only sizes of 1 move and a reshape is there to join"""
    value, users = op.operands[0], op.result.users
    follows = value.defined_by(*RESHAPES) and value.users == [op]
    leads = all(user.name in RESHAPES and user.operands[0] is op.result for user in users)
    require(follows or leads, "there is no reshape to join")
    require(value.type.element is op.result.type.element, "it changes the quantization")
    moved = [axis for axis in _order(op) if shape_of(value)[axis] != 1]
    require(moved == sorted(moved), "it moves elements")
    return _reshape_like(op, value, build)


def _holds_all_of(wide: Type, narrow: Type) -> bool:
    if not all(holds_numbers(type) and not type.quantization for type in (wide, narrow)):
        return False
    if wide.is_float and narrow.is_integer:  # NumPy calls int64 to float64 safe.
        return narrow.bits <= wide.bits // 2
    is_safe = np.can_cast(numpy_dtype(narrow.element), numpy_dtype(wide.element))
    return bool(is_safe) and wide.bits >= narrow.bits


@lowering("tfl.cast", Exactness.BITWISE)
def cancel_casts(op: Operation, build: Builder) -> Value:
    """cast(cast(x, wider type), type of x) = x"""
    (between,) = op.operands
    (source,) = producer(between, "tfl.cast").operands
    require(source.type.element is op.result.type.element, "it does not cast back")
    require(_holds_all_of(between.type, source.type), "the first cast loses values")
    return source


@lowering("tfl.add tfl.sub", Exactness.BITWISE)
def drop_sum_with_zero(op: Operation, build: Builder) -> Value:
    """x + 0 = x - 0 = x, for quantized x whose scale the result keeps"""
    value, zero = op.operands
    if op.name == "tfl.add" and is_constant(value):
        zero, value = value, zero
    own, other = value.type.quantization, zero.type.quantization
    if not (own and other and value.type is op.result.type):
        raise Declined("it is not quantized as its result is")
    require(not real_values(constant_array(zero, "term"), other).any(), "it adds something")
    # The kernel first brings both to the coarser scale, which could round `value`.
    require(max(other.scales) <= 256 * own.scales[0], "its zero has a far coarser scale")
    require(op.get("fused_activation_function") == "NONE", "it has a fused activation")
    require(not func.is_returned(op.result), "the output needs its own tensor")
    return value


CLEANUP = (
    drop_idle_op,
    fold_movement,
    move_stored_weights,
    join_reshapes,
    join_transposes,
    transpose_into_reshape,
    cancel_casts,
)
