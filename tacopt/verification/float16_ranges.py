"""Finding, from a run on the CPU, the ops whose values float16 cannot hold."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tacopt.analysis.arithmetic import is_guarded, peeled, with_number
from tacopt.analysis.operands import unwidened
from tacopt.analysis.tensors import is_fixed
from tacopt.backends.protocol import Array
from tacopt.dialects import dense_of, is_absent, is_state
from tacopt.ir import Operation, Value
from tacopt.targets.measures import likely_bytes
from tacopt.verification.tracing import Tracer
from tacopt.verification.trials import Call

_LARGEST, _SMALLEST_NORMAL, _LARGEST_EXACT_INTEGER = 65504, 2.0**-14, 2048
#: How many bytes of tensors one run may give back.
_BYTES_PER_RUN = 1 << 28
#: For the ops that magnify a value near zero, the position of that operand.
_SENSITIVE = {"tfl.rsqrt": 0, "tfl.sqrt": 0, "tfl.log": 0, "tfl.div": 1}
_SATURATING = frozenset(
    f"tfl.{name}"
    for names in ("maximum minimum relu relu6 tanh logistic", "equal greater less less_equal")
    for name in names.split()
)
_PASSING = frozenset(
    f"tfl.{name}"
    for name in ("add", "sub", "mul", "reshape", "transpose", "reduce_max", "select_v2")
)


class Extent(NamedTuple):
    """Of a tensor's finite values."""

    size: int
    largest: float
    #: The least magnitude above zero.
    smallest: float


def _extent(array: Array) -> Extent:
    sizes = np.abs(array[np.isfinite(array)].astype(np.float64))
    return Extent(array.size, sizes.max(initial=0), sizes[sizes > 0].min(initial=np.inf))


def out_of_range(
    tracer: Tracer, module: Operation, ops: Sequence[Operation], calls: Sequence[Call]
) -> dict[Operation, str]:
    """Those of `ops` that would go wrong, each with the reason. They run in the last of `calls`."""
    floats = dict.fromkeys(v for op in ops for v in (*op.operands, *op.results) if _is_real(v))
    constants = {v: dense_of(unwidened(v)) for v in floats if is_fixed(v)}
    extents = {v: _extent(dense.array()) for v, dense in constants.items() if dense}
    for batch in _batches([value for value in floats if value not in constants]):
        extents |= {v: _extent(it) for v, it in tracer.values(module, batch, calls).items()}
    reasons = {op: next(filter(None, (test(op, extents) for test in _TESTS)), "") for op in ops}
    return {op: reason for op, reason in reasons.items() if reason}


def _is_real(value: Value) -> bool:
    return value.type.is_float and not is_absent(value) and not is_state(value)


def _batches(values: Collection[Value]) -> Iterator[list[Value]]:
    batch, size = list[Value](), 0.0
    for value in values:
        batch.append(value)
        if (size := size + likely_bytes(value)) > _BYTES_PER_RUN:
            yield batch
            batch, size = [], 0
    yield batch


def _overflow(op: Operation, extents: Mapping[Value, Extent]) -> str:
    values = [*(op.operands if op.name not in _SATURATING else ()), *op.results]
    known = (extents[v] for v in values if v in extents and not _only_saturates(v))
    largest = max((each.largest for each in known), default=0)
    return f"it has values of {largest:.3g}, beyond float16" if largest > _LARGEST else ""


def _only_saturates(value: Value, depth: int = 8) -> bool:
    """Whether an infinity would do as well as a huge `value`, as it does before a clamp."""
    is_clamped = any(user.name in _SATURATING for user in value.users)
    return bool(value.uses) and all(
        user.name in _SATURATING
        or (user.name == "tfl.select_v2" and is_clamped)
        or (user.name in _PASSING and depth > 0 and _only_saturates(user.result, depth - 1))
        for user in value.users
    )


def _inner_sum(op: Operation, extents: Mapping[Value, Extent]) -> str:
    if op.name != "tfl.mean" or not {op.operands[0], op.result} <= extents.keys():
        return ""
    given, mean = extents[op.operands[0]], extents[op.result]
    total = mean.largest * given.size / max(mean.size, 1)
    return f"its sum reaches {total:.3g}, beyond float16" if total > _LARGEST else ""


def _underflow(op: Operation, extents: Mapping[Value, Extent]) -> str:
    if op.name not in _SENSITIVE or not (given := extents.get(op.operands[_SENSITIVE[op.name]])):
        return ""
    if op.name == "tfl.log" and _is_kept_from_zero(op.operands[0]):
        return ""
    # The root of a small number is small, so it matters only if no other is larger.
    least = given.largest if op.name == "tfl.sqrt" else given.smallest
    is_lost = 0 < least < _SMALLEST_NORMAL
    return f"it magnifies values of {least:.3g}, which float16 loses" if is_lost else ""


def _is_kept_from_zero(value: Value) -> bool:
    """As after `epsilon_apart`. Its logarithm stays finite, even if float16 takes it for zero."""
    lifted = with_number(peeled(value)[0], "tfl.add")
    return lifted is not None and is_guarded(peeled(lifted[0])[0])


def _rounded_index(op: Operation, extents: Mapping[Value, Extent]) -> str:
    if op.name != "tfl.cast" or op.result.type.is_float or op.result.type.bits == 1:
        return ""
    largest = extents.get(op.operands[0], Extent(0, 0, 0)).largest
    is_rounded = largest > _LARGEST_EXACT_INTEGER
    return f"it casts floats up to {largest:.6g}, which float16 rounds" if is_rounded else ""


_TESTS: Sequence[Callable[[Operation, Mapping[Value, Extent]], str]] = (
    _overflow,
    _inner_sum,
    _underflow,
    _rounded_index,
)
