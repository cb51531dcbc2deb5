"""Judging rewrites by running them: first whether they are faster, and then whether right."""

import shutil
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

from tacopt.backends.child import Child
from tacopt.backends.hosting import Loader
from tacopt.errors import TacoptError
from tacopt.ir import Operation
from tacopt.models.formats import write_scratch
from tacopt.models.interface import qualified
from tacopt.pipeline.history import history_of
from tacopt.planner.float_weights import RETYPED_SLACK
from tacopt.planner.goal import Goal
from tacopt.planner.one_file import OneFile
from tacopt.planner.tuning import DriftError, Proposal
from tacopt.verification.adapting import PortAdapter
from tacopt.verification.checking import compare_result
from tacopt.verification.device_check import record_baseline
from tacopt.verification.on_device import Baseline, Examiner
from tacopt.verification.racing import Racetrack, timing_calls
from tacopt.verification.speeds import NOISE, Attempt, Speed

#: The seconds of one heat: to notice a loss, to choose a rewrite, and for the figure to report.
_GLANCE, _TRIAL, _FINAL = 0.01, 0.08, 0.2


@dataclass
class Stopwatch:
    """Times `module`, and the models that are made of it. It keeps its files in `scratch`."""

    module: Operation
    goal: Goal
    inputs: str | None
    threads: int
    child: Child
    scratch: Path
    _best: OneFile = field(init=False)

    def __post_init__(self) -> None:
        self._best = OneFile(self.goal, self.inputs, self.module, self.scratch)

    @cached_property
    def _original(self) -> Path:
        original, file = history_of(self.module).compared(self.module)
        return file or write_scratch(original, self.scratch / "original.tflite")

    @cached_property
    def track(self) -> Racetrack:
        """Raises `TacoptError` if the original does not run here."""
        target, takes = self.goal.target, self._best.interface
        calls = timing_calls(self.child, target, self._original, takes, self.inputs)
        return Racetrack(self.child, target, calls, self.threads)

    @cached_property
    def _baseline(self) -> Baseline:
        original, _ = history_of(self.module).compared(self.module)
        target, takes = self.goal.target, self._best.interface
        return record_baseline(self.child, target, self._original, original, takes, self.inputs)

    def _loader(self, file: OneFile) -> Loader:
        return PortAdapter.of(self.module).loader(self.track.loader(file.path), file.path)

    def against_original(self) -> Speed:
        """With care if speed was the aim, and otherwise only as far as it takes to see a loss."""
        old, new = self.track.loader(self._original), self._loader(self._best)
        if self.goal.target.tuning:
            return self.track.race(old, new, _FINAL, lambda _: False)
        glance = self.track.race(old, new, _GLANCE, lambda _: True)
        if glance.speedup * NOISE > 1:
            return glance
        return self.track.race(old, new, _TRIAL, lambda speed: speed.is_slower)

    def judge(self, proposal: Proposal, best: Operation, rival: Operation) -> Attempt:
        with ExitStack() as unless_kept:
            folder = Path(mkdtemp(dir=self.scratch))
            unless_kept.callback(shutil.rmtree, folder, ignore_errors=True)
            file = OneFile(self.goal, self.inputs, rival, folder)
            speed = self._against_best(file)
            if not speed.is_faster:
                return Attempt(proposal.name, "not_faster", speed.speedup, speed.spread)
            if not proposal.retypes and (drift := self._drift(rival)):
                raise DriftError(drift)
            slack = RETYPED_SLACK if history_of(rival).retyped else 0
            # A fault that the model had already is for the repair that follows.
            if (fault := self._fault(file, slack)) and not self._fault(self._best, slack):
                raise TacoptError(fault)
            self._best, _ = file, unless_kept.pop_all()
        return Attempt(proposal.name, "kept", speed.speedup, speed.spread)

    def _against_best(self, file: OneFile) -> Speed:
        """Noise can make a win or hide one. So a longer race decides a gain that is in doubt."""
        old, new = self._loader(self._best), self._loader(file)
        speed = self.track.race(old, new, _TRIAL, _is_clear)
        if speed.speedup > NOISE and not _is_clear(speed):
            return self.track.race(old, new, _FINAL, lambda _: False)
        return speed

    def drifts(self, rival: Operation) -> bool:
        return bool(self._drift(rival))

    def _drift(self, rival: Operation) -> str:
        """How its outputs differ. Speed is no reason for a quantized one to move even by a step."""
        found = compare_result(rival, self.goal.target, self.inputs, self.goal.timeout)
        if not found.same:
            return found.reason
        entries = self._best.interface.entries.items()
        quantized = {
            (key, p.name) for key, entry in entries for p in entry.outputs if p.quantization
        }
        moved = [(check.signature, check.name) for check in found.outputs if check.error]
        port = next(filter(quantized.__contains__, moved), None)
        return f"output {qualified(*port)!r} moves by a step" if port else ""

    def _fault(self, file: OneFile, slack: float) -> str:
        baseline, precision = replace(self._baseline, slack=slack), self.goal.precision
        for device in (device for device in self.goal.accelerators if device.backend):
            examiner = Examiner(self.child, self.goal.target, device)
            finding = examiner.examine(baseline, file.loader(device, precision), precision)
            if finding.is_wrong:
                return f"on {device.called}, {finding.reason}"
        return ""


def _is_clear(speed: Speed) -> bool:
    """Whether more heats could hardly change the choice."""
    return speed.speedup + speed.spread < NOISE or speed.speedup - 3 * speed.spread > NOISE**2
