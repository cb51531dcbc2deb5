"""The passes that time a model on the CPU."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tacopt.backends.child import Child
from tacopt.errors import TacoptError
from tacopt.ir import Operation
from tacopt.passes.stage import PlanningPass
from tacopt.passes.target_passes import apply_passes, listed_passes
from tacopt.pipeline.base import Context, Pass, option
from tacopt.pipeline.history import history_of
from tacopt.planner.cheaper import lower_where_cheaper
from tacopt.planner.goal import CHECKING_SECONDS, Goal
from tacopt.planner.tuning import CostReferee, Proposal, tune
from tacopt.progress import show_progress
from tacopt.rewrites.catalog import LOWERINGS
from tacopt.rewrites.lowering import Lowering
from tacopt.verification.speeds import Tuning

if TYPE_CHECKING:
    from tacopt.planner.stopwatch import Stopwatch

_MOST_THREADS = 256


class TimingPass(PlanningPass):
    """A pass that runs the model on the CPU's backend."""

    inputs: str = option("", "an .npz file or a folder of them, in place of seeded inputs")
    threads: int = option(1, "how many threads the app gives the CPU")

    def check(self, context: Context) -> None:
        super().check(context)
        if not 1 <= self.threads <= _MOST_THREADS:
            raise TacoptError(f"threads must be from 1 to {_MOST_THREADS}, not {self.threads}")

    @contextmanager
    def stopwatch(self, module: Operation, goal: Goal) -> Iterator["Stopwatch"]:
        from tacopt.planner.stopwatch import Stopwatch

        with tempfile.TemporaryDirectory(prefix="tacopt-") as scratch, Child(goal.timeout) as child:
            yield Stopwatch(module, goal, self.inputs or None, self.threads, child, Path(scratch))


class Tune(TimingPass):
    """Try the rewrites of the target's `tuning`, and keep those that make the model faster."""

    measure: bool = option(False, "time and check them on the backend, and not by the costs")
    remarks: bool = option(False, "say what came of each rewrite that applied")

    def check(self, context: Context) -> None:
        super().check(context)
        self._proposals(self.goal(context), context)

    def _proposals(self, goal: Goal, context: Context) -> list[Proposal]:
        proposals = []
        for name, table in goal.target.tuning.items():
            passes = listed_passes(table.passes, f"tuning.{name}.passes", context)
            lowerings = [LOWERINGS[each] for each in table.lowerings]
            rewrite = partial(_rewrite, passes, lowerings, goal, context)
            proposals.append(Proposal(name, rewrite, table.retypes))
        return proposals

    def apply(self, module: Operation, goal: Goal, context: Context) -> None:
        if not (proposals := self._proposals(goal, context)):
            return
        if self.measure and goal.cutoff.allows():  # Or else none of them is tried.
            goal = replace(goal, deadline=self.deadline(context, CHECKING_SECONDS))
            with self.stopwatch(module, goal) as stopwatch:
                can_run = _can_run(stopwatch, context)
                attempts = tune(module, proposals, goal, stopwatch) if can_run else []
        else:
            attempts = tune(module, proposals, goal, CostReferee(goal))
        module.add_note(Tuning(tuple(attempts), self.measure))
        for attempt in attempts if self.remarks else ():
            context.remark(module, str(attempt))


def _rewrite(
    passes: list[tuple[str, Pass]],
    lowerings: list[Lowering],
    goal: Goal,
    context: Context,
    module: Operation,
    spared: int,
) -> list[str]:
    """The earlier steps only clear the way, so there is nothing to offer unless the last acts."""
    applied = apply_passes(module, passes, context)
    if not lowerings:
        return applied if passes[-1][0] in applied and not spared else []
    lowered = lower_where_cheaper(module, lowerings, goal, spared)
    return [*applied, *lowered] if lowered else []


def _can_run(stopwatch: "Stopwatch", context: Context) -> bool:
    try:
        return bool(stopwatch.track)
    except TacoptError as error:
        text = f"the model cannot be timed, because the original {error}"
        context.warn(stopwatch.module, text, "not-timed")
        return False


class Time(TimingPass):
    """Time the converted model against the original on the CPU, which an app falls back to."""

    def apply(self, module: Operation, goal: Goal, context: Context) -> None:
        if history_of(module).original and goal.cutoff.allows():
            show_progress("Timing it on the CPU")
            with self.stopwatch(module, goal) as stopwatch, suppress(TacoptError):
                module.add_note(stopwatch.against_original())
