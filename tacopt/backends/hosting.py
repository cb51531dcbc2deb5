"""Compiling and running a model in a child process, so that a crash or a hang is only a finding."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from tacopt.backends.catalog import UnavailableError
from tacopt.backends.child import Child, ChildError, Failure, held
from tacopt.backends.protocol import (
    Arrays,
    Backend,
    Compiled,
    Identity,
    Runner,
    Settings,
    Unavailable,
)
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


def _load(load: Loader) -> Compiled:
    held.clear()
    held.append(compiled := load())
    return replace(compiled, runner=None)


def _run(key: str, inputs: Arrays) -> Arrays:
    return dict(runner_of(held[0]).run(key, inputs))
