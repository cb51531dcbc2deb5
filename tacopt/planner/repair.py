"""The loop that makes a model right: run it, locate a fault, record that, and plan again."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from tacopt.backends.catalog import backend_of, only_compiles
from tacopt.backends.child import Child
from tacopt.backends.hosting import Loader
from tacopt.backends.protocol import UnavailableError
from tacopt.dialects import tac
from tacopt.errors import TacoptError
from tacopt.ir import CompileError, Operation, Value
from tacopt.models.interface import Interface, read_interface
from tacopt.pipeline.history import history_of
from tacopt.planner.blame import Blame
from tacopt.planner.compiling import CompileCheck
from tacopt.planner.delegation import simulate
from tacopt.planner.diagnosis import Diagnosis
from tacopt.planner.float_weights import RETYPED_SLACK, HybridCheck, with_rounding_measured
from tacopt.planner.goal import Goal
from tacopt.planner.marks import Pin
from tacopt.progress import show_progress
from tacopt.targets import Device
from tacopt.targets.schema import Precision
from tacopt.verification.checking import DiffersError, completed_samples
from tacopt.verification.device_check import DeviceCheck, Subject, UntestableError, record_baseline
from tacopt.verification.locating import OutOfTimeError, named
from tacopt.verification.on_device import Baseline, Examiner, Finding
from tacopt.verification.opening import opened
from tacopt.verification.tracing import Tracer
from tacopt.verification.verdicts import FLOAT16_AT_FAULT, LocatedFault, OnDevice
from tacopt.verification.verify import Verification

#: Each round blames at least one op. A model that needs more is wrong all over.
_MOST_ROUNDS = 40
#: However little time is left, a run that takes no longer than this is not taken for a hang.
_LEAST_TIMEOUT = 20.0

_Copier = Callable[[Operation, dict[Value, Value]], Operation]


class Written(Protocol):
    """A planned module as files: one model, or parts."""

    @property
    def interface(self) -> Interface: ...

    def loader(self, device: Device, precision: Precision) -> Loader: ...

    def delegated(self, device: Device) -> Collection[Operation]: ...

    def compare_on_cpu(self) -> Verification | None:
        """Raises `DiffersError`, or another `TacoptError` if it cannot be verified."""


@dataclass
class RepairLoop:
    """After `run`, `module` is the last plan, which is right unless the verdict says otherwise."""

    module: Operation
    blame: Blame
    goal: Goal
    #: Plans a clone of the module that it is given.
    plan: Callable[[Operation], Operation]
    write: Callable[[Operation, Path], Written]
    inputs: str | None
    child: Child
    scratch: Path
    verification: Verification | None = None
    _undone: list[LocatedFault] = field(default_factory=list)
    _baseline: Baseline | None = None
    #: Why there is no baseline. A model that hangs is waited for only once.
    _untestable: UntestableError | None = None

    def __post_init__(self) -> None:
        self._tracer = Tracer(self.child, self.goal.target, self.scratch)
        self._diagnoses = {
            device: Diagnosis(device.name, self.blame, self._tracer)
            for device in self.goal.accelerators
        }
        self._written = self.write(self.module, self.scratch)

    def run(self) -> OnDevice | None:
        """The worst verdict of any accelerator, or None if there is no accelerator."""
        while True:
            self._make_right_on_cpu()
            compared = self.module
            verdicts = list(map(self._make_right_on, self.goal.accelerators))
            worst = max(verdicts, key=self._gravity, default=None)
            if self.module is compared or (worst and worst.is_wrong):
                return worst
            if len(verdicts) == 1 and not self._make_right_on_cpu():
                return worst

    def _gravity(self, seen: OnDevice) -> tuple[bool, bool, bool]:
        """A device that was not tried counts only if the plan gives it work."""
        others = len(self.goal.accelerators) > 1
        used = simulate(self.module, self.goal.accelerators).devices.values() if others else ()
        return (
            seen.is_wrong,
            seen.verdict == "not_run" and seen.device in used,
            seen.verdict == "right",
        )

    def _plan_again(self) -> Operation:
        self.module = self.plan(self.blame.start)
        self._written, self.verification = self.write(self.module, self.scratch), None
        return self.module

    def _make_right_on_cpu(self) -> bool:
        """Undo the rewrites that change the outputs, and say whether there were any."""
        undone = len(self._undone)
        while self.verification is None:
            show_progress("Comparing outputs on the CPU")
            try:
                self.verification = exact = self._written.compare_on_cpu()
                if not exact:
                    break
                found = with_rounding_measured(self.module, exact, self.blame, self._hybrid_check)
                if isinstance(found, Verification):
                    self.verification = found
                    break
                self._undone.append(found)
            except DiffersError:
                if not self.goal.seconds_left or not self._undo_one():
                    raise
            self._plan_again()
        return len(self._undone) > undone

    def _hybrid_check(self) -> HybridCheck:
        cpu = Examiner(self.child, self.goal.target, self.goal.target.cpu)
        return HybridCheck(cpu, self._tracer, self._original_outputs(), self.goal)

    def _undo_one(self) -> bool:
        """Hold the first op whose rewrite changes the outputs. False if no rewrite does."""

        def differs() -> bool:
            try:
                self.write(self.plan(self.blame.start), self.scratch).compare_on_cpu()
            except DiffersError:
                return True
            return False

        pin = Pin("a rewrite that differs", tac.CPU)
        if op := self.blame.hold_first(self.module, pin, differs):
            reason = "its rewrite changes the outputs on the CPU, so it is left as it is"
            self._undone.append(LocatedFault((named(op),), reason))
        return op is not None

    def _make_right_on(self, device: Device) -> OnDevice:
        self._limit_runs()
        if self.goal.limited and only_compiles(device):
            faults = self._diagnoses[device].faults
            compiler = CompileCheck(device, self.goal, self.blame, self.child, self.scratch, faults)
            return self._verdict(device=device, **compiler.run(self.module, self._plan_again))
        try:
            if not device.repairs:
                backend_of(device)  # Without either, the original need not run.
            baseline = self._original_outputs()
            examiner = Examiner(self.child, self.goal.target, device)
        except UntestableError as error:
            self._repair_around_untestable(device)
            return self._verdict("not_run", device, str(error))
        except UnavailableError as error:
            if self._baseline:
                self._repair_by_ranges(device, self._baseline, Operation.clone)
            return self._verdict("not_run", device, str(error))
        check = DeviceCheck(examiner, self._tracer, baseline, self.goal.deadline)
        finding, obstacle = self._repair_by_runs(check, device)
        verdict = "not_run" if finding.shows_nothing else "right"
        if finding.is_wrong:
            may_help = finding.precision == "float16"
            helps = may_help and not check.judge(self._subject(device), "float32").is_wrong
            verdict = "right_at_float32" if helps else "wrong"
        notes = [*obstacle, *check.notes(finding, is_seeded=self.inputs is None)]
        if self._diagnoses[device].blames_float16 and finding.cpu_ops and not finding.is_wrong:
            notes.append(FLOAT16_AT_FAULT)
        remedy, identity = "", examiner.identity
        if verdict == "right_at_float32":
            setting = identity.float32_setting or "run it so"
            remedy = f"--precision float32 will write it, and the app must then {setting}"
        return self._verdict(
            verdict,
            device,
            finding.reason,
            notes=tuple(notes),
            remedy=remedy,
            adapter=str(identity),
            release=identity.release,
            cpu_ops=None if finding.failure else finding.cpu_ops,
        )

    def _limit_runs(self) -> None:
        self.child.timeout = min(max(self.goal.seconds_left, _LEAST_TIMEOUT), self.goal.timeout)

    def _repair_by_runs(self, check: DeviceCheck, device: Device) -> tuple[Finding, list[str]]:
        """The last finding, and why no more was tried if that is still wrong."""
        for attempt in range(_MOST_ROUNDS + 1):
            subject = self._subject(device)
            finding = check.judge(subject, self.goal.precision)
            if not finding.is_wrong:
                return finding, []
            self._limit_runs()
            try:
                if attempt == _MOST_ROUNDS or not self._diagnoses[device].from_run(
                    check, subject, finding
                ):
                    break
            except OutOfTimeError:
                return finding, ["the time ran out before it was repaired; raise --time-limit"]
            self._plan_again()
        if finding.failure and not subject.delegated:
            return finding, ["no rewrite makes it load; `tacopt split` can still place its parts"]
        return finding, ["no other form of its ops, and none on the CPU, is left to try"]

    def _repair_around_untestable(self, device: Device) -> None:
        """The ops around one that has no kernel here can still be run on the CPU."""
        module, removed = opened(self.module)
        if not removed or self.goal.precision != "float16":
            return
        with suppress(TacoptError):
            path = self._tracer.write(module, "opened")
            takes, given = read_interface(path), None
            if self.inputs and not history_of(module).ports:
                given = completed_samples(self.inputs, self._written.interface, path)
            baseline = record_baseline(self.child, self.goal.target, path, module, takes, given)
            self._repair_by_ranges(device, baseline, lambda *given: opened(*given).module)

    def _repair_by_ranges(self, device: Device, baseline: Baseline, runnable: _Copier) -> None:
        """`runnable` makes a copy of a plan that takes the inputs of `baseline`."""
        if self.goal.precision != "float16" or not (device.backend or device.repairs):
            return
        calls = baseline.trials[0].calls
        ends = {call.key: at + 1 for at, call in enumerate(calls)}.values()
        runs = [calls[:end] for end in ends] if baseline.has_state else [[c] for c in calls]
        diagnosis = self._diagnoses[device]
        for run in runs:
            for _ in range(_MOST_ROUNDS):
                show_progress("Looking for values that float16 cannot hold")
                copies: dict[Value, Value] = {}
                module, placed = runnable(self.module, copies), self._written.delegated(device)
                delegated = {copies[it].op for op in placed for it in op.results}
                if not diagnosis.from_ranges(module, set(filter(None, delegated)), run):
                    break
                self._plan_again()

    def _subject(self, device: Device) -> Subject:
        written = self._written
        return Subject(partial(written.loader, device), self.module, written.delegated(device))

    def _original_outputs(self) -> Baseline:
        if self._untestable:
            raise self._untestable
        try:
            self._baseline = self._baseline or self._run_original()
        except UntestableError as error:
            self._untestable = error
            raise
        return self._baseline

    def _run_original(self) -> Baseline:
        show_progress("Running the original on the CPU")
        history = history_of(self.module)
        original, file = history.compared(self.module)
        try:
            path = file or self._tracer.write(original, "original")
        except CompileError as error:
            reason = f"the original cannot be a flatbuffer: {error.diagnostic.message}"
            raise UntestableError(reason) from None
        takes, target = self._written.interface, self.goal.target
        baseline = record_baseline(self.child, target, path, original, takes, self.inputs)
        return replace(baseline, slack=RETYPED_SLACK) if history.retyped else baseline

    def _verdict(self, verdict: Any, device: Device, reason: str, **more: Any) -> OnDevice:
        faults = tuple(dict.fromkeys([*self._undone, *self._diagnoses[device].faults]))
        return OnDevice(
            verdict=verdict,
            device=device.name,
            precision=self.goal.precision,
            reason=reason,
            faults=faults,
            **more,
        )
