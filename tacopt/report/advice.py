"""The hints and warnings of a plan."""

from collections.abc import Iterator, Mapping

from tacopt.analysis.naming import first_tensor, op_label
from tacopt.backends.catalog import only_compiles
from tacopt.dialects import tac
from tacopt.ir import Operation
from tacopt.planner.pins import pinned_device
from tacopt.planner.search import Version
from tacopt.report.summary import SPLIT_HINT


def hints(after: Version, *, may_split: bool, changed: bool) -> Iterator[str]:
    if may_split and not after.is_done and _has_stranded_work(after):
        yield SPLIT_HINT
    for device in _given_quantized_work(after) if changed else ():
        yield (
            f"the {device} may compute quantized ops in float, and so differ from the CPU; "
            f"`tacopt verify --on {device}` measures by how much"
        )


def _given_quantized_work(version: Version) -> list[str]:
    """The accelerators that get quantized ops, and that have a backend to ask."""
    ops = version.outcome.devices.items()
    given = {device for op, device in ops if tac.inference_type(op) != tac.FLOAT}
    runnable = (
        each for each in version.goal.accelerators if each.backend and not only_compiles(each)
    )
    return [each.name for each in runnable if each.name in given]


def _has_stranded_work(version: Version) -> bool:
    outcome, costs = version.outcome, version.estimate.ops
    if any(op.name == "tfl.custom" and why.fatal for op, why in outcome.rejections.items()):
        return False
    on_cpu = (op for op, device in outcome.devices.items() if device == tac.CPU)
    stranded = sum(costs[op] for op in on_cpu if op not in outcome.rejections)
    return stranded > 0.1 * version.estimate.total


def _is_tied(op: Operation) -> bool:
    return pinned_device(op) not in (None, tac.CPU)


def warnings(after: Version, planned: Mapping[Operation, str]) -> Iterator[tuple[str, str]]:
    """Codes with texts. `planned` has the ops that the stock runtime would put elsewhere."""
    hazards: dict[tuple[str, str, str], list[Operation]] = {}
    for op, hazard in after.hazards.items():
        hazards.setdefault((op_label(op), hazard.reason, hazard.advice), []).append(op)
    for (label, reason, advice), ops in hazards.items():
        where = f"{len(ops)} x {label}, first at '{first_tensor(ops[0])}'"
        cause = "a pin ties it to the device" if _is_tied(ops[0]) else "no form keeps it on the CPU"
        remedies = filter(None, [advice, "keep it on the CPU with `tacopt split`"])
        text = (
            f"would be computed wrongly ({where}): {reason}; no rewrite repairs it and {cause}, so "
            f"the model cannot be converted; {', or '.join(remedies)}"
        )
        yield "wrong-op", text
    if planned:
        text = (
            f"the stock runtime ignores placements, and will run {len(planned)} of the ops "
            "elsewhere than planned; `tacopt split` makes a plan binding"
        )
        yield "placement-not-binding", text
