from collections.abc import Sequence

from tacopt.errors import TacoptError, unknown_name
from tacopt.ir import Operation
from tacopt.passes.annotate import Annotate
from tacopt.passes.parsing import parse_pipeline
from tacopt.passes.stage import PlanningPass
from tacopt.pipeline.base import Context, Pass, option
from tacopt.pipeline.fingerprint import fingerprint
from tacopt.pipeline.history import adopt, history_of, record
from tacopt.pipeline.manager import run_passes
from tacopt.planner.goal import Goal
from tacopt.planner.marks import take_marks
from tacopt.planner.size_guards import guard_input_sizes


def listed_passes(listed: Sequence[str], key: str, context: Context) -> list[tuple[str, Pass]]:
    """The passes that the target lists under `key`, with their flags, checked."""
    try:
        passes = parse_pipeline(",".join(listed))
        for _, each in passes:
            each.check(context)
    except TacoptError as error:
        raise TacoptError(f"target '{context.target.name}': {key}: {error}") from None
    return passes


def apply_passes(
    module: Operation, passes: Sequence[tuple[str, Pass]], context: Context
) -> list[str]:
    """Returns the flags of those that changed `module`."""
    applied = []
    for flag, each in passes:
        before = fingerprint(module)
        run_passes(module, [each], context)
        take_marks(module)
        applied += [flag] if fingerprint(module) != before else []
    return applied


class TargetPasses(PlanningPass):
    """Run the passes that the target lists for one stage of converting."""

    stage: str = option("optimize", "optimize, which is before planning, or finish, after it")
    annotate: bool = option(False, "first write on each op the device that the runtime gives it")

    def _passes(self, context: Context) -> list[tuple[str, Pass]]:
        listed = context.target.passes
        stages = {"optimize": listed.optimize, "finish": listed.finish}
        if self.stage not in stages:
            raise TacoptError(unknown_name("stage", self.stage, stages))
        return listed_passes(stages[self.stage], f"passes.{self.stage}", context)

    def check(self, context: Context) -> None:
        self._passes(context)

    def apply(self, module: Operation, goal: Goal, context: Context) -> None:
        if not (passes := self._passes(context)):
            return
        copy = module.clone()
        if self.annotate:
            self.as_stage(Annotate).apply(copy, goal, context)
        if applied := apply_passes(copy, passes, context):
            guard_input_sizes(copy, module, goal.accelerators)
            adopt(module, copy, tuple(applied))
            if self.stage == "finish" and not history_of(module).unplanned:
                record(module, unplanned=copy)
