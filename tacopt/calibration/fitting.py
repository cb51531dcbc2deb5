"""Fitting non-negative prices to timings."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import highspy
import numpy as np


class Sample(NamedTuple):
    #: How much the model has of each thing that may have a price.
    counts: Mapping[str, float]
    time: float
    #: The part of `time` that is already explained.
    known: float = 0

    def beyond(self, prices: Mapping[str, float]) -> "Sample":
        """With the counts that already have `prices` moved into what is known."""
        rest = {name: count for name, count in self.counts.items() if name not in prices}
        explained = sum(price * self.counts[name] for name, price in prices.items())
        return Sample(rest, self.time, self.known + explained)


class Fit(NamedTuple):
    prices: dict[str, float]
    #: The median of the samples' errors, each as a share of its time.
    error: float


def fit(samples: Sequence[Sample]) -> Fit:
    """The prices with the least sum of absolute relative errors.

    Unlike least squares, this is not led astray by a few disturbed timings. It is a linear
    program, so it also leaves at zero the prices that explain nothing.
    """
    names = list(samples[0].counts)
    shares = np.array([[each.counts[name] / each.time for name in names] for each in samples])
    wanted = np.array([1 - each.known / each.time for each in samples])
    scales = shares.max(axis=0).clip(1e-30)  # Counts differ by many orders of magnitude.
    api: Any = highspy
    solver = api.Highs()
    solver.silent()
    prices = solver.addVariables(len(names))
    over, under = (solver.addVariables(len(samples), obj=1) for _ in range(2))
    matrix = (shares / scales).round(8)  # HiGHS refuses entries that are all but zero.
    solver.addConstrs(matrix @ prices - over + under == wanted)
    solver.run()
    found = np.asarray(solver.vals(prices)).clip(0) / scales
    error = statistics.median(abs(shares @ found - wanted).tolist())
    return Fit(dict(zip(names, found.tolist())), error)
