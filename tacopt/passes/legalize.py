from tacopt.ir import Operation
from tacopt.passes.stage import PlanningPass
from tacopt.pipeline.base import Context
from tacopt.pipeline.history import adopt, record
from tacopt.planner.blame import number_ops
from tacopt.planner.goal import Goal
from tacopt.planner.placement import time_ran_out
from tacopt.planner.search import Version, improve


class Legalize(PlanningPass):
    """Rewrite the model so that the stock runtime delegates more of it, and computes it rightly."""

    def apply(self, module: Operation, goal: Goal, context: Context) -> None:
        number_ops(module)
        start = Version(module, goal)
        if goal.target.tuning and not start.misplaced:
            return  # Only a measured gain, or a fault, is a reason to change such a model.
        best = improve(start)
        if best.module is not module:
            adopt(module, best.module, best.lowerings)
            record(module, unplanned=best.module)
        if best.obstacle:
            context.warn(module, f"the model is left as it is: {best.obstacle}", "size-not-guarded")
        if best.gap is not None:
            record(module, gap=best.gap)
            context.warn(module, time_ran_out(best.gap), "time-ran-out")
