"""A placed module as the parts that `split` would write."""

import shutil
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from tacopt.backends.hosting import Loader
from tacopt.backends.protocol import PLAIN, Settings
from tacopt.dialects import tac
from tacopt.ir import Operation
from tacopt.models.interface import Interface
from tacopt.planner.goal import Goal
from tacopt.splitting.dividing import divide
from tacopt.splitting.plan_folder import PlanFolder, read_plan
from tacopt.splitting.plan_runner import plan_candidate, plan_loader
from tacopt.targets import Device
from tacopt.targets.schema import Precision
from tacopt.verification.checking import check_result
from tacopt.verification.verify import Verification


class TrialPlan:
    def __init__(self, goal: Goal, inputs: str | None, module: Operation, scratch: Path) -> None:
        self._goal, self._inputs, self._module, self._scratch = goal, inputs, module, scratch

    @cached_property
    def _plan(self) -> PlanFolder:
        shutil.rmtree(folder := self._scratch / "plan", ignore_errors=True)
        folder.mkdir()
        divide(self._module, self._goal).writer.write(folder, self._goal.target)
        return read_plan(folder)

    @property
    def interface(self) -> Interface:
        return self._plan.interface

    def loader(self, device: Device, precision: Precision) -> Loader:
        return plan_loader(self._plan, [device.name], Settings(precision))

    def delegated(self, device: Device) -> Collection[Operation]:
        return {op for op in self._module.walk() if tac.annotated_device(op) == device.name}

    def compare_on_cpu(self) -> Verification:
        parts = plan_candidate(self._plan, tac.CPU, PLAIN)
        return check_result(
            self._module, self._goal.target, self._inputs, self._goal.timeout, parts
        )
