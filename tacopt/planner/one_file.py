"""A planned module as the one file that `convert` would write."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from tacopt.backends.catalog import backend_of
from tacopt.backends.hosting import Loader, loader
from tacopt.backends.protocol import Settings
from tacopt.ir import Operation
from tacopt.models.formats import write_scratch
from tacopt.models.interface import Interface, read_interface
from tacopt.pipeline.history import history_of
from tacopt.planner.delegation import simulate
from tacopt.planner.goal import Goal
from tacopt.targets import Device
from tacopt.targets.schema import Precision
from tacopt.verification.adapting import PortAdapter
from tacopt.verification.checking import check_result
from tacopt.verification.verify import Verification


class OneFile:
    def __init__(self, goal: Goal, inputs: str | None, module: Operation, scratch: Path) -> None:
        self._goal, self._inputs, self._module, self._scratch = goal, inputs, module, scratch
        self._history, self._adapter = history_of(module), PortAdapter.of(module)

    @cached_property
    def path(self) -> Path:
        unchanged = None if self._history.original else self._history.file
        return unchanged or write_scratch(self._module, self._scratch / "converted.tflite")

    @property
    def interface(self) -> Interface:
        return self._adapter.interface(read_interface(self.path))

    def loader(self, device: Device, precision: Precision) -> Loader:
        load = loader(backend_of(device), self.path, Settings(precision))
        return self._adapter.loader(load, self.path)

    def delegated(self, device: Device) -> Collection[Operation]:
        return delegated_ops(self._module, device)

    def compare_on_cpu(self) -> Verification | None:
        if not self._history.original:
            return None
        return check_result(self._module, self._goal.target, self._inputs, self._goal.timeout)


def delegated_ops(module: Operation, device: Device) -> set[Operation]:
    """Those that the target expects the device's own runtime to take, or to fail on."""
    outcome = simulate(module, [device])
    # With a kernel for its custom op, an app runs a model that is refused here.
    fatal = (op for op, why in outcome.rejections.items() if why.claimed and why.fatal)
    return {*outcome.offered, *fatal}
