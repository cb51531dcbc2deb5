"""A model's measured latency, beside what a target makes of it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tacopt.backends.catalog import backend_of
from tacopt.backends.child import Child, ChildError
from tacopt.backends.hosting import identify, loader
from tacopt.backends.protocol import Arrays, Identity, Settings
from tacopt.backends.timing import latency
from tacopt.dialects import tac
from tacopt.errors import TacoptError
from tacopt.files import PathLike
from tacopt.models.formats import load_model
from tacopt.models.interface import read_interface
from tacopt.planner.goal import Goal
from tacopt.planner.search import Version
from tacopt.splitting.plan_folder import read_plan
from tacopt.targets import Target
from tacopt.verification.racing import timing_calls

_SECONDS = 1.0


class Timing(NamedTuple):
    """Both figures are for one run of each entry."""

    name: str
    device: str
    #: In the target's unit.
    estimated: float
    #: In microseconds. Without it, `note` says why.
    measured: float | None
    note: str = ""


class Bench:
    def __init__(self, target: Target, child: Child, seconds: float = _SECONDS) -> None:
        self._target, self._child, self._seconds = target, child, seconds
        #: The hardware of each accelerator that a model has run on.
        self.identities: dict[str, Identity] = {}

    def model(self, path: PathLike) -> Iterator[Timing]:
        """On the CPU alone, and as the stock runtime shares it with each accelerator."""
        cpu = self.time(path, Path(path).name, tac.CPU)
        if cpu.measured is None:
            raise TacoptError(f"{path}: {cpu.note}")
        yield cpu
        yield from (self.time(path, cpu.name, it) for it in self._target.devices if it != tac.CPU)

    def parts(self, folder: PathLike) -> Iterator[Timing]:
        """Each part of a split model, by itself and on its own device."""
        plan = read_plan(folder)
        for part, path in zip(plan.manifest.parts, plan.paths):
            yield self.time(path, part.file, part.device)

    def time(self, path: PathLike, name: str, device: str) -> Timing:
        read_interface(path)  # A file that is no model is an error, not a note.
        version = Version(load_model(path), Goal(self._target, [self._target.device(device)]))
        estimated, left = version.estimate.total, version.outcome.cpu_ops
        note = f"{left} of its ops are expected on the CPU" if left and device != tac.CPU else ""
        try:
            return Timing(name, device, estimated, self._measure(path, device), note)
        except ChildError as error:
            return Timing(name, device, estimated, None, f"does not run: {error}")
        except TacoptError as error:
            return Timing(name, device, estimated, None, str(error))

    def _measure(self, path: PathLike, device: str) -> float:
        backend, calls = backend_of(self._target.device(device)), self.calls(path)
        identity = identify(self._child, backend)
        try:
            load = loader(backend, path, Settings())
            measured = self._child.call(latency, load, calls, self._seconds)
        finally:
            self._child.stop()  # A runtime may give a reason only once in a process.
        if device != tac.CPU:
            self.identities[device] = identity
        return measured

    def calls(self, path: PathLike) -> dict[str, Arrays]:
        """Seeded inputs on which each entry runs, at the sizes that the estimate is for."""
        interface = read_interface(path)
        calls = timing_calls(self._child, self._target, Path(path), interface)
        for key, entry in interface.entries.items():
            if any(calls[key][port.name].shape != port.shape for port in entry.inputs):
                raise TacoptError("does not run at its stored sizes; give others to `convert`")
        return calls
