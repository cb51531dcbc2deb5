"""Reading float32 arithmetic in the many ways that converters spell it."""

import math
from collections.abc import Collection

from tacopt.analysis.operands import unwidened
from tacopt.dialects import dense_of
from tacopt.ir import F32, Operation, Value

RESHAPES = ("tfl.reshape", "tfl.squeeze", "tfl.expand_dims")
_COMMUTATIVE = ("tfl.add", "tfl.mul", "tfl.maximum", "tfl.minimum")


def kind_of(value: Value) -> str:
    """The name of the op that gives `value`, if that is float32 and has no fused activation."""
    op = value.op
    if op is None or value.type.element is not F32:
        return ""
    return op.name if op.get("fused_activation_function", "NONE") == "NONE" else ""


def operands_of(value: Value, *names: str) -> list[Value]:
    """The operands of the op that gives `value`, if it is of one of these kinds."""
    return list(value.op.operands) if value.op and kind_of(value) in names else []


def number_in(value: Value) -> float | None:
    """The one number that a float constant holds, however often."""
    dense = dense_of(unwidened(value)) if value.type.element is F32 else None
    if dense is None or not dense.type.size or not (dense.is_splat or dense.type.size == 1):
        return None
    number = float(dense.array().flat[0])
    return None if math.isnan(number) else number


def with_number(value: Value, name: str) -> tuple[Value, float] | None:
    """The `x` and `c` of `name(x, c)`, for a number `c` that adds no elements to `x`."""
    operands = operands_of(value, name)
    for data, constant in (
        (operands, operands[::-1])[: 1 + (name in _COMMUTATIVE)] if operands else ()
    ):
        number = number_in(constant)
        if number is not None and (constant.type.size == 1 or data.type is value.type):
            return data, number
    return None


def with_factor(value: Value) -> tuple[Value, float] | None:
    """The `x` and `c` of `x * c` or `x / (1 / c)`, for a finite `c` other than zero."""
    if (found := with_number(value, "tfl.div")) and found[1]:
        found = found[0], 1 / found[1]
    else:
        found = with_number(value, "tfl.mul")
    return found if found and 0 < abs(found[1]) < math.inf else None


def with_factors(value: Value) -> tuple[Value, float] | None:
    """The same for any number of such steps, with the product of their factors."""
    found = with_factor(value)
    while found and (inner := with_factor(found[0])) and 0 < abs(inner[1] * found[1]) < math.inf:
        found = inner[0], inner[1] * found[1]
    return found


def is_guarded(value: Value) -> bool:
    """Whether `value` is `select(test(x), a number, x)`."""
    if not (operands := operands_of(value, "tfl.select_v2")):
        return False
    test, number, data = operands
    tested = (peeled(each)[0] for each in (test.op.operands if test.op else ()))
    return peeled(data)[0] in tested and number_in(number) is not None


def peeled(value: Value, names: Collection[str] = RESHAPES) -> tuple[Value, list[Operation]]:
    """What `value` comes from through ops that only move it, and those ops in order.

    It stops short of a rank that accelerators refuse, unless `value` has one already.
    """
    moves: list[Operation] = []
    while value.op and kind_of(value) in names:
        source = value.op.operands[0]
        if (source.type.rank or 0) > max(value.type.rank or 0, 4):
            break
        moves.insert(0, value.op)
        value = source
    return value, moves
