"""Checking a plan with a backend that compiles for a device, and cannot run a model."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple

from tacopt.analysis.naming import op_label
from tacopt.backends.catalog import backend_of
from tacopt.backends.child import Child, ChildError
from tacopt.backends.hosting import identify
from tacopt.backends.protocol import Compiled, Identity, Settings, Unavailable, UnavailableError
from tacopt.dialects import tac
from tacopt.ir import Operation
from tacopt.models.formats import write_flatbuffer
from tacopt.pipeline.history import history_of
from tacopt.planner.blame import Blame
from tacopt.planner.delegation import simulate
from tacopt.planner.goal import Goal
from tacopt.planner.marks import Pin
from tacopt.progress import show_progress
from tacopt.targets import Device
from tacopt.verification.locating import named
from tacopt.verification.verdicts import LocatedFault

#: Each round blames at least one op.
_MOST_ROUNDS = 12


class _Trial(NamedTuple):
    """What the compiler made of a module."""

    module: Operation
    compiled: Compiled
    #: The reason for each op that it left to the CPU.
    left: dict[Operation, str]
    #: Why the target's CPU could not run the module, for each op that it has no kernel for.
    unrunnable: dict[Operation, str]

    @property
    def is_refused(self) -> bool:
        return self.compiled.status == "refused"


class CompileCheck:
    """The compiler has the last word on what its device takes, and the planner is told that."""

    def __init__(
        self,
        device: Device,
        goal: Goal,
        blame: Blame,
        child: Child,
        scratch: Path,
        faults: list[LocatedFault],
    ) -> None:
        """What is found on the way is added to `faults`."""
        self._device, self._goal, self._blame = device, goal, blame
        self._child, self._path = child, scratch / "compiled.tflite"
        self._faults = faults
        self._identity: Identity | Unavailable = Unavailable("it has not been asked")

    def run(self, module: Operation, plan: Callable[[], Operation]) -> dict[str, Any]:
        """The fields of an `OnDevice` for the last module that `plan`, which plans again, gave."""
        try:
            self._identity = identify(self._child, backend_of(self._device))
        except UnavailableError as error:
            self._identity = Unavailable(str(error))  # The CPU's kernels can still be checked.
        trial, original = self._compile(module), history_of(module).original
        before = self._compile(original) if original else trial
        for _ in range(_MOST_ROUNDS):
            if not self._goal.seconds_left:
                break
            if not self._blame_leftovers(trial):
                if not self._harm(trial, before):
                    break
                if not self._undo_one(trial, before, plan):
                    trial = self._compile(plan())
                    break
            trial = self._compile(plan())
        return self._conclusion(trial, before)

    def _compile(self, module: Operation) -> _Trial:
        show_progress(f"Compiling for {self._device.called}")
        with self._path.open("wb") as stream:
            graphs = write_flatbuffer(module, stream, lambda _: None)
        compiled, backend = Compiled("full"), backend_of(self._device)
        try:
            if isinstance(self._identity, Identity):
                settings = Settings(self._goal.precision)
                compiled = self._child.call(backend.compile, self._path, settings)
        except ChildError as error:
            compiled = Compiled("refused", reasons=(str(error),))
        left = {graphs[graph][at]: why for (graph, at), why in compiled.left.items()}
        cpu = self._goal.target.cpu
        unrunnable = {op: why.reason for ops in graphs for op in ops if (why := cpu.rejection(op))}
        return _Trial(module, compiled, left, unrunnable)

    def _blame_leftovers(self, trial: _Trial) -> bool:
        """Record the ops that it left against the target's rules. False if there are none."""
        expected, blamed = simulate(trial.module, [self._device]).offered, False
        for op in filter(expected.__contains__, trial.left):
            reason = f"its compiler leaves it: {trial.left[op]}"
            if self._blame.record([op], tac.Fault(self._device.name, reason, is_refusal=True)):
                self._faults.append(LocatedFault((named(op),), reason))
                blamed = True
        return blamed

    def _harm(self, trial: _Trial, before: _Trial) -> str:
        """Why a result must not be written, if it must not."""
        if trial.is_refused:
            also = ", as it does on the original" * (before.is_refused and trial is not before)
            return f"{self._compiler} fails on it{also}: {'; '.join(trial.compiled.reasons)}"
        now, then = trial.compiled.cpu_ops, before.compiled.cpu_ops
        if now > then and not before.is_refused:
            return (
                f"{self._compiler} leaves {now} of its ops on the CPU, and {then} of the original's"
            )
        was_left = before.unrunnable if before.is_refused else before.left
        # It must run without the device if the original did, and likewise with it.
        for ops, old in ((trial.unrunnable, before.unrunnable), (trial.left, was_left)):
            if (lacking := _lacks(trial, ops)) and not _lacks(before, old):
                return f"{lacking[0]}, and the original needed no such kernel"
        return ""

    @property
    def _compiler(self) -> str:
        found = self._identity
        return f"{found.release} for {found}" if isinstance(found, Identity) else "its compiler"

    def _undo_one(self, trial: _Trial, before: _Trial, plan: Callable[[], Operation]) -> bool:
        """Hold the first op whose rewrite does the harm. False if no rewrite does."""
        pin = Pin("a rewrite that the compiler does worse with", tac.CPU)
        harm = self._harm(trial, before)
        op = self._blame.hold_first(
            trial.module, pin, lambda: bool(self._harm(self._compile(plan()), before))
        )
        if op:
            reason = f"it is left as it is, since after its rewrite {harm}"
            self._faults.append(LocatedFault((named(op),), reason))
        return op is not None

    def _conclusion(self, trial: _Trial, before: _Trial) -> dict[str, Any]:
        identity, count = self._identity, trial.compiled.cpu_ops
        if harm := self._harm(trial, before):
            return {"verdict": "not_compiled", "reason": harm}
        if isinstance(identity, Unavailable):
            reason = f"{identity.reason}, so the counts are the target's predictions"
            return {"verdict": "not_run", "reason": reason}
        facts = {"adapter": str(identity), "release": identity.release}
        reason = f"{self._compiler} leaves {count or 'none'} of the ops on the CPU"
        if history_of(trial.module).original:
            then = f"{before.compiled.cpu_ops} of the original's"
            reason += f", and {'fails on the original' if before.is_refused else then}"
            reason += f". Outputs were compared on the CPU, not on {self._device.called}"
        notes = [f"{identity.release} leaves {each}" for each in trial.compiled.reasons]
        notes += _lacks(trial, trial.left)
        return {
            "verdict": "compiled",
            "reason": reason,
            "cpu_ops": count,
            "notes": tuple(notes),
            **facts,
        }


def _lacks(trial: _Trial, among: Collection[Operation]) -> list[str]:
    ops = ((op_label(op), why) for op, why in trial.unrunnable.items() if op in among)
    return [f"the target's CPU has no kernel for {op} ({why})" for op, why in dict.fromkeys(ops)]
