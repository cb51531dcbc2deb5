import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tacopt.backends.catalog import backend_of
from tacopt.backends.child import Child
from tacopt.ir import Operation
from tacopt.passes.legalize import Legalize
from tacopt.passes.stage import PlanningPass
from tacopt.passes.target_passes import TargetPasses
from tacopt.pipeline.base import Context, option
from tacopt.pipeline.history import history_of
from tacopt.planner.blame import Blame, number_ops
from tacopt.planner.goal import CHECKING_SECONDS, PLANNING_SECONDS, Goal

if TYPE_CHECKING:
    from tacopt.planner.repair import Written


class Repair(PlanningPass):
    """Run the model on the CPU and on each accelerator, and plan again until it is right."""

    inputs: str = option("", "an .npz file or a folder of them, in place of seeded inputs")

    def stages(self) -> Sequence[PlanningPass]:
        """Those that made the module from the one that faults are recorded on."""
        return self.as_stage(Legalize), self.as_stage(TargetPasses, stage="finish", annotate=True)

    def written(self, goal: Goal, module: Operation, scratch: Path) -> "Written":
        from tacopt.planner.one_file import OneFile

        return OneFile(goal, self.inputs or None, module, scratch)

    def apply(self, module: Operation, goal: Goal, context: Context) -> None:
        with tempfile.TemporaryDirectory(prefix="tacopt-") as scratch, Child(goal.timeout) as child:
            for device in [each for each in goal.accelerators if each.backend][:1]:
                child.warm_up(backend_of(device).describe)  # Opening a device takes a second.
            self._repair(module, goal, context, child, Path(scratch))

    def _repair(
        self, module: Operation, goal: Goal, context: Context, child: Child, scratch: Path
    ) -> None:
        from tacopt.planner.repair import RepairLoop

        goal = replace(goal, deadline=self.deadline(context, CHECKING_SECONDS))
        if not (start := history_of(module).unplanned):
            number_ops(module)
            start = module.clone()

        def plan(start: Operation) -> Operation:
            planned, quiet = start.clone(), Context(goal.target, lambda _: None)
            soon = min(goal.deadline, self.deadline(quiet, PLANNING_SECONDS))
            # With no time of its own, a plan that is made to mend a fault would lose every gain.
            again = replace(goal, deadline=soon, cutoff=self.cutoff(quiet))
            for each in self.stages():
                each.apply(planned, again, quiet)
            return planned

        write = partial(self.written, goal)
        loop = RepairLoop(
            module, Blame(start), goal, plan, write, self.inputs or None, child, scratch
        )
        on_device = loop.run()
        if loop.module is not module:
            module.swap_contents(loop.module)
        for found in filter(None, (on_device, loop.verification)):
            module.add_note(found)
