"""Whether an op may meet the values that an accelerator gets wrong."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from tacopt.analysis.bounds import StandsFor, bounds_of
from tacopt.analysis.gpu_layout import LANES
from tacopt.analysis.operands import unwidened
from tacopt.dialects import dense_of, is_constant
from tacopt.ir import DYNAMIC, F32, Operation, Shape, Value

#: Up to this many steps along an axis, one thread searches it, or each step has a thread.
MOST_IN_ORDER = 64
#: Longer searches that also have a thread for each step.
_WHOLE_GROUPS = (128, 256)
#: The first operands that lead from the keys of `top_k_above_floor` to the values' finite least.
_FLOOR = ("tfl.maximum", "tfl.sub", "tfl.mul", "tfl.reduce_min", "tfl.select_v2")
_ROUNDINGS = ("tfl.cast", "tfl.ceil", "tfl.floor", "tfl.round")
_LOWEST = float(np.finfo(np.float32).min)
#: The accelerator multiplies these out.
_SAFE_EXPONENTS = (2, 3)


def finds_first_maximum(shape: Shape, axis: int) -> bool:
    """Threads that share a search settle a tie by their own order, and not by the elements'."""
    is_in_lanes = axis == len(shape) - 1 > 0
    steps = -(-shape[axis] // LANES) if is_in_lanes else shape[axis]
    return shape[axis] != DYNAMIC and (steps <= MOST_IN_ORDER or steps in _WHOLE_GROUPS)


def may_hold_lowest(values: Value) -> bool:
    """Whether an element may be the lowest float or -inf, which a top-k never picks."""
    if values.type.element is not F32:
        return False
    values = _unmoved(values)
    return bounds_of(values).low <= _LOWEST and not _is_floored(values)


def _is_floored(values: Value) -> bool:
    for name in _FLOOR:
        if (op := values.defined_by(name)) is None:
            return False
        values = _unmoved(op.operands[0])
    return True


def _unmoved(value: Value) -> Value:
    """`value` as it was before it was reshaped, or padded with NaN."""
    while True:
        if note := value.note(StandsFor):
            value = note.original
        elif value.op and (value.op.name == "tfl.reshape" or _pads_with_nan(value.op)):
            value = value.op.operands[0]
        else:
            return value


def _pads_with_nan(op: Operation) -> bool:
    rest = map(float_constant, op.operands[1:])
    return op.name == "tfl.concatenation" and all(x is not None and np.isnan(x).all() for x in rest)


def float_constant(value: Value) -> NDArray[np.floating] | None:
    """The elements of a float constant, or one of them if all are alike."""
    dense = dense_of(unwidened(value)) if value.type.is_float else None
    if dense is None:
        return None
    return dense.array().flat[:1] if dense.is_splat else dense.array()


def is_risky_power(op: Operation, safe: Collection[int] = _SAFE_EXPONENTS) -> bool:
    """Whether a whole exponent may meet a negative base, or 0 may be raised to 0.

    Under any other exponent a negative base gives NaN on the CPU too.
    """
    base, exponent = op.operands
    exponents = float_constant(exponent)
    if exponents is None:
        seems_whole = _unmoved(exponent).defined_by(*_ROUNDINGS) or is_constant(base)
        return bool(seems_whole) and base.type.is_float and bounds_of(base).low < 0
    if not (np.isfinite(exponents) & (exponents == np.floor(exponents))).all():
        return False
    if exponent.type.size == 1 and exponents.item() in safe:
        return False
    return bounds_of(base).low < 0 or not (exponents.all() or _is_lifted(base, exponents))


def _is_lifted(base: Value, exponents: NDArray[np.floating]) -> bool:
    """Whether `base` is kept above zero wherever the exponent is zero."""
    maximum = _unmoved(base).defined_by("tfl.maximum")
    floors = float_constant(maximum.operands[0]) if maximum else None
    if floors is None or floors.size not in (1, exponents.size):
        return bounds_of(base).low > 0
    return bool(((floors.ravel() > 0) | (exponents.ravel() != 0)).all())
