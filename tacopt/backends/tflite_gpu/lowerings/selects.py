"""The delegate claims a comparison only if one select reads it, and OpenGL runs neither."""

import numpy as np

from tacopt.analysis.declining import require
from tacopt.analysis.operands import constant_array, producer, shape_of
from tacopt.ir import F32, Operation, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.lowerings.broadcasts import stretched
from tacopt.rewrites.regrouping import reshaped, result_shape, weights_of
from tacopt.rewrites.scaling import beside

_COMPARISONS = tuple(
    f"tfl.{name}"
    for name in ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
)
_AS_ARITHMETIC = {"tfl.logical_and": "tfl.minimum", "tfl.logical_or": "tfl.maximum"}
_LOGIC = (*_AS_ARITHMETIC, "tfl.logical_not", "tfl.reshape")
#: Longer formulas are left as they are, since shared parts would be built again for each use.
_MOST_DEPTH = 6


def _unreshaped(value: Value) -> Value:
    reshape = value.defined_by("tfl.reshape")
    return reshape.operands[0] if reshape else value


def _as_numbers(condition: Value, build: Builder, depth: int = _MOST_DEPTH) -> Value:
    """1 where `condition` holds, and 0 elsewhere."""
    if comparison := condition.defined_by(*_COMPARISONS):
        own = build.again(comparison, *comparison.operands)
        return build.op("tfl.select_v2", own, build.constant(1, F32), build.constant(0, F32))
    if not depth or (op := condition.defined_by(*_LOGIC)) is None:
        return build.op("tfl.cast", condition, element=F32)
    first = _as_numbers(op.operands[0], build, depth - 1)
    if op.name == "tfl.reshape":
        return build.reshape(first, shape_of(condition))
    if op.name == "tfl.logical_not":
        return build.op("tfl.sub", build.constant(1, F32), first)
    return build.op(_AS_ARITHMETIC[op.name], first, _as_numbers(op.operands[1], build, depth - 1))


@lowering("select_v2", Exactness.BITWISE, fuses=(*_COMPARISONS, *_LOGIC))
def select_by_own_comparison(op: Operation, build: Builder) -> Value:
    """select(c, x, y) = select(a comparison of the result's size that nothing else reads, x, y)"""
    (condition, *choices), shape = op.operands, result_shape(op)
    require(op.result.type.element is F32, "it is not float32")
    comparison, is_whole = (
        _unreshaped(condition).defined_by(*_COMPARISONS),
        shape_of(condition) == shape,
    )
    if not (comparison and is_whole):
        is_formula = condition.defined_by(*_LOGIC)
        require(is_formula or not is_whole, "its condition is neither a formula nor repeated")
        numbers = stretched(_as_numbers(condition, build), shape, build)
        return build.again(op, beside("tfl.greater", numbers, 0, build), *choices, like=op.result)
    require(comparison.result.users != [op], "it has that form already")

    def fitted(choice: Value) -> Value:
        if weights_of(choice) and choice.type.size == 1:
            return reshaped(choice, (), build)
        return reshaped(stretched(choice, shape, build), shape_of(comparison.result), build)

    own = build.again(comparison, *comparison.operands)
    return build.reshape(build.again(op, own, *map(fitted, choices)), shape)


@lowering("select_v2", Exactness.ROUNDING)
def zeros_replaced_by_arithmetic(op: Operation, build: Builder) -> Value:
    """select(x == 0, c, x) = x + c * (1 + floor(max(-abs(x), -1))), for one finite c"""
    condition, replacement, value = op.operands
    tested, zero = producer(_unreshaped(condition), "tfl.equal").operands
    is_alike = condition.type.shape == value.type.shape and value.type is op.result.type
    require(is_alike and _unreshaped(tested) is _unreshaped(value), "it tests another tensor")
    require(value.type.element is F32, "it is not float32")
    numbers = [constant_array(each, "numbers") for each in (zero, replacement)]
    require(all(each.size == 1 for each in numbers), "it has several constants")
    require(numbers[0].item() == 0 and np.isfinite(numbers[1]).all(), "it replaces no zeros")
    below = beside("tfl.maximum", build.op("tfl.neg", build.op("tfl.abs", value)), -1, build)
    is_zero = beside("tfl.add", build.op("tfl.floor", below), 1, build)
    return build.op("tfl.add", value, beside("tfl.mul", is_zero, numbers[1].item(), build))
