"""What the passes that plan have in common."""

import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, ClassVar, TypeVar, cast

from tacopt.backends.child import DEFAULT_TIMEOUT
from tacopt.backends.folding import folding_on
from tacopt.cutoff import Cutoff
from tacopt.dialects import is_compute, tac
from tacopt.errors import TacoptError, unknown_name
from tacopt.ir import Operation, op_error
from tacopt.ir.floats import round_to_f32
from tacopt.pipeline.base import Context, Pass, option
from tacopt.planner.estimate import op_cost
from tacopt.planner.goal import ALLOWANCES, OBJECTIVES, PLANNING_SECONDS, Goal, Objective
from tacopt.planner.marks import Lowered, Pin, show_marks, take_marks
from tacopt.planner.placement import explain
from tacopt.targets.schema import PRECISIONS, Precision

_Stage = TypeVar("_Stage", bound="PlanningPass")


class PlanningPass(Pass):
    """A pass that works towards a goal, and that reads and leaves the marks on ops."""

    devices: tuple[str, ...] = option((), "the devices to use; by default, all of the target's")
    objective: str = option("coverage", "coverage (least work on the CPU) or latency")
    precision: str = option("float16", "what the app runs the accelerators at, or float32")
    fold_on_cpu: bool = option(False, "have the CPU's backend compute any op on constants")
    time_limit: float = option(math.inf, "seconds after which the best so far will do")
    timeout: float = option(DEFAULT_TIMEOUT, "seconds that one load or run on a backend may take")
    allow: tuple[str, ...] = option((), "what else may change: state, ports or retype")

    #: Whether the model will be cut into parts, so that no limit on partitions holds.
    is_for_parts: ClassVar[bool] = False

    def goal(self, context: Context) -> Goal:
        if self.objective not in OBJECTIVES:
            raise TacoptError(unknown_name("objective", self.objective, OBJECTIVES))
        if self.precision not in PRECISIONS:
            raise TacoptError(unknown_name("precision", self.precision, PRECISIONS))
        if not self.time_limit >= 0:
            raise TacoptError(f"the time limit must be 0 seconds or more, not {self.time_limit:g}")
        if not self.timeout > 0:
            raise TacoptError(f"the timeout must be above 0, not {self.timeout:g}")
        for name in (name for name in self.allow if name not in ALLOWANCES):
            raise TacoptError(unknown_name("allowance", name, ALLOWANCES))
        objective, precision = cast(Objective, self.objective), cast(Precision, self.precision)
        target = context.target.at(precision)
        chosen = [d for d in target.select(self.devices or target.devices) if d is not target.cpu]
        deadline = self.deadline(context, PLANNING_SECONDS)
        fold = folding_on(target.cpu, self.timeout) if self.fold_on_cpu else None
        limited, allow = not self.is_for_parts, frozenset(self.allow)
        cutoff = self.cutoff(context)
        return Goal(target, chosen, objective, deadline, limited, fold, allow, self.timeout, cutoff)

    def deadline(self, context: Context, usual: float) -> float:
        return context.started + (usual if self.time_limit == math.inf else self.time_limit)

    def cutoff(self, context: Context) -> Cutoff:
        return Cutoff(context.started + self.time_limit)

    def as_stage(self, kind: type[_Stage], **options: Any) -> _Stage:
        """Another stage, with those of this one's options that it has too."""
        names = {each.name for each in fields(kind)} & vars(self).keys()
        return kind(**{name: getattr(self, name) for name in names} | options)

    def check(self, context: Context) -> None:
        self.goal(context)

    def run(self, module: Operation, context: Context) -> None:
        goal = self.goal(context)
        read_marks(module, goal)
        self.apply(module, goal, context)
        show_marks(module)

    def apply(self, module: Operation, goal: Goal, context: Context) -> None:
        raise NotImplementedError


def read_marks(module: Operation, goal: Goal) -> None:
    take_marks(module)
    names = {device.name for device in goal.devices}
    for op in module.walk():
        if (pin := op.note(Pin)) and pin.device not in names:
            raise op_error(op, f"is pinned to {pin.device}, which is not among the chosen devices")


def annotate(
    module: Operation,
    devices: Mapping[Operation, str],
    goal: Goal,
    remarks: Context | None,
    is_refused: bool = False,
) -> None:
    """Write each op's device and cost on it. With `remarks`, also say why it is there."""
    for op in (op for op in module.walk() if op in devices and is_compute(op)):
        device = devices[op]
        cost = round_to_f32(op_cost(op, goal.target.devices[device]))
        tac.annotate(op, device, tac.inference_type(op))
        op.set(tac.COST, cost)
        if remarks:
            reason, lowered = explain(op, device, goal, is_refused), op.note(Lowered)
            through = f", after {', '.join(lowered.names)}" if lowered else ""
            remarks.remark(op, f"{op.name} on {device}, cost {cost:.6g}: {reason}{through}")
