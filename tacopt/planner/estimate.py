"""Estimating the time of one run, from a target's costs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tacopt.analysis.tensors import is_fixed
from tacopt.dialects import func, is_absent, is_compute, is_constant, tac
from tacopt.ir import Operation, Value
from tacopt.planner.delegation import Partition
from tacopt.planner.repetition import repetitions
from tacopt.targets import Device, Target
from tacopt.targets.measures import likely_bytes


class Estimate(NamedTuple):
    """Each subgraph runs once, except those that only initialize, and loops of known length."""

    ops: dict[Operation, float]
    transfers: float
    launches: float

    @property
    def total(self) -> float:
        return math.fsum(self.ops.values()) + self.transfers + self.launches


def op_cost(op: Operation, device: Device) -> float:
    """Weights cost nothing, as the runtime unpacks them once, while it loads the model."""
    return device.cost(op) if is_compute(op) and not _unpacks(op) else 0


def _unpacks(op: Operation) -> bool:
    """Whether `op` expands a sparse or a quantized constant, or one that is both."""
    if op.name == "tfl.dequantize":
        source = op.operands[0]
        return is_constant(source) or (source.op is not None and source.op.name == "tfl.densify")
    return op.name == "tfl.densify"


def transfer_cost(value: Value, target: Target) -> float:
    return target.transfer.fixed + target.transfer.per_byte * likely_bytes(value)


def estimate(
    devices: Mapping[Operation, str], partitions: Sequence[Partition], target: Target
) -> Estimate:
    """`devices` has each operator's device, and `partitions` the delegated groups."""
    once = {op.get("session_init_function") for op in devices if op.name == "tfl.call_once"}
    runs = repetitions(devices)
    ops = {
        op: runs.get(op.parent, 1) * op_cost(op, target.devices[device])
        for op, device in devices.items()
    }
    ops |= {op: 0 for op in devices if once and _function_name(op) in once}
    moves: dict[tuple[Value, str], float] = {}
    for op, value, device in _needs(devices):
        home = devices.get(value.op, tac.CPU) if value.op else tac.CPU
        if not (device == home or is_fixed(value) or is_absent(value)):
            moves[value, device] = runs.get(op.parent, 1) * transfer_cost(value, target)
    launches = (
        runs.get(group[0].parent, 1) * target.devices[device].table.launch
        for device, group in partitions
    )
    return Estimate(ops, math.fsum(moves.values()), sum(launches))


def _function_name(op: Operation) -> str | None:
    parent = op.parent_op
    return func.name_of(parent) if parent and parent.name == func.FUNC else None


def _needs(devices: Mapping[Operation, str]) -> Iterator[tuple[Operation, Value, str]]:
    for op, device in devices.items():
        yield from ((op, value, device) for value in op.operands)
        for result in op.results if device != tac.CPU else ():
            if any(user not in devices for user, _ in result.uses):
                yield op, result, tac.CPU
