"""What the stock runtime does with a model: which ops it hands to which accelerator."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from tacopt.analysis.subgraphs import Node, repeatedly_offered, subgraphs
from tacopt.analysis.tensors import is_weight
from tacopt.dialects import tac
from tacopt.ir import Operation
from tacopt.targets import Device, Rejection

Partition = tuple[str, list[Operation]]
#: What the runtime schedules as one: an op or a delegated group, as positions in a subgraph.
_Step = list[int]

#: Stands for a rule where an op is refused on purpose.
KEPT_RULE = "kept_on_cpu"


class Delegation(NamedTuple):
    status: Literal["full", "partial", "refused"]
    #: Over all subgraphs, as the runtime counts them; None if the model is refused.
    cpu_ops: int | None
    #: The name of each operator's device.
    devices: dict[Operation, str]
    #: The reason for each op that no accelerator takes, or for which one refuses the model.
    rejections: dict[Operation, Rejection]
    #: The delegated groups, each with the name of its device.
    partitions: list[Partition]
    #: The device of each op that is delegated, or would be once the app registers its custom ops.
    offered: dict[Operation, str]


def simulate(
    module: Operation, accelerators: Sequence[Device], kept: Collection[Operation] = ()
) -> Delegation:
    """Offer `module` to each accelerator in turn. The CPU, if it is among them, is passed over.

    The ops in `kept` count as refused, as they will be once they have their forms.
    """
    accelerators = [device for device in accelerators if device.name != tac.CPU]
    graphs = list(subgraphs(module))
    devices = {node.op: tac.CPU for nodes in graphs for node in nodes}
    refused = {op: Rejection(KEPT_RULE, "it is kept on the CPU") for op in kept if op in devices}
    verdicts = [_rejections(device, devices) | refused for device in accelerators]
    declined = [{op for op, why in found.items() if not why.claimed} for found in verdicts]
    partitions = [each for nodes in graphs for each in _delegate(nodes, accelerators, declined)]
    for device, found in zip(accelerators, verdicts):
        _excuse(found, {op for name, ops in partitions if name == device.name for op in ops})
    rejections = {
        op: why
        for op in devices
        if (why := common_objection({d.name: v.get(op) for d, v in zip(accelerators, verdicts)}))
    }
    offered = {op: name for name, ops in partitions for op in ops}
    if fatal := {op.name for found in verdicts for op, why in found.items() if why.fatal}:
        return Delegation(
            "refused", None, devices, rejections, [], offered if fatal == {"tfl.custom"} else {}
        )
    devices |= offered
    cpu_ops = sum(map(len, graphs)) - sum(len(ops) for _, ops in partitions)
    if (offers := max((each.table.offers_of_a_body for each in accelerators), default=1)) > 1:
        repeated = repeatedly_offered(module, devices)
        cpu_ops += (offers - 1) * sum(devices.get(op) == tac.CPU for op in repeated)
    return Delegation(
        "partial" if cpu_ops else "full", cpu_ops, devices, rejections, partitions, offered
    )


def common_objection(found: Mapping[str, Rejection | None]) -> Rejection | None:
    """One reason from those of several accelerators, or None if one of them takes the op."""
    given = {name: why for name, why in found.items() if why}
    gravest = max(given.values(), key=lambda why: why.fatal, default=None)
    if not gravest or not (gravest.fatal or len(given) == len(found)):
        return None
    if len(found) == 1:
        return gravest
    reasons = (
        why.reason if name in why.reason else f"on the {name}, {why.reason}"
        for name, why in given.items()
    )
    return gravest._replace(reason="; ".join(reasons))


def _rejections(device: Device, ops: Collection[Operation]) -> dict[Operation, Rejection]:
    return {op: found for op in ops if not is_weight(op) and (found := device.rejection(op))}


def _excuse(rejections: dict[Operation, Rejection], delegated: Collection[Operation]) -> None:
    """An op that a device claims and cannot compile does no harm if it is left out anyway."""
    for op, why in rejections.items():
        if why.claimed and op not in delegated:
            rejections[op] = why._replace(fatal=False)


def _delegate(
    nodes: Sequence[Node], accelerators: Sequence[Device], rejected: Sequence[Collection[Operation]]
) -> list[Partition]:
    partitions: list[Partition] = []
    plan: list[_Step] = [[position] for position in range(len(nodes))]
    free = set(range(len(nodes)))
    weights = {position for position in free if is_weight(nodes[position].op)}
    for device, refused in zip(accelerators, rejected):
        wanted = {position for position in free if nodes[position].op not in refused}
        # On most devices, weights go along only if everything does.
        if len(wanted) < len(nodes):
            wanted -= set() if device.table.always_takes_weights else weights
            groups = _groups(nodes, plan, wanted)
            offered = [_joined(group) for group in groups if group[0][0] in wanted]
            offered.sort(key=len, reverse=True)
            wanted = set(_joined(offered[: device.max_partitions]))
        free -= wanted
        groups, plan = _groups(nodes, plan, wanted), []
        for group in groups:
            if group[0][0] in wanted:
                plan.append(_joined(group))
                partitions.append((device.name, [nodes[position].op for position in plan[-1]]))
            else:
                plan += group
    return partitions


def _groups(nodes: Sequence[Node], plan: Sequence[_Step], wanted: set[int]) -> list[list[_Step]]:
    """The runtime's alternating groups: the first step sets the first group's kind, and each
    step joins the earliest group of its own kind that is not before any of its inputs'."""
    groups: list[list[_Step]] = []
    group_of: dict[int, int] = {}
    for step in plan:
        index = max((group_of.get(each, 0) for at in step for each in nodes[at].after), default=0)
        is_odd = (step[0] in wanted) != (plan[0][0] in wanted)
        index += index % 2 != is_odd
        if index == len(groups):
            groups.append([])
        groups[index].append(step)
        group_of.update(dict.fromkeys(step, index))
    return groups


def _joined(steps: Sequence[_Step]) -> _Step:
    return [position for step in steps for position in step]
