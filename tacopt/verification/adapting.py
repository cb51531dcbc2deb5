"""Running a model whose interface was changed as its app will, behind the original's interface."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from tacopt.backends.hosting import Loader
from tacopt.backends.protocol import Array, Arrays, Compiled, Runner
from tacopt.errors import TacoptError
from tacopt.ir import Operation
from tacopt.models.interface import Entry, Interface, Port, read_interface
from tacopt.models.port_changes import ChangedPort, PortForm, StateSlot
from tacopt.pipeline.history import history_of


@dataclass(frozen=True)
class PortAdapter:
    """Undoes the changes that a module's history describes. It is pickled with its loaders."""

    state: Sequence[StateSlot]
    #: The ports that have another type or shape, by key, side and name.
    changed: Mapping[tuple[str, str, str], ChangedPort]

    @staticmethod
    def of(module: Operation) -> "PortAdapter":
        history = history_of(module)
        kept = (it for it in history.ports if it.old and it.new and it.old != it.new)
        return PortAdapter(history.state, {(it.key, it.side, it.name): it for it in kept})

    @property
    def state_ports(self) -> set[str]:
        return {name for slot in self.state for name in (slot.input, slot.output)}

    @property
    def reshapes(self) -> bool:
        return any(
            it.old and it.new and it.old.shape != it.new.shape for it in self.changed.values()
        )

    def interface(self, actual: Interface) -> Interface:
        return Interface(tuple(map(self._entry, actual.signatures)), self._entry(actual.default))

    def loader(self, load: Loader, path: Path) -> Loader:
        """`load` compiles the file `path`."""
        if not (self.state or self.changed):
            return load
        entries = read_interface(path).entries.items()
        takes = {key: {port.name for port in entry.inputs} for key, entry in entries}
        return partial(_adapted, load, self, takes)

    def converted(self, key: str, side: str, arrays: Arrays) -> dict[str, Array]:
        """Inputs as the new model takes them, or outputs as the original gives them."""
        converted = dict(arrays)
        for name, array in arrays.items():
            if (change := self.changed.get((key, side, name))) and change.old and change.new:
                forms = (change.old, change.new) if side == "inputs" else (change.new, change.old)
                converted[name] = _in_form(name, array, *forms)
        return converted

    def _entry(self, entry: Entry) -> Entry:
        hidden = self.state_ports

        def restored(side: str, ports: Iterable[Port]) -> tuple[Port, ...]:
            shown = (port for port in ports if port.name not in hidden)
            return tuple(_old_port(p, self.changed.get((entry.key, side, p.name))) for p in shown)

        inputs, outputs = restored("inputs", entry.inputs), restored("outputs", entry.outputs)
        return replace(entry, inputs=inputs, outputs=outputs)


def _old_port(port: Port, change: ChangedPort | None) -> Port:
    if not (change and change.old and change.new):
        return port
    if (shape := change.old.shape) is not None and shape != change.new.shape:
        port = replace(port, shape=shape, declared_shape=shape)
    return replace(port, type=change.old.type)


def _adapted(load: Loader, adapter: PortAdapter, takes: Mapping[str, set[str]]) -> Compiled:
    compiled = load()
    return replace(compiled, runner=compiled.runner and _Adapted(compiled.runner, adapter, takes))


class _Adapted(Runner):
    def __init__(self, inner: Runner, adapter: PortAdapter, takes: Mapping[str, set[str]]) -> None:
        self._inner, self._adapter, self._takes = inner, adapter, takes
        self._state = {slot.input: slot.start for slot in adapter.state}
        self.clock = inner.clock

    def _given(self, key: str, inputs: Arrays) -> Arrays:
        state = {name: array for name, array in self._state.items() if name in self._takes[key]}
        return self._adapter.converted(key, "inputs", inputs) | state

    def repeater(self, key: str, inputs: Arrays) -> Callable[[], object]:
        return self._inner.repeater(key, self._given(key, inputs))

    def run(self, key: str, inputs: Arrays) -> Arrays:
        outputs = dict(self._inner.run(key, self._given(key, inputs)))
        for slot in (slot for slot in self._adapter.state if slot.output in outputs):
            self._state[slot.input] = np.array(outputs.pop(slot.output))
        return self._adapter.converted(key, "outputs", outputs)


def _in_form(name: str, array: Array, old: PortForm, new: PortForm) -> Array:
    cast = array.astype(new.type, copy=False)
    if old.type != new.type and not np.array_equal(cast, array):
        raise TacoptError(f"{name!r} holds a number that does not fit {new.type}")
    return cast if new.shape is None or old.shape == new.shape else cast.reshape(new.shape)
