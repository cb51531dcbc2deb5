"""Trying two models at sizes that their files do not declare, as an app that resizes them does."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, permutations, zip_longest

import numpy as np

from tacopt.backends.hosting import ChildRunner, Loader
from tacopt.backends.protocol import Arrays
from tacopt.backends.slabs import is_large
from tacopt.errors import TacoptError
from tacopt.models.interface import Entry
from tacopt.verification.samples import sample_steps
from tacopt.verification.trials import Call, Recorder, Shapes, Trial, play

#: How many other sizes to try for one entry, and at how many of them to compare the outputs.
_MOST_TRIED, _MOST_COMPARED = 12, 3


def trials_at_other_sizes(
    entry: Entry, candidate: Loader, original: Recorder, given: Arrays | None
) -> list[Trial]:
    """The original's results at some sizes at which both models run.

    The candidate goes first, since it is meant to fail at any size that it was not made for.
    The user's inputs, if any are `given`, are repeated or cut to each size.
    """

    def inputs_at(shapes: Shapes) -> Arrays:
        if given is None:
            return sample_steps(entry, shapes, original.hints, runs=1)[0]
        return {p.name: np.resize(given[p.name], shape) for p, shape in zip(entry.inputs, shapes)}

    def trials() -> Iterator[Trial]:
        for shapes in islice(dict.fromkeys(_resizings(entry)), _MOST_TRIED):
            with suppress(TacoptError):
                calls = [Call(entry.key, inputs_at(shapes))]
                play(ChildRunner(original.child, candidate), calls)
                yield Trial(calls, play(ChildRunner(original.child, original.load), calls))

    return list(islice(trials(), _MOST_COMPARED))


def _resizings(entry: Entry) -> Iterator[Shapes]:
    """A static size traded against another, which keeps the number of elements, or doubled."""
    shapes = [port.shape for port in entry.inputs]
    static = {
        (axis, size): None
        for port in entry.inputs
        for axis, size in enumerate(port.shape)
        if axis not in port.dynamic_axes
    }

    def changed(sizes: dict[tuple[int, int], int]) -> Shapes:
        # Inputs that agree along an axis, as tokens and their mask do, change together.
        return tuple(tuple(sizes.get(each, each[1]) for each in enumerate(s)) for s in shapes)

    trades = (
        changed({a: 2 * a[1], b: b[1] // 2})
        for a, b in permutations(static, 2)
        if b[0] == a[0] + 1 and b[1] % 2 == 0
    )
    doubles = (changed({each: 2 * each[1]}) for each in static)
    if static and any(map(is_large, shapes)):  # Doubling would take twice the memory.
        longest = max(static, key=lambda each: each[1])
        halved = {longest: max(longest[1] // 2, 1)}
        doubles = (changed({each: 2 * each[1]} | halved) for each in static)
    return (shapes for pair in zip_longest(doubles, trades) for shapes in pair if shapes)
