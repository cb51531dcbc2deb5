"""Spending a budget of time on timings, so that a busy machine spoils as few as it can."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from tacopt.backends.child import ChildError
from tacopt.calibration.fitting import Sample

#: Each probe gets this many models before any gets more.
_FIRST = 6

#: Times the model that a seed gives.
Probe = Callable[[int], Sample]


@dataclass
class Sampler:
    """Probes take turns, so that a slow spell of the machine falls on all of them alike."""

    probes: Mapping[str, Probe]
    #: Called after each timing.
    tick: Callable[[], None]
    #: How many prices each probe has to fit, which decides its share of the models.
    shares: Mapping[str, int] = field(default_factory=dict)
    samples: dict[str, list[Sample]] = field(default_factory=dict)
    #: The probes that were given up, each with the cause.
    failures: dict[str, str] = field(default_factory=dict)

    def explore(self, deadline: float) -> None:
        """Time new models until `time.monotonic()` reaches the deadline."""
        while time.monotonic() < deadline and len(self.failures) < len(self.probes):
            name = min(
                (each for each in self.probes if each not in self.failures), key=self._served
            )
            if sample := self._take(name, len(self.samples.get(name, ()))):
                self.samples.setdefault(name, []).append(sample)

    def _served(self, name: str) -> float:
        taken = len(self.samples.get(name, ()))
        return taken - _FIRST if taken < _FIRST else taken / self.shares.get(name, 1)

    def repeat(self, deadline: float) -> None:
        """Time the same models again, keeping the best time of each."""
        while turns := sorted(
            (seed, name) for name, taken in self.samples.items() for seed in range(len(taken))
        ):
            for seed, name in turns:
                if time.monotonic() >= deadline:
                    return
                if (again := self._take(name, seed)) and again.time < self.samples[name][seed].time:
                    self.samples[name][seed] = again

    def _take(self, name: str, seed: int) -> Sample | None:
        if name in self.failures:
            return None
        try:
            return self.probes[name](seed)
        except ChildError as error:
            self.failures[name] = str(error)
            self.samples.pop(name, None)
            return None
        finally:
            self.tick()
