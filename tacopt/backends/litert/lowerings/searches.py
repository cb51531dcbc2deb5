"""Finding the position of an extreme."""

import numpy as np

from tacopt.analysis.declining import require
from tacopt.analysis.gpu_data_faults import MOST_IN_ORDER, finds_first_maximum, may_hold_lowest
from tacopt.analysis.gpu_layout import LANES, layout
from tacopt.analysis.operands import constant_axis, constant_integers, shape_of, static_shape
from tacopt.dialects.shapes.rules import product
from tacopt.ir import DYNAMIC, F32, I32, I64, Operation, Value
from tacopt.limits import MAX_FOLD_GROWTH
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.lowerings.composites import as_float
from tacopt.rewrites.movements import require_listable

#: Negative values are ranked at this share of their size, which leaves room for a floor below.
_SHRINK = 0.25


def _has_spare_lanes(values: Value, axis: int) -> bool:
    """GPUs let the zeros in them compete."""
    shape = shape_of(values)
    return len(shape) > 1 and axis == len(shape) - 1 and shape[-1] % LANES != 0


def _arg_max(values: Value, build: Builder) -> Value:
    """The root's result: where `values` are first greatest along its axis, with no spare lanes."""
    result = build.root.result
    axis = constant_axis(build.root.operands[1], values)
    search = _search if finds_first_maximum(shape_of(values), axis) else _first_match
    positions = build.reshape(search(values, axis, build), shape_of(result))
    return positions if result.type.element is I32 else build.op("tfl.cast", positions, like=result)


def _search(values: Value, axis: int, build: Builder) -> Value:
    *outer, size = shape_of(values)
    if _has_spare_lanes(values, axis) and size > MOST_IN_ORDER:
        # Copies of the first element come after it, and so never win.
        order = np.pad(np.arange(size), (0, -size % LANES))
        values = build.op("tfl.gather", values, build.integers(order), axis=axis)
    elif _has_spare_lanes(values, axis):
        outer = outer if len(outer) <= 2 else [product(outer[:-1]), outer[-1]]
        values, axis = build.reshape(values, (*outer, size, 1)), len(outer)
    return build.op("tfl.arg_max", values, build.integers(axis), element=I32)


def _first_match(values: Value, axis: int, build: Builder) -> Value:
    """The first position that holds the maximum. Positions are integers, which never round."""
    shape = shape_of(values)
    require(0 not in shape, "the tensor is empty")
    grouping = (1, product(shape[:axis]), shape[axis], product(shape[axis + 1 :]))
    values = _comparable(build.reshape(values, grouping), build)
    numbers = values
    if build.root.operands[0].type.is_float:
        # A NaN never wins. Where there is nothing else, nothing matches, and the position is 0.
        least = build.constant(-np.inf, F32)
        is_number = build.op("tfl.greater_equal", values, least)
        numbers = build.op("tfl.select_v2", is_number, values, least)
    matches = build.op("tfl.equal", values, _along_width("tfl.reduce_max", numbers, build))
    return (_count_before if shape[axis] == DYNAMIC else _first_position)(matches, build)


def _comparable(values: Value, build: Builder) -> Value:
    if not values.type.is_integer:
        return as_float(values, build)
    require(values.type.element is I32 or values.type.bits <= 8, "there is no such kernel")
    return values if values.type.element is I32 else build.op("tfl.cast", values, element=I32)


def _along_width(name: str, values: Value, build: Builder) -> Value:
    return build.op(name, values, build.integers([2]), keep_dims=True)


def _first_position(matches: Value, build: Builder) -> Value:
    require_listable(size := shape_of(matches)[2])
    countdown = build.integers(np.arange(size, 0, -1).reshape(1, 1, size, 1))
    scores = build.op("tfl.mul", build.op("tfl.cast", matches, element=I32), countdown)
    best, count = _along_width("tfl.reduce_max", scores, build), build.integers(size)
    return build.op("tfl.floor_mod", build.op("tfl.sub", count, best), count)


def _count_before(matches: Value, build: Builder) -> Value:
    """The same along a dynamic axis, for which there can be no table of positions."""
    seen = build.op("tfl.cumsum", build.op("tfl.cast", matches, element=F32), build.integers(2))
    is_before = build.op("tfl.less", seen, build.constant(1, F32))
    count = _along_width("tfl.sum", build.op("tfl.cast", is_before, element=I32), build)
    is_found = _along_width("tfl.reduce_max", build.op("tfl.cast", matches, element=I32), build)
    return build.op("tfl.mul", count, is_found)


@lowering("tfl.arg_max", Exactness.BITWISE)
def arg_max_as_first_match(op: Operation, build: Builder) -> Value:
    """arg_max(x) = the first position where x = max(x), along a long or dynamic axis"""
    values, axis = op.operands
    require(not finds_first_maximum(shape_of(values), constant_axis(axis, values)), "it is short")
    return _arg_max(values, build)


@lowering("tfl.arg_max", Exactness.BITWISE)
def arg_max_as_int32(op: Operation, build: Builder) -> Value:
    """arg_max(x) = cast(arg_max(x) as int32), along an inner axis or a multiple of 4 elements"""
    values, axis = op.operands
    is_wide = I64 in (op.result.type.element, axis.type.element)
    require(is_wide or _has_spare_lanes(values, constant_axis(axis, values)), "it has that form")
    return _arg_max(values, build)


@lowering("tfl.arg_min", Exactness.BITWISE)
def arg_min_as_arg_max(op: Operation, build: Builder) -> Value:
    """arg_min(x) = arg_max(-x), or arg_max(-1 - x) for integers, which cannot overflow"""
    values = _comparable(op.operands[0], build)
    if values.type.is_float:
        return _arg_max(build.op("tfl.neg", values), build)
    return _arg_max(build.op("tfl.sub", build.integers(-1), values), build)


@lowering("tfl.topk_v2", Exactness.BITWISE)
def pad_top_k(op: Operation, build: Builder) -> list[Value]:
    """topk(x) = topk(x padded with NaN to a multiple of 4 elements)"""
    values, count = op.operands
    shape = static_shape(values)
    require(values.type.element is F32, "it is not float32")
    require(shape and 0 not in shape, "the tensor is empty")
    require(shape[-1] % LANES, "it has that form")
    require(max(constant_integers(count, "count"), default=0) <= shape[-1], "it wants too many")
    # The classic delegate reads the constant only at rank 4. The GPU holds both shapes alike.
    held = layout(shape) if 1 < len(shape) < 4 else shape
    spare = (*held[:-1], -shape[-1] % LANES)
    require(4 * product(spare) <= MAX_FOLD_GROWTH, "the padding would be too large")
    # The kernel ranks NaN below -inf, and the first of equals highest: padding is never chosen.
    padding = build.constant(np.full(spare, np.nan), F32)
    padded = build.op("tfl.concatenation", build.reshape(values, held), padding, axis=len(held) - 1)
    rows = build.reshape(padded, (*shape[:-1], shape[-1] + spare[-1]))
    return build.ops(op.name, [rows, count], op.results)


@lowering("tfl.topk_v2", Exactness.ROUNDING)
def top_k_above_floor(op: Operation, build: Builder) -> list[Value]:
    """topk(x) = topk(x with -inf raised to a floor), lowered again afterwards"""
    values, count = op.operands
    require(may_hold_lowest(values), "it is not float32, or holds no -inf")
    require(shape_of(values) and 0 not in shape_of(values), "the tensor is empty")

    def with_number(name: str, value: Value, number: float) -> Value:
        return build.op(name, value, build.constant(number, F32))

    # No constant would be both below every float32 and finite at float16, so the data give it.
    shrunk = with_number("tfl.mul", values, _SHRINK)
    is_negative_and_finite = build.op("tfl.less", values, shrunk)
    finite = build.op("tfl.select_v2", is_negative_and_finite, shrunk, build.constant(0, F32))
    last_axis = build.integers([len(shape_of(values)) - 1])
    least = build.op("tfl.reduce_min", finite, last_axis, keep_dims=True)
    floor = with_number("tfl.sub", with_number("tfl.mul", least, 2), 1)
    keys = build.op("tfl.maximum", floor, build.op("tfl.maximum", values, shrunk))
    best, indices = build.ops(op.name, [keys, count], op.results)
    # The CPU's arithmetic clamps an infinity away, and its logarithm of 0 does not.
    is_above = build.op("tfl.cast", build.op("tfl.greater", best, floor), element=F32)
    grown = with_number("tfl.mul", best, 1 / _SHRINK)
    negative = build.op("tfl.minimum", grown, build.op("tfl.log", is_above))
    return [build.op("tfl.select_v2", with_number("tfl.less", best, 0), negative, best), indices]
