"""Compiling and running a model in a child process, so that a crash or a hang is only a finding."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from tacopt.backends.child import Child, ChildError, Failure, held
from tacopt.backends.protocol import (
    Array,
    Arrays,
    Backend,
    Compiled,
    Identity,
    Runner,
    Settings,
    Unavailable,
    UnavailableError,
)
from tacopt.backends.slabs import SlabIndex, is_large, joined_slabs, slab_indices, slab_of
from tacopt.errors import TacoptError
from tacopt.files import PathLike

#: Compiles a model afresh. It must pickle.
Loader = Callable[[], Compiled]


def loader(backend: Backend, path: PathLike, settings: Settings) -> Loader:
    return partial(backend.compile, Path(path), settings)


def identify(child: Child, backend: Backend) -> Identity:
    """What `backend` runs on. Raises `UnavailableError` if it cannot be used here."""
    try:
        found = child.call(backend.describe)
    except ChildError as error:
        found = Unavailable(f"its runtime does not start: {error}")
    if isinstance(found, Unavailable):
        raise UnavailableError(found.reason)
    return found


def runner_of(compiled: Compiled) -> Runner:
    if compiled.runner is None:
        refusal = "; ".join(compiled.reasons) if compiled.status == "refused" else ""
        raise TacoptError(refusal or "its backend cannot run models on this machine")
    return compiled.runner


class ChildRunner(Runner):
    """A model that lives in `child`, in place of any earlier one. Failures raise `ChildError`."""

    def __init__(self, child: Child, load: Loader) -> None:
        self._child = child
        #: What the backend made of the model, without the runner.
        self.compiled = child.call(_load, load)
        if self.compiled.status == "refused":
            child.stop()  # A runtime may give a reason only once in a process.
            raise ChildError(Failure.RAISED, "; ".join(self.compiled.reasons))

    def run(self, key: str, inputs: Arrays) -> Arrays:
        return self._child.call(_run, key, dict(inputs))

    def run_in_slabs(self, key: str, inputs: Arrays) -> Arrays:
        """As `run`, but this process never holds a large array whole, and the child only once."""
        call, small = (
            self._child.call,
            {n: it for n, it in inputs.items() if not _goes_in_slabs(it)},
        )
        for name, array in ((n, it) for n, it in inputs.items() if n not in small):
            for index in slab_indices(array.shape):
                call(_take_slab, name, array.shape, index, slab_of(array, index))

        def fetched(name: str, shape: tuple[int, ...]) -> Array:
            return joined_slabs(shape, (call(_give_slab, name, at) for at in slab_indices(shape)))

        outputs = call(_run_on_slabs, key, small).items()
        return {name: fetched(name, it) if isinstance(it, tuple) else it for name, it in outputs}


def _load(load: Loader) -> Compiled:
    held.clear()
    # Then come the large inputs of the next run, and the large outputs of the last.
    held.extend([compiled := load(), {}, {}])
    return replace(compiled, runner=None)


def _run(key: str, inputs: Arrays) -> Arrays:
    return dict(runner_of(held[0]).run(key, inputs))


def _goes_in_slabs(array: Array) -> bool:
    return is_large(array.shape) and not array.dtype.hasobject


def _take_slab(name: str, shape: tuple[int, ...], index: SlabIndex, slab: Array) -> None:
    _, inputs, outputs = held
    outputs.clear()
    if name not in inputs:
        inputs[name] = np.empty(shape, slab.dtype)
    inputs[name][index] = slab


def _run_on_slabs(key: str, small: Arrays) -> dict[str, Array | tuple[int, ...]]:
    """The outputs, with a shape in place of each that is to be fetched."""
    inputs, held[1:] = {**small, **held[1]}, ({}, {})
    outputs = _run(key, inputs)
    held[2] = {name: array for name, array in outputs.items() if _goes_in_slabs(array)}
    return {name: array.shape if name in held[2] else array for name, array in outputs.items()}


def _give_slab(name: str, index: SlabIndex) -> Array:
    return np.asarray(held[2][name][index])
