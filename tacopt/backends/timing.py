"""Timing a model's runs. Call these in a child process, which a backend is free to crash."""

import time
from collections.abc import Callable, Iterator, Mapping
from statistics import median
from typing import NamedTuple

from tacopt.backends.hosting import Loader, runner_of
from tacopt.backends.protocol import Arrays
from tacopt.errors import TacoptError

#: Runs are timed in batches of about this many seconds, so that reading the clock does not count.
_BATCH = 2e-4
_FEWEST_BATCHES = 3
#: A turn is about this long, so that whatever else the machine does slows both models alike.
_TURN = 2e-3
#: A heat of slow models may take this many times as long, so as to have several turns.
_PATIENCE = 5


def latency(
    load: Loader, calls: Mapping[str, Arrays], seconds: float, *, whole: bool = False
) -> float:
    """The microseconds that it takes to run each entry of `calls` once, at best.

    Timing goes on for about `seconds`. With `whole`, an op that is left to the CPU is an error.
    """
    compiled = load()
    runner = runner_of(compiled)
    if whole and compiled.cpu_ops:
        raise TacoptError(compiled.reasons[0])
    return 1e6 * sum(
        _best(runner.repeater(key, inputs), runner.clock, seconds / len(calls))
        for key, inputs in calls.items()
    )


def _best(run: Callable[[], object], clock: Callable[[], float], seconds: float) -> float:
    """Whatever disturbs a run only slows it, so the fastest is the most repeatable."""
    deadline = time.perf_counter() + seconds
    size, times = 1, list[float]()
    while len(times) < _FEWEST_BATCHES or time.perf_counter() < deadline:
        start = clock()
        for _ in range(size):
            run()
        if (elapsed := clock() - start) < _BATCH:
            size *= 2
        else:
            times.append(elapsed / size)
    return min(times)


class Heat(NamedTuple):
    """What came of loading two models, and running them in turns."""

    #: The first model's time over the second's.
    ratio: float
    #: The microseconds of each model's fastest run.
    first_us: float
    second_us: float


def heat(
    first: Loader, second: Loader, calls: Mapping[str, Arrays], seconds: float, *, swap: bool
) -> Heat:
    """Time both for about `seconds`. A run is one call of each entry.

    With `swap`, the second model is loaded and run first. Where a model lies in memory changes its
    speed for as long as it is loaded, so a comparison needs several heats.
    """
    order = slice(None, None, -1 if swap else 1)
    turns = [_turns(load, calls) for load in [first, second][order]]
    pairs = [[next(each) for each in turns][order]]
    seconds = max(seconds, min(_FEWEST_BATCHES * sum(pairs[0]), _PATIENCE * seconds))
    deadline = time.perf_counter() + seconds - sum(pairs[0])
    while time.perf_counter() < deadline:
        pairs.append([next(each) for each in turns][order])
    return Heat(median(a / b for a, b in pairs), *(1e6 * min(each) for each in zip(*pairs)))


def _turns(load: Loader, calls: Mapping[str, Arrays]) -> Iterator[float]:
    """Each step runs the model for one turn, and gives the seconds for each run."""
    runner = runner_of(load())
    runs = [runner.repeater(key, inputs) for key, inputs in calls.items()]

    def timed(count: int) -> float:
        start = runner.clock()
        for _ in range(count):
            for run in runs:
                run()
        return max(runner.clock() - start, 1e-9) / count

    if (first := timed(1)) > _TURN:
        yield first
    count = max(int(_TURN / max(first, 1e-6)), 1)
    while True:
        yield timed(count)
