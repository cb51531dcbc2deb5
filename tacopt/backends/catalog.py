"""Backends and safeguards, by the names that target files use."""

from collections.abc import Callable, Sequence

from tacopt.backends.protocol import Backend, Compiler, UnavailableError
from tacopt.ir import Operation
from tacopt.registry import Registry, backend_modules
from tacopt.targets import Device, Target

#: Changes a rewritten module so that it avoids a fault of a runtime. It is given the original too,
#: and the accelerators. It returns each op that it adds, with the op that this is for.
Safeguard = Callable[[Operation, Operation, Sequence[Device]], dict[Operation, Operation]]

BACKENDS: Registry[Callable[[], Backend]] = Registry(
    "backend",
    {},
    more=lambda: {n: b for each in backend_modules("runtime") for n, b in each.BACKENDS.items()},
)
SAFEGUARDS: Registry[Safeguard] = Registry(
    "safeguard",
    {},
    more=lambda: {s.__name__: s for each in backend_modules("safeguards") for s in each.SAFEGUARDS},
)


def backend_named(name: str, device: str) -> Backend:
    if not name:
        raise UnavailableError(f"the target names no backend for the {device}")
    return BACKENDS[name]()


def backend_of(device: Device) -> Backend:
    return backend_named(device.backend, device.name)


def only_compiles(device: Device) -> bool:
    """Whether it has a backend, which can never run a model."""
    return bool(device.backend) and isinstance(backend_of(device), Compiler)


def safeguard(
    module: Operation, original: Operation, target: Target, accelerators: Sequence[Device]
) -> dict[Operation, Operation]:
    """Apply the target's safeguards, and return each new op with the op that it is for."""
    return {
        new: op
        for name in target.safeguards
        for new, op in SAFEGUARDS[name](module, original, accelerators).items()
    }
