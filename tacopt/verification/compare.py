"""How far apart two models' values for one output are, and how far they may be."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import reduce
from itertools import starmap
from math import inf

import numpy as np

from tacopt.backends.protocol import Array
from tacopt.backends.slabs import slabs
from tacopt.models.interface import Port, format_shape, qualified

#: A run in which an output is nearly zero is judged on this scale, if other runs reach it.
_SMALLEST_SCALE = 1e-3
#: From this size on, a value that both models give exactly is taken to mask a logit.
_SMALLEST_MASK = 1e4
#: A 16-bit float cannot be asked for more digits than it has.
_PRECISIONS = {"float16": 2.0**-10, "bfloat16": 2.0**-7}
#: Names of outputs that have the shape of class scores, and are something else.
_NOT_SCORES = re.compile("embed|feature|hidden|state|cache|box|landmark", re.IGNORECASE)


class Verdict(StrEnum):
    """From best to worst."""

    IDENTICAL = "identical"
    CLOSE = "close"
    NOT_VERIFIED = "not verified"
    DIFFERENT = "different"

    @property
    def severity(self) -> int:
        return list(Verdict).index(self)


@dataclass(frozen=True)
class Tolerance:
    #: For floats, as a share of the output's range.
    share: float
    #: For quantized values: this many steps.
    steps: int


@dataclass(frozen=True)
class OutputCheck:
    """One output, in the run where it came nearest to what is allowed, or went furthest past it."""

    #: Empty for a model without signatures.
    signature: str
    name: str
    verdict: Verdict
    #: In steps if the output is quantized. Infinite if no number can say; None if not compared.
    error: float | None = None
    allowed: float | None = None
    #: Why the verdict is "different" or "not verified".
    reason: str = ""
    #: Whether it is not verified only because no input moved it.
    is_constant: bool = False


def _is_exact(array: Array) -> bool:
    return array.dtype.kind in "biuOSU"


def _widened(array: Array) -> Array:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def magnitude(port: Port, array: Array) -> float:
    """The "range" of an output: its largest finite distance from zero, in steps if quantized."""
    if array.dtype.kind in "OSU":
        return 0.0
    zero = port.quantization.zero_points[0] if port.quantization else 0
    is_plain = array.dtype == np.float32 and not zero
    sizes = (np.abs(slab if is_plain else _widened(slab) - zero) for (slab,) in slabs(array))
    return max(float(np.max(each, initial=0, where=np.isfinite(each))) for each in sizes)


def mismatch(expected: Array, actual: Array) -> str:
    """A difference that no tolerance excuses, if there is one."""
    if expected.shape != actual.shape:
        return f"has shape {format_shape(actual.shape)}, had {format_shape(expected.shape)}"
    if expected.dtype.kind in "OSU":
        return "" if np.array_equal(expected, actual) else "holds other strings"
    if expected.dtype != actual.dtype:
        return f"is {actual.dtype}, was {expected.dtype}"
    if _is_exact(expected) or all(starmap(_is_special_alike, slabs(expected, actual))):
        return ""
    return "differs in where it is NaN or infinite"


def _is_special_alike(expected: Array, actual: Array) -> bool:
    special = ~(np.isfinite(expected) & np.isfinite(actual))
    return np.array_equal(_widened(expected[special]), _widened(actual[special]), equal_nan=True)


def largest_error(expected: Array, actual: Array) -> float:
    """The largest absolute difference; infinite for a `mismatch`, and never NaN."""
    if mismatch(expected, actual):
        return inf
    return max(starmap(_largest_difference, slabs(expected, actual)))


def _largest_difference(expected: Array, actual: Array) -> float:
    if np.array_equal(expected, actual):
        return 0.0
    if _is_exact(expected):
        # Python's integers neither wrap around nor round.
        differs = expected != actual
        pairs = zip(expected[differs].tolist(), actual[differs].tolist())
        return float(max((abs(old - new) for old, new in pairs), default=0))
    old, new = _widened(expected), _widened(actual)
    finite = np.isfinite(old)
    with np.errstate(over="ignore"):
        return float(np.abs(old[finite] - new[finite]).max(initial=0))


def check_output(
    signature: str,
    port: Port,
    runs: Sequence[tuple[Array, Array]],
    tolerance: Tolerance,
) -> OutputCheck:
    """Judge the expected and actual values of each run."""
    least_scale = min(_SMALLEST_SCALE, max(magnitude(port, expected) for expected, _ in runs))

    def check(expected: Array, actual: Array) -> OutputCheck:
        error = largest_error(expected, actual)
        allowed = max(
            _allowed(port, it, tolerance, least_scale) for it in _unmasked(expected, actual)
        )
        if error <= allowed:
            verdict = Verdict.CLOSE if error else Verdict.IDENTICAL
            return OutputCheck(signature, port.name, verdict, error, allowed)
        reason = mismatch(expected, actual) or f"is off by {error:.3g}, allowed {allowed:.3g}"
        return OutputCheck(signature, port.name, Verdict.DIFFERENT, error, allowed, reason)

    worst = max((check(*run) for run in runs), key=_badness)
    if worst.verdict is Verdict.IDENTICAL and _is_never_finite([expected for expected, _ in runs]):
        reason = "is always NaN or infinite on these inputs, which shows nothing"
        return OutputCheck(signature, port.name, Verdict.NOT_VERIFIED, reason=reason)
    return worst


def _unmasked(expected: Array, actual: Array) -> Iterator[Array]:
    """With 1 for each mask, since a range of 1e9 would excuse any error in the other values."""
    if _is_exact(expected) or mismatch(expected, actual):
        yield expected
        return
    for old, new in slabs(expected, actual):
        yield np.where((old == new) & np.isfinite(old) & (np.abs(old) >= _SMALLEST_MASK), 1, old)


def _allowed(port: Port, expected: Array, tolerance: Tolerance, least_scale: float) -> float:
    if _is_exact(expected):
        return float(tolerance.steps) if port.quantization else 0.0
    return float_share(port, tolerance) * max(magnitude(port, expected), least_scale)


def float_share(port: Port, tolerance: Tolerance) -> float:
    return max(tolerance.share, _PRECISIONS.get(port.type, 0.0))


def part_allowance(sizes: Array, whole: float, share: float) -> Array:
    """What parts of these `sizes` may be off by, in an output whose range is `whole`.

    A value that was computed by way of 1, as `exp(x) - 1` is, keeps the rounding error of 1.
    """
    return np.asarray(np.maximum(10 * share * sizes, share / 10 * min(whole, 1.0)))


def finite_sizes(array: Array) -> Array:
    """Each value's distance from zero, with 0 for those that are infinite or NaN."""
    return np.nan_to_num(np.abs(_widened(array)), posinf=0)


def _badness(check: OutputCheck) -> tuple[int, float, float]:
    error = check.error or 0.0
    excess = error / check.allowed if check.allowed else inf
    return check.verdict.severity, excess, error


def _is_never_finite(arrays: Sequence[Array]) -> bool:
    filled = [array for array in arrays if array.size]
    return bool(filled) and not any(_is_exact(it) or has_number(it) for it in filled)


def has_number(array: Array) -> bool:
    return any(np.isfinite(slab).any() for (slab,) in slabs(array))


def varies(port: Port, values: Sequence[Array], tolerance: Tolerance) -> bool:
    """Whether an output differs between runs by more than two models may differ."""
    if any(it.shape != values[0].shape for it in values):
        return True
    if _is_exact(values[0]):
        return any(_stepped(port, each, tolerance) for each in slabs(*values))
    # NaN says nothing, nor does a run without any number. A few infinities may be a mask.
    numeric = [it for it in values if has_number(it)]
    return any(_moved(port, numeric[0], it, tolerance) for it in numeric[1:])


def _stepped(port: Port, values: Sequence[Array], tolerance: Tolerance) -> bool:
    if not port.quantization:
        return not all(np.array_equal(values[0], it) for it in values)
    low, high = (_widened(reduce(pick, values)) for pick in (np.minimum, np.maximum))
    return bool(np.any(high - low > min(tolerance.steps, 1)))


def _moved(port: Port, one: Array, other: Array, tolerance: Tolerance) -> bool:
    share, whole = float_share(port, tolerance), max(magnitude(port, one), magnitude(port, other))
    for old, new in slabs(one, other):
        sizes = np.maximum(finite_sizes(old), finite_sizes(new))
        allowed = np.minimum(share * whole, part_allowance(sizes, whole, share))
        with np.errstate(invalid="ignore", over="ignore"):
            if np.any(np.abs(_widened(old) - _widened(new)) > allowed):
                return True
    return False


def top_class_note(key: str, port: Port, runs: Sequence[tuple[Array, Array]]) -> str:
    """How often both models rank the same class first. Empty unless there are rows of scores."""
    is_real = port.quantization or "float" in port.type
    if not is_real or _NOT_SCORES.search(port.name) or not all(_is_scores(it) for it, _ in runs):
        return ""
    agreements = [agrees for run in runs for agrees in _same_top_class(*run)]
    if len(agreements) < 2:
        return ""
    agreed, count = sum(agreements), len(agreements)
    return (
        f"the top class of output {qualified(key, port.name)!r} agrees in {agreed} of {count} "
        f"{'runs' if count == len(runs) else 'rows'} ({100 * agreed // count}%)"
    )


def _is_scores(array: Array) -> bool:
    """Whether it is one row of several values, or one for each member of a batch."""
    return array.ndim > 0 and array.shape[-1] > 1 and set(array.shape[1:-1]) <= {1}


def _same_top_class(expected: Array, actual: Array) -> list[bool]:
    old = _widened(expected).reshape(-1, expected.shape[-1])
    if expected.shape != actual.shape:
        return [False] * len(old)
    new = _widened(actual).reshape(old.shape)
    same = (old.argmax(1) == new.argmax(1)) & (np.isnan(old) == np.isnan(new)).all(1)
    return [bool(it) for it in same]
