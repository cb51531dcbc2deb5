"""`tacopt.load_plan`."""

import os
import threading
import warnings
import weakref
from collections.abc import Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tacopt.backends.catalog import backend_named
from tacopt.backends.child import Child, ChildError, Failure
from tacopt.backends.hosting import ChildRunner, identify
from tacopt.backends.protocol import Array, Settings
from tacopt.dialects.tac import CPU
from tacopt.errors import TacoptError, unknown_name
from tacopt.files import PathLike
from tacopt.models.interface import by_name
from tacopt.splitting.plan_folder import PlanFolder, read_plan
from tacopt.splitting.plan_runner import plan_loader
from tacopt.verification.user_inputs import bind_inputs


class LoadedPlan:
    """A split model, ready to run. Its state lasts from one run to the next.

    The parts live in a process of their own, since the accelerator can crash one as it exits.
    Threads may share a plan: their runs take turns.
    """

    def __init__(self, plan: PlanFolder, name: str) -> None:
        self._name = name
        self._entries = plan.interface.entries
        self._turn = threading.RLock()
        self._is_closed = False
        self._process_id = os.getpid()
        self._child = Child()
        self._finalizer = weakref.finalize(self, self._child.stop)
        parts, usable = plan.manifest.parts, {CPU}
        for device, backend in {p.device: p.backend_name for p in parts if p.device != CPU}.items():
            try:
                identify(self._child, backend_named(backend, device))
                usable.add(device)
            except TacoptError as error:
                self._warn(f"{error}, so the {device}'s parts run on the CPU")
        try:
            self._runner = ChildRunner(self._child, plan_loader(plan, usable, Settings()))
        except ChildError as error:
            self.close()
            raise TacoptError(f"{name}: does not load: {error}") from None
        #: Where each part runs.
        self.devices = tuple(part.device if part.device in usable else CPU for part in parts)
        #: The keys that `run` takes. That of a model without signatures is empty.
        self.signatures = tuple(self._entries)
        if left := self._runner.compiled.cpu_ops:
            self._warn(f"the accelerators here leave {left} of their parts' ops to the CPU")

    def _warn(self, message: str) -> None:
        warnings.warn(f"{self._name}: {message}", RuntimeWarning, stacklevel=4)

    def run(
        self, inputs: Mapping[str, ArrayLike], signature: str | None = None
    ) -> dict[str, Array]:
        """The outputs for `inputs`, both by name. `signature` is needed if there are several."""
        if os.getpid() != self._process_id:  # Both would read replies from the same pipe.
            raise TacoptError(f"{self._name}: the plan was loaded before a fork; load it again")
        with self._turn:
            if self._is_closed or not self._finalizer.alive:
                raise TacoptError(f"{self._name}: the plan is closed")
            return self._run(inputs, signature)

    def _run(self, inputs: Mapping[str, ArrayLike], signature: str | None) -> dict[str, Array]:
        key = self._key(signature)
        entry, arrays = self._entries[key], {name: np.asarray(it) for name, it in inputs.items()}
        bound = bind_inputs(arrays, by_name([entry]))[key] if arrays or entry.inputs else {}
        try:
            return dict(self._runner.run(key, bound))
        except ChildError as error:
            if error.failure is not Failure.RAISED:
                self.close()  # The state went with the process.
            raise TacoptError(f"{self._name}: does not run: {error}") from None
        except KeyboardInterrupt:
            self.close()  # The child has been stopped.
            raise

    def _key(self, signature: str | None) -> str:
        if signature is None:
            named = list(filter(None, self.signatures)) or self.signatures
            if len(named) > 1:
                raise TacoptError(f"{self._name}: name one of the signatures {named}")
            return named[0]
        if signature not in self._entries:
            raise TacoptError(unknown_name("signature", signature, self._entries))
        return signature

    def close(self) -> None:
        """Free the parts once any run in progress ends, and not when this object is collected."""
        self._is_closed = True  # At once, so that the runs that are waiting cannot keep it open.
        if os.getpid() == self._process_id:
            with self._turn:
                self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def load_plan(folder: PathLike) -> LoadedPlan:
    """Load what `split` wrote, each part on its device, or with a warning on the CPU."""
    return LoadedPlan(read_plan(folder), str(folder))
