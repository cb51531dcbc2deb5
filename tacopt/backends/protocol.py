"""What tacopt asks of a real runtime. A target predicts what a device does, and a backend knows."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from numpy.typing import NDArray

from tacopt.errors import TacoptError

if TYPE_CHECKING:  # Every child process loads this module, and needs no target.
    from tacopt.targets.schema import Precision

Array = NDArray[Any]
Arrays = Mapping[str, Array]
Kernels = Literal["default", "plain", "reference"]
#: An op of a file: the number of its subgraph, and its position there.
Place = tuple[int, int]


@dataclass(frozen=True)
class Settings:
    """How to run a model. A backend ignores the settings that it does not have."""

    precision: "Precision" = "float32"
    threads: int = 1
    #: The kernels that an app gets, the runtime's own without a delegate, or its simplest ones.
    kernels: Kernels = "default"


#: How models are compared: without a delegate, whose rounding would differ from model to model.
PLAIN = Settings(kernels="plain")


@dataclass(frozen=True)
class Identity:
    """The hardware and the software that a verdict came from."""

    adapter: str
    release: str
    #: Whether the hardware is only simulated, so that its speed means nothing.
    is_software: bool = False
    #: What an app does to run at float32.
    float32_setting: str = ""

    def __str__(self) -> str:
        return f"{self.adapter}, a software device" if self.is_software else self.adapter


@dataclass(frozen=True)
class Unavailable:
    """Why a backend cannot be used on this machine."""

    reason: str


class UnavailableError(TacoptError):
    """A device cannot be used on this machine."""


class Runner:
    """A loaded model. Its state lasts from one run to the next."""

    #: The clock by which runs are timed.
    clock: Callable[[], float] = time.perf_counter

    def run(self, key: str, inputs: Arrays) -> Arrays:
        """Run the signature `key`, or the first subgraph if that is empty, resized to `inputs`.

        Arrays go by the names of the ports. A failure raises an exception that says why.
        """
        raise NotImplementedError

    def repeater(self, key: str, inputs: Arrays) -> Callable[[], object]:
        """A function that makes this run again, with as little overhead as possible."""
        return partial(self.run, key, inputs)


@dataclass(frozen=True)
class Compiled:
    """What a runtime made of a model."""

    status: Literal["full", "partial", "refused"]
    #: The ops that it left to the CPU, as it counts them.
    cpu_ops: int = 0
    #: Why it left them, or why it refused the model, in its own words.
    reasons: tuple[str, ...] = ()
    #: None if the model is refused, or if this machine can compile it and cannot run it.
    runner: Runner | None = None
    #: The reason for each op that it left, if it says which they are.
    left: Mapping[Place, str] = field(default_factory=dict)


class Backend(Protocol):
    """A real runtime. It is pickled and used in a child process, where it may crash or hang."""

    def describe(self) -> Identity | Unavailable: ...

    def compile(self, path: Path, settings: Settings) -> Compiled: ...


class Compiler:
    """The base of a backend that compiles for a device and can never run a model."""
