from collections.abc import Sequence
from pathlib import Path

from tacopt.dialects import func, tac
from tacopt.ir import Operation
from tacopt.passes.repair import Repair
from tacopt.passes.stage import PlanningPass, annotate
from tacopt.passes.target_passes import TargetPasses
from tacopt.passes.verify import UnfitError
from tacopt.pipeline.base import Context, option
from tacopt.pipeline.history import adopt, history_of, record
from tacopt.planner.blame import number_ops
from tacopt.planner.goal import Goal
from tacopt.planner.placement import time_ran_out
from tacopt.planner.repair import Written
from tacopt.splitting.dividing import divide
from tacopt.splitting.placing import place_for_parts
from tacopt.splitting.trial_plan import TrialPlan
from tacopt.verification.verdicts import OnDevice


class PlaceParts(PlanningPass):
    """Simplify and plan a model that is to be split, and write each op's device on it."""

    remarks: bool = option(False, "remark on each op's device, cost and reason")

    is_for_parts = True

    def apply(self, module: Operation, goal: Goal, context: Context) -> None:
        number_ops(module)
        placed = module.clone()
        placement = place_for_parts(placed, module, goal)
        for op in placed.walk():
            op.attributes.pop(tac.DEVICE, None)
            if op in placement.devices:
                op.add_note(tac.Placed(placement.devices[op]))
        annotate(placed, placement.devices, goal, context if self.remarks else None)
        adopt(module, placed, tuple(placement.lowerings))
        record(module, unplanned=placed)
        if placement.gap is not None:
            context.warn(module, time_ran_out(placement.gap), "time-ran-out")


class RepairParts(Repair):
    """Run the parts of a placed model on their devices, and place again until they are right."""

    is_for_parts = True

    def stages(self) -> Sequence[PlanningPass]:
        return self.as_stage(PlaceParts), self.as_stage(TargetPasses, stage="finish")

    def written(self, goal: Goal, module: Operation, scratch: Path) -> Written:
        return TrialPlan(goal, self.inputs or None, module, scratch)

    def apply(self, module: Operation, goal: Goal, context: Context) -> None:
        super().apply(module, goal, context)
        if (seen := module.note(OnDevice)) and seen.is_wrong:
            remedy = f". It is right at float32: {seen.remedy}" if seen.remedy else ""
            problem = seen.problem(goal.target.device(seen.device).called)
            raise UnfitError(f"{history_of(module).name} {problem}; nothing was written{remedy}")


class CutParts(PlanningPass):
    """Replace the model with a nested module for each part, by the devices written on its ops."""

    is_for_parts = True

    def apply(self, module: Operation, goal: Goal, context: Context) -> None:
        whole = func.new_module(module.location)
        module.swap_contents(whole)
        module.add_note(division := divide(whole, goal))
        for part in division.writer.modules:
            module.body.append(part)
        for warning in division.warnings:
            context.warn(module, warning)
