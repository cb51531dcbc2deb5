"""Copies that change nothing, at the borders of a partition."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from tacopt.analysis.tensors import is_weight
from tacopt.ir import DYNAMIC, Operation, Value
from tacopt.planner.delegation import simulate
from tacopt.rewrites.builder import Builder
from tacopt.targets import Device, Rejection

_Copy = Callable[[Value, Builder], Value]


def lost_exits(
    placed: Mapping[Operation, str], accelerators: Sequence[Device]
) -> Iterator[tuple[Value, Rejection]]:
    """The tensors that leave a partition, and that its device loses as they are read within too."""
    for device in (each for each in accelerators if each.exit_rules):
        ops = (op for op, name in placed.items() if name == device.name and not is_weight(op))
        for value in (result for op in ops for result in op.results):
            readers = dict.fromkeys(op for op in value.users if placed.get(op) == device.name)
            if readers.keys() != set(value.users) and (why := device.exit_hazard(list(readers))):
                yield value, why


def copy_exits(module: Operation, accelerators: Sequence[Device]) -> list[str]:
    """Let a copy leave the partition in place of each such tensor."""
    applied = []
    for devices in dict.fromkeys([(*accelerators,), (*(each.fallback for each in accelerators),)]):
        placed = simulate(module, devices).offered
        for value, _ in list(lost_exits(placed, devices)):
            outside = {op for op in value.users if placed.get(op) != placed[value.op or op]}
            applied += [copy_exits.__name__] * _copy_for(outside, value, _keep_shape)
    return applied


def fence_fallback(module: Operation, accelerators: Sequence[Device]) -> list[str]:
    """Put splits around the ops for which a second back end would refuse the model.

    If that back end alone leaves splits to the CPU, it then takes a partition without those ops.
    """
    offered = simulate(module, accelerators).offered
    devices = {device.name: device.fallback for device in accelerators}
    ops = {op: devices[name].rejection(op) for op, name in offered.items() if not is_weight(op)}
    fatal = {op for op, why in ops.items() if why and why.fatal}
    applied = []
    for op in ops:
        for value in op.results:
            across = {
                user for user in value.users if user in ops and (user in fatal) != (op in fatal)
            }
            applied += [fence_fallback.__name__] * _copy_for(across, value, _split)
    return applied


def _keep_shape(value: Value, build: Builder) -> Value:
    shape = value.type.shape or ()
    if shape.count(DYNAMIC) > 1:  # A reshape would build sizes in.
        return build.op("tfl.tile", value, build.integers([1] * len(shape)), like=value)
    return build.op("tfl.reshape", value, build.integers(shape), like=value)


def _split(value: Value, build: Builder) -> Value:
    return build.op("tfl.split", build.integers(0), value, like=value, num_splits=1)


def _copy_for(readers: Collection[Operation], value: Value, copy: _Copy) -> bool:
    """False if `value` needs no copy, or can have none."""
    is_image = value.type.rank and (value.type.is_float or value.type.quantization)
    if not (readers and is_image and value.op and value.op.next):
        return False
    uses, build = [use for use in value.uses if use[0] in readers], Builder(value.op.next)
    new = copy(value, build)
    build.insert()
    for user, at in uses:
        user.set_operand(at, new)
    return True
