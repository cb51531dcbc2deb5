import math

from tacopt.errors import TacoptError
from tacopt.ir import Operation
from tacopt.passes.stage import PlanningPass
from tacopt.pipeline.base import Context, option
from tacopt.pipeline.history import history_of
from tacopt.planner.goal import Goal
from tacopt.planner.search import Version
from tacopt.verification.verdicts import OnDevice


class UnfitError(TacoptError):
    """The converted model must not be written, for a reason that its plan shows."""


class Verify(PlanningPass):
    """Fail if the converted model is known to be wrong on a device, or was seen to be."""

    require_full: bool = option(False, "also fail unless the model is wholly delegated")
    max_cpu_ops: float = option(math.inf, "also fail if more ops than this stay on the CPU")
    require_verified: bool = option(False, "also fail unless it was run on an accelerator")

    def apply(self, module: Operation, goal: Goal, context: Context) -> None:
        if problem := self._problem(Version(module, goal), module.note(OnDevice)):
            raise UnfitError(f"{history_of(module).name} {problem}")

    def _problem(self, version: Version, seen: OnDevice | None) -> str:
        if seen and seen.is_wrong:
            return seen.problem(version.goal.target.device(seen.device).called)
        if version.hazards:
            return "would be computed wrongly, and tacopt has no repair for it"
        left = version.outcome.cpu_ops
        if len(version.goal.accelerators) == 1 and seen and seen.cpu_ops is not None:
            left = seen.cpu_ops  # The runtime has the last word.
        if self.require_full and (version.outcome.status != "full" or left):
            return "would not be wholly delegated"
        if (math.inf if left is None else left) > self.max_cpu_ops:
            budget = f"over the budget of {self.max_cpu_ops:g}"
            return f"would leave {'all' if left is None else left} of its ops on the CPU, {budget}"
        if self.require_verified and not (seen and seen.verdict == "right"):
            return "was not run on an accelerator" + (f": {seen.reason}" if seen else "")
        return ""
