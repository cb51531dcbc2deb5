"""Running a model on an accelerator, and judging its outputs by another's on the CPU."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import sqrt
from pathlib import Path

import numpy as np

from tacopt.backends.catalog import backend_of, only_compiles
from tacopt.backends.child import Child
from tacopt.backends.hosting import Loader, identify, loader
from tacopt.backends.protocol import Array, Kernels, Settings, UnavailableError
from tacopt.backends.slabs import slabs
from tacopt.models.interface import Entry, Port, qualified
from tacopt.targets import Device, Target
from tacopt.targets.schema import Precision
from tacopt.verification.compare import has_number
from tacopt.verification.dataflow import PortId
from tacopt.verification.deviation import (
    OUTPUT_MASK,
    SMALLEST_SCALE,
    column_deviation,
    deviation,
    real_values,
    scale_of,
)
from tacopt.verification.trials import Call, Replay, Trial, replay

#: What rounding may do, as a share of an output's range: at float32, and else to a small model and
#: to a large one.
FINE, _COARSE, _COARSEST = 1e-3, 0.04, 0.09
#: From this many ops on, rounding adds up as a random walk does.
_SMALL_MODEL = 10
VOID = "is NaN or infinite on the CPU too, so it shows nothing; give --inputs that suit the model"
#: An error may be this many times the disagreement between the CPU's own kernels.
_NOISE_FACTOR = 2


@dataclass(frozen=True)
class Baseline:
    """A model, and what it gives on the CPU."""

    path: Path
    entries: Mapping[str, Entry]
    trials: Sequence[Trial]
    ops: int
    #: Whether it has quantized tensors, which an accelerator does not round as the CPU does.
    is_quantized: bool
    has_state: bool = False
    #: The outputs that do not repeat, and so cannot be compared.
    random: frozenset[PortId] = frozenset()
    mask: float = OUTPUT_MASK
    #: This many steps of a quantized output are never a fault, however small the output is.
    steps: int = 1
    #: What is allowed in any case, since the user let the numbers change.
    slack: float = 0
    #: What else bears on a verdict, such as the sizes that were tried.
    notes: Sequence[str] = ()
    #: What each kind of CPU kernel makes of each trial, once that has been needed.
    noise: dict[tuple[Kernels, int], dict[PortId, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Reading:
    """One output, in the run in which it was furthest off."""

    output: PortId
    error: float
    #: What rounding explains; and twice the CPU's own noise, where more had to be explained.
    tolerance: float
    noise: float
    #: The calls that lead up to that run.
    calls: Sequence[Call]

    @property
    def allowed(self) -> float:
        return max(self.tolerance, _NOISE_FACTOR * self.noise)

    @property
    def is_wrong(self) -> bool:
        return self.error > self.allowed


@dataclass(frozen=True)
class Finding:
    """What came of running a model at one precision."""

    precision: Precision
    readings: Sequence[Reading] = ()
    #: Why the model got no further, such as "does not load: ...", and the calls that it was given.
    failure: str = ""
    failed_calls: Sequence[Call] = ()
    cpu_ops: int = 0
    #: For each output, the expected and the actual value in each run.
    runs: Mapping[PortId, Sequence[tuple[Array, Array]]] = field(default_factory=dict)
    #: What was found before the outputs, if ties or saturation hide too much there. It counts.
    earlier: "Finding | None" = None

    @property
    def worst(self) -> Reading | None:
        return max(self.readings, key=lambda it: it.error / it.allowed, default=None)

    @property
    def is_wrong(self) -> bool:
        if self.earlier:
            return self.earlier.is_wrong
        return bool(self.failure) or any(each.is_wrong for each in self.readings)

    @property
    def void(self) -> list[PortId]:
        """The outputs that are only NaN or infinite on the CPU, which nearly anything matches."""
        return [port for port, runs in self.runs.items() if _is_void([old for old, _ in runs])]

    @property
    def shows_nothing(self) -> bool:
        return bool(self.runs) and not self.is_wrong and len(self.void) == len(self.runs)

    @property
    def calls(self) -> Sequence[Call]:
        """Those that show it at its worst."""
        return self.failed_calls or (self.worst.calls if self.worst else ())

    @property
    def reason(self) -> str:
        if self.shows_nothing:
            return f"every output {VOID}"
        if self.earlier:
            return f"within the model, {self.earlier.reason}"
        if self.failure or not (worst := self.worst):
            return f"it {self.failure or 'has no outputs to compare'}"
        name = repr(qualified(*worst.output))
        if worst.error == np.inf:
            return f"output {name} is NaN, infinite or of another size"
        amount = f"{worst.error:.2g} of its range, where rounding explains {worst.allowed:.2g}"
        return f"output {name} is off by {'' if self.is_wrong else 'only '}{amount}"


class Examiner:
    """Runs models on one accelerator. Raises `UnavailableError` if this machine has none."""

    def __init__(self, child: Child, target: Target, device: Device) -> None:
        if only_compiles(device):
            raise UnavailableError(f"the backend of {device.called} compiles, and cannot run")
        self.child, self.device = child, device
        self._cpu, self._backend = backend_of(target.cpu), backend_of(device)
        self.identity = identify(child, self._backend)

    def loader(self, path: Path, precision: Precision) -> Loader:
        return loader(self._backend, path, Settings(precision, kernels="plain"))

    def examine(self, baseline: Baseline, load: Loader, precision: Precision) -> Finding:
        """A refusal, a crash and a hang are findings too."""
        readings: dict[PortId, Reading] = {}
        runs: dict[PortId, list[tuple[Array, Array]]] = {}
        cpu_ops, tolerance = 0, max(_tolerance(baseline, precision), baseline.slack)
        for number, trial in enumerate(baseline.trials):
            found = replay(self.child, load, [trial])
            if found.failure:
                self.child.stop()  # The failure may have damaged the runtime.
                return Finding(precision, (), found.failure, _failing(trial, found))
            cpu_ops = found.cpu_ops
            for output, error, calls in _errors(baseline, trial, found):
                noise = self._noise(baseline, number, output, error) if error > tolerance else 0
                new = Reading(output, error, tolerance, noise, calls)
                old = readings.get(output, new)
                readings[output] = max(old, new, key=lambda it: it.error / it.allowed)
                runs.setdefault(output, []).extend(found.runs[output])
        return Finding(precision, list(readings.values()), cpu_ops=cpu_ops, runs=runs)

    def _noise(self, baseline: Baseline, number: int, output: PortId, error: float) -> float:
        """How far the CPU's kernels are from each other, as far as it takes to explain `error`."""
        noise, trial = 0.0, baseline.trials[number]
        # The reference kernels are slow, and in float they agree with the others.
        kinds: list[Kernels] = ["default", "reference"] if baseline.is_quantized else ["default"]
        for kernels in kinds if error < np.inf else ():
            if (kernels, number) not in baseline.noise:
                load = loader(self._cpu, baseline.path, Settings(kernels=kernels))
                errors = _errors(baseline, trial, replay(self.child, load, [trial]))
                baseline.noise[kernels, number] = {o: e for o, e, _ in errors if e < np.inf}
            noise = max(noise, baseline.noise[kernels, number].get(output, 0))
            if _NOISE_FACTOR * noise >= error:
                break
        return noise


def _is_void(arrays: Sequence[Array]) -> bool:
    filled = [array for array in arrays if array.size]
    return bool(filled) and all(it.dtype.kind in "fc" and not has_number(it) for it in filled)


def _tolerance(baseline: Baseline, precision: Precision) -> float:
    if precision == "float32" and not baseline.is_quantized:
        return FINE
    return min(_COARSE * max(sqrt(baseline.ops / _SMALL_MODEL), 1), _COARSEST)


def _failing(trial: Trial, found: Replay) -> Sequence[Call]:
    """One call of the entry that failed, or of each entry if the model did not load."""
    calls = {call.key: call for call in reversed(trial.calls)}
    return [call for key, call in calls.items() if repr(key) in found.failure] or [*calls.values()]


def _errors(
    baseline: Baseline, trial: Trial, found: Replay
) -> Iterator[tuple[PortId, float, Sequence[Call]]]:
    for (key, name), pairs in found.runs.items():
        if (key, name) not in baseline.random:
            port = next(port for port in baseline.entries[key].outputs if port.name == name)
            error, worst = max((e, -at) for at, e in enumerate(_deviations(port, pairs, baseline)))
            last = [at for at, call in enumerate(trial.calls) if call.key == key][-worst]
            yield (key, name), error, trial.calls[0 if baseline.has_state else last : last + 1]


def _deviations(
    port: Port, pairs: Sequence[tuple[Array, Array]], baseline: Baseline
) -> list[float]:
    scales = [
        max(scale_of(real_values(port, slab), baseline.mask) for (slab,) in slabs(old))
        for old, _ in pairs
    ]
    scale = max(scales)
    # The runs of a model with state are one stream, with one range.
    least = scale if baseline.has_state else min(scale, SMALLEST_SCALE)
    least = max(least, baseline.steps / _COARSE) if port.quantization else least
    return [
        _deviation(port, *run, baseline.mask, max(own, least)) for run, own in zip(pairs, scales)
    ]


def _deviation(port: Port, expected: Array, actual: Array, mask: float, scale: float) -> float:
    if expected.size != actual.size:
        return np.inf
    by_column = not port.quantization and mask == OUTPUT_MASK and expected.shape == actual.shape
    worst = unequal = 0.0
    for slab in slabs(expected, actual.reshape(expected.shape)):
        old, new = (real_values(port, each) for each in slab)
        error = deviation(old, new, mask, scale)
        if old.dtype.kind in "fc":
            worst = max(worst, error, column_deviation(old, new) if by_column else 0)
        elif error:
            unequal += error * (old.size / expected.size)
    return worst + unequal
