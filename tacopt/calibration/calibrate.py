"""Measuring the CPU's costs, and the GPU's if there is one."""

import statistics
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tacopt.backends.child import Child, ChildError
from tacopt.backends.hosting import identify
from tacopt.backends.protocol import Identity
from tacopt.calibration import probes
from tacopt.calibration.families import GPU_KINDS, KINDS
from tacopt.calibration.fitting import Fit, Sample, fit
from tacopt.calibration.sampling import Probe, Sampler
from tacopt.errors import TacoptError

#: With one hung timing after each, these still end within three minutes.
CPU_SECONDS, GPU_SECONDS = 110.0, 45.0
_TIMEOUT = 12.0

#: The name of the samples that tell what a call costs, beside the ops in it.
CALL = "call"
_OF_CALLS = (probes.LAUNCH, probes.PORTS, probes.PORT_BYTES)
_FEWEST_SAMPLES = 4
_TOO_SLOW = "too few models ran in the time allowed"

#: Is told what is being timed, and the share of it that is done.
Progress = Callable[[str, float], None]


@dataclass(frozen=True)
class Measured:
    """One device's costs."""

    call: Fit
    #: By the name of each kind.
    fits: dict[str, Fit]
    models: int
    #: The kinds that have no fit, each with the cause.
    skipped: dict[str, str]

    @property
    def error(self) -> float:
        return statistics.median(each.error for each in (self.call, *self.fits.values()))


@dataclass(frozen=True)
class Calibration:
    cpu: Measured
    #: Or why the GPU was not measured.
    gpu: tuple[Identity, Measured] | str


def calibrate(progress: Progress) -> Calibration:
    with tempfile.TemporaryDirectory(prefix="tacopt-") as folder, Child(_TIMEOUT) as child:
        path = Path(folder, "model.tflite")
        cpu = measure_cpu(child, path, CPU_SECONDS, progress)
        try:
            return Calibration(cpu, measure_gpu(child, path, GPU_SECONDS, progress))
        except ChildError as error:
            return Calibration(cpu, f"the accelerator fails: {error}")
        except TacoptError as error:
            return Calibration(cpu, str(error))


def _ticker(progress: Progress, subject: str, start: float, seconds: float) -> Callable[[], None]:
    return lambda: progress(subject, min((time.monotonic() - start) / seconds, 1))


def measure_cpu(child: Child, path: Path, seconds: float, progress: Progress) -> Measured:
    start = time.monotonic()
    timers = {name: _probe(child, path, name, gpu=False) for name in (CALL, *KINDS)}
    shares = {name: 1 + len(kind.family.measures) for name, kind in KINDS.items()}
    shares[CALL] = 1 + len(_OF_CALLS)
    sampler = Sampler(timers, _ticker(progress, "CPU", start, seconds), shares)
    sampler.explore(start + seconds / 3)
    sampler.repeat(start + seconds)
    return _fitted("the CPU", sampler.samples, list(KINDS), sampler.failures, _OF_CALLS)


def measure_gpu(
    child: Child, path: Path, seconds: float, progress: Progress
) -> tuple[Identity, Measured]:
    start = time.monotonic()
    adapter = identify(child, probes.backend(gpu=True))
    tick = _ticker(progress, "GPU", start, seconds)
    calls = Sampler({CALL: _probe(child, path, CALL, gpu=True)}, tick)
    calls.explore(start + seconds / 4)
    ops = Sampler({name: _probe(child, path, name, gpu=True) for name in GPU_KINDS}, tick)
    ops.explore(start + seconds)
    samples, failures = calls.samples | ops.samples, calls.failures | ops.failures
    # An op's own dispatch would be lost in the noise of a call, so the chains give that too.
    return adapter, _fitted(str(adapter), samples, GPU_KINDS, failures, (*_OF_CALLS, probes.FIXED))


def _probe(child: Child, path: Path, name: str, *, gpu: bool) -> Probe:
    def probe(seed: int) -> Sample:
        if name == CALL:
            return child.call(probes.time_chains, path, seed, gpu=gpu)
        return child.call(probes.time_kind, path, name, seed, gpu=gpu)

    return probe


def _fitted(
    device: str,
    samples: Mapping[str, Sequence[Sample]],
    names: Sequence[str],
    failures: Mapping[str, str],
    shared: Sequence[str],
) -> Measured:
    """Fit the chains first, and then each kind to what their `shared` prices leave unexplained."""
    chains = samples.get(CALL, ())
    if not chains or len(chains) <= len(chains[0].counts):
        raise TacoptError(f"cannot time {device}: {failures.get(CALL, _TOO_SLOW)}")
    call = fit(chains)
    known = {name: call.prices[name] for name in shared}
    fits = {
        name: fit(_supportable([each.beyond(known) for each in samples[name]]))
        for name in names
        if len(samples.get(name, ())) >= _FEWEST_SAMPLES
    }
    skipped = {name: failures.get(name, _TOO_SLOW) for name in names if name not in fits}
    return Measured(call, fits, sum(len(samples[name]) for name in (CALL, *fits)), skipped)


def _supportable(samples: Sequence[Sample]) -> list[Sample]:
    """Only the first counts, if there are too few samples to tell the prices of all apart."""
    most = len(samples) // 2
    return [each._replace(counts=dict(islice(each.counts.items(), most))) for each in samples]
