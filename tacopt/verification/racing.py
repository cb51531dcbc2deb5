"""Timing one model against another on the CPU, as an app runs them by default."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import quantiles

from tacopt.backends.catalog import backend_of
from tacopt.backends.child import Child
from tacopt.backends.hosting import Loader, identify, loader
from tacopt.backends.protocol import Arrays, Identity, Settings
from tacopt.backends.timing import Heat, heat
from tacopt.errors import TacoptError
from tacopt.models.interface import Interface, read_interface
from tacopt.targets import Target
from tacopt.verification.dataflow import input_hints
from tacopt.verification.speeds import Speed
from tacopt.verification.trials import Recorder
from tacopt.verification.user_inputs import Samples, bind_samples
from tacopt.verification.verify import with_tensor_names

_FEWEST_HEATS, _MOST_HEATS = 3, 9


def timing_calls(
    child: Child, target: Target, path: Path, takes: Interface, inputs: Samples | None = None
) -> dict[str, Arrays]:
    """For each entry of `takes`, inputs on which the model runs. Raises `TacoptError` if none."""
    interface = read_interface(path)
    given = {} if inputs is None else bind_samples(inputs, with_tensor_names(takes, interface))
    load = loader(backend_of(target.cpu), path, Settings())
    recorder = Recorder(child, load, input_hints(path, interface))
    reference = recorder.record(takes.entries, given, resize=False, runs=1)
    for cause in reference.failures.values():
        raise TacoptError(f"does not run: {cause}")
    return {call.key: call.inputs for call in reversed(reference.trials[0].calls)}


@dataclass(frozen=True)
class Racetrack:
    """Times models that all take `calls`. One that does not run raises `ChildError`."""

    child: Child
    target: Target
    calls: dict[str, Arrays]
    threads: int

    def loader(self, path: Path) -> Loader:
        return loader(backend_of(self.target.cpu), path, Settings(threads=self.threads))

    def race(
        self, old: Loader, new: Loader, seconds: float, is_settled: Callable[[Speed], bool]
    ) -> Speed:
        """Run heats of `seconds` each, until `is_settled` or until more would tell little."""
        heats: list[Heat] = []
        while len(heats) < _FEWEST_HEATS or (
            len(heats) < _MOST_HEATS and not is_settled(self._speed(heats))
        ):
            swap = len(heats) % 2 == 1
            heats.append(self.child.call(heat, old, new, self.calls, seconds, swap=swap))
        return self._speed(heats)

    @cached_property
    def _identity(self) -> Identity:
        return identify(self.child, backend_of(self.target.cpu))

    def _speed(self, heats: list[Heat]) -> Speed:
        ratios, old, new = zip(*heats)
        low, middle, high = quantiles(ratios)
        return Speed(
            speedup=round(middle, 3),
            spread=round((high - low) / 2, 3),
            before_us=round(min(old), 1),
            after_us=round(min(new), 1),
            threads=self.threads,
            processor=self._identity.adapter,
            release=self._identity.release,
        )
