"""Working out what a plan has to say, from a model before and after."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import count

from tacopt.analysis.naming import as_text, first_tensor, op_label
from tacopt.analysis.tensors import is_fixed, is_weight
from tacopt.dialects import func, is_absent, spec_of, tac
from tacopt.ir import Operation, Value
from tacopt.planner.estimate import estimate, op_cost
from tacopt.planner.marks import Lowered
from tacopt.planner.placement import explain
from tacopt.planner.search import Version
from tacopt.report.plan import Edge, Forecast, PlannedOp
from tacopt.report.rewrites import Making, brief_type
from tacopt.targets.measures import arithmetic, likely_bytes
from tacopt.tflite.operators import tensor_name


def delegated_arithmetic(devices: Mapping[Operation, str]) -> float:
    amounts = {op: arithmetic(op) for op in devices if not is_weight(op)}
    delegated = sum(amount for op, amount in amounts.items() if devices[op] != tac.CPU)
    return delegated / (sum(amounts.values()) or 1)


def forecast(version: Version, size: int | None) -> Forecast:
    outcome, times = version.outcome, version.estimate
    breakdown = dict.fromkeys((device.name for device in version.goal.devices), 0.0)
    for op, device in outcome.devices.items():
        breakdown[device] += times.ops[op]
    breakdown |= {"transfers": times.transfers, "launches": times.launches}
    counts = Counter(outcome.devices.values())
    return Forecast(
        outcome.status,
        outcome.cpu_ops,
        round(times.total, 3),
        len(outcome.devices),
        round(delegated_arithmetic(outcome.devices), 6),
        {name: round(time, 3) for name, time in breakdown.items()},
        {device.name: counts[device.name] for device in version.goal.devices},
        size,
        # A fault that a run showed is recorded on the original op, even if it lay in a rewrite.
        sum(not op.note(tac.Fault) for op in version.hazards),
    )


def cpu_only_time(version: Version) -> float:
    on_cpu = dict.fromkeys(version.outcome.devices, tac.CPU)
    return round(estimate(on_cpu, (), version.goal.target).total, 3)


def planned_ops(
    version: Version,
    planned: Mapping[Operation, str],
    blockers: Mapping[Operation, int],
    makings: Mapping[Operation, Making],
) -> Iterator[PlannedOp]:
    """`planned` has the devices that differ from the stock runtime's."""
    runtime = version.outcome.devices
    devices = {op: planned.get(op, device) for op, device in runtime.items()}
    positions = {op: position for position, op in enumerate(runtime)}
    counters: dict[object, Iterator[int]] = {}

    def edge(value: Value, device: str) -> Edge:
        home = devices.get(value.op, tac.CPU) if value.op else tac.CPU
        source = positions.get(value.op) if value.op else None
        size = math.ceil(likely_bytes(value))
        return Edge(source, as_text(tensor_name(value)), size, home != device)

    for op, device in devices.items():
        lowered, making = op.note(Lowered), makings.get(op, Making())
        inputs = (v for v in dict.fromkeys(op.operands) if not is_fixed(v) and not is_absent(v))
        yield PlannedOp(
            subgraph=_subgraph_name(op),
            index=next(counters.setdefault(op.parent, count())),
            op=op_label(op),
            tensor=first_tensor(op),
            type=brief_type(op.results),
            device=device,
            runtime_device=runtime[op],
            estimated_us=round(op_cost(op, version.goal.target.devices[device]), 3),
            reason=as_text(_reason(op, device, version)),
            blocker=op in blockers,
            weight=is_weight(op),
            output=any(spec_of(user).terminator for v in op.results for user, _ in v.uses),
            lowerings=lowered.names if lowered else (),
            inputs=tuple(edge(value, device) for value in inputs),
            blocker_index=blockers.get(op),
            rewrite_index=making.rewrite,
            replaces=making.replaces,
            hazard=as_text(hazard.reason) if (hazard := version.hazards.get(op)) else "",
        )


def _reason(op: Operation, device: str, version: Version) -> str:
    if is_weight(op):
        return "it unpacks a weight, once"
    return explain(op, device, version.goal, is_refused=version.outcome.status == "refused")


def _subgraph_name(op: Operation) -> str:
    owner = op.parent_op
    while owner and owner.name != func.FUNC:
        owner = owner.parent_op
    return as_text(func.name_of(owner)) if owner else ""
