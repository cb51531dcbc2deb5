"""Judging the small parts of a float output, such as scores beside boxes, on their own scale.

A part is all the values at one index of one axis, in all the runs that have the same shape. In a
large output, a part ends where its slab does.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import zip_longest

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tacopt.backends.protocol import Array, Arrays
from tacopt.backends.slabs import SlabIndex, joined_slabs, slab_indices, slab_of, slabs
from tacopt.models.interface import Port, format_shape
from tacopt.verification.compare import (
    OutputCheck,
    Tolerance,
    Verdict,
    finite_sizes,
    float_share,
    magnitude,
    part_allowance,
)
from tacopt.verification.trials import Call, Trial

Runs = Sequence[tuple[Array, Array]]

#: Fewer values than this may all be small by chance, so their neighbours are judged with them.
_FEWEST_VALUES = 4
#: A part may be off by this many times what it moves in the original.
_NOISE_MARGIN = 4
#: About a hundred units in the last place of a float32.
_NUDGE = 1e-5


def small_part_fault(
    signature: str, port: Port, runs: Runs, tolerance: Tolerance, noise: Runs = ()
) -> OutputCheck | None:
    """The worst error that is large for its part, in runs that pass on the output's whole range.

    `noise` pairs the original's values with those that it gives when it rounds in another way.
    """
    if "float" not in port.type:
        return None
    faults = (
        fault
        for shape in {expected.shape for expected, _ in runs if expected.ndim}
        for fault in _faults(port, _of_shape(runs, shape), _of_shape(noise, shape), tolerance)
    )
    if not (worst := max(faults, key=lambda it: (it[0] / it[1], it), default=None)):
        return None
    error, allowed, place = worst
    reason = f"is off by {error:.3g} at {place}, where its values are small, allowed {allowed:.3g}"
    return OutputCheck(signature, port.name, Verdict.DIFFERENT, error, allowed, reason)


def _of_shape(runs: Runs, shape: tuple[int, ...]) -> Runs:
    return [(old, new) for old, new in runs if old.shape == new.shape == shape]


def _faults(
    port: Port, runs: Runs, noise: Runs, tolerance: Tolerance
) -> Iterator[tuple[float, float, str]]:
    """The error, the allowance and the place, for each axis that has a part which is off."""
    share, whole = float_share(port, tolerance), max(magnitude(port, old) for old, _ in runs)
    for index in slab_indices(runs[0][0].shape):
        corner = [each.start for each in index]
        for error, limit, place in _slab_faults(
            _cut(runs, index), _cut(noise, index), whole, share
        ):
            yield (
                error,
                limit,
                format_shape(tuple(map(sum, zip_longest(corner, place, fillvalue=0)))),
            )


def _cut(runs: Runs, index: SlabIndex) -> Runs:
    return [(slab_of(old, index), slab_of(new, index)) for old, new in runs]


def _slab_faults(
    runs: Runs, noise: Runs, whole: float, share: float
) -> Iterator[tuple[float, float, list[int]]]:
    errors = _largest(map(_errors, runs))
    if not np.any(errors > part_allowance(np.zeros(()), whole, share)):
        return
    allowances = part_allowance(_largest(finite_sizes(it) for it, _ in runs), whole, share)
    allowances = np.maximum(allowances, _NOISE_MARGIN * _largest(map(_errors, noise)))
    # Zeros say nothing of a part's scale: a rectifier makes them from values of any size.
    counts = reduce(np.add, ((finite_sizes(it) > 0).astype(int) for it, _ in runs))
    for axis in range(errors.ndim):
        others = tuple(it for it in range(errors.ndim) if it != axis)
        allowed = np.expand_dims(_pooled(allowances.max(others), counts.sum(others)), others)
        excess = errors / allowed
        place = np.unravel_index(excess.argmax(), errors.shape)
        if excess[place] > 1:
            limit = np.broadcast_to(allowed, errors.shape)[place]
            yield float(errors[place]), float(limit), list(map(int, place))


def _errors(run: tuple[Array, Array]) -> Array:
    with np.errstate(invalid="ignore", over="ignore"):
        return finite_sizes(run[0].astype(np.float64) - run[1].astype(np.float64))


def _largest(arrays: Iterable[Array]) -> Array:
    return reduce(np.maximum, arrays, np.zeros(()))


def _pooled(allowances: Array, counts: Array) -> Array:
    """For each index, the least allowance of a stretch around it that has enough values."""
    least = np.full(len(counts), np.inf)
    for width in range(1, min(_FEWEST_VALUES, len(counts)) + 1):
        is_enough = sliding_window_view(counts, width).sum(1) >= _FEWEST_VALUES
        stretches = np.where(is_enough, sliding_window_view(allowances, width).max(1), np.inf)
        for offset in range(width):
            covered = least[offset : offset + len(stretches)]
            np.minimum(covered, stretches, out=covered)
    return least


def nudged(trials: Iterable[Trial]) -> list[Trial]:
    """With each float moved slightly. A part that is small by cancellation then moves a lot."""
    rng = np.random.default_rng(0)

    def moved(array: Array) -> Array:
        if array.dtype.kind != "f":
            return array
        return joined_slabs(array.shape, (moved_slab(slab) for (slab,) in slabs(array)))

    def moved_slab(array: Array) -> Array:
        # Whole numbers may be masks or ids, which must stay what they are.
        factors = np.where(
            array == np.rint(array), 1, 1 + rng.uniform(-_NUDGE, _NUDGE, array.shape)
        )
        return np.asarray(array * factors, array.dtype)

    def call(key: str, inputs: Arrays) -> Call:
        return Call(key, {name: moved(array) for name, array in inputs.items()})

    return [Trial([call(it.key, it.inputs) for it in each.calls], each.expected) for each in trials]
