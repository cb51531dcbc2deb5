"""Applying lowerings to the ops whose replacement the target's costs favour."""

from collections.abc import Sequence

from tacopt.analysis.declining import Declined, require
from tacopt.analysis.tensors import is_weight
from tacopt.dialects import func, is_compute
from tacopt.ir import Operation, Value
from tacopt.planner.estimate import op_cost
from tacopt.planner.goal import Goal
from tacopt.planner.pins import is_held_on_cpu
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.driver import apply_lowerings
from tacopt.rewrites.lowering import Lowering


def lower_where_cheaper(
    module: Operation, lowerings: Sequence[Lowering], goal: Goal, spared: int = 0
) -> list[str]:
    """Returns a lowering's name for each op that was replaced. The first `spared` are not."""
    applied, passed = list[str](), set[Operation]()

    def priced(lowering: Lowering) -> Lowering:
        def build(op: Operation, builder: Builder) -> Value | Sequence[Value]:
            require(op not in passed and not is_held_on_cpu(op), "it is to stay")
            values = lowering.build(op, builder)
            price = sum(_price(new, goal) for new in builder.built)
            require(price < _price(op, goal), "its replacement costs no less")
            if len(passed) < spared:
                passed.add(op)
                raise Declined("it is to stay")
            applied.append(lowering.name)
            return values

        return lowering._replace(build=build)

    for function in func.functions(module):
        apply_lowerings(function, list(map(priced, lowerings)))
    return applied


def _price(op: Operation, goal: Goal) -> float:
    """An op that no accelerator takes also cuts a partition in two."""
    if not is_compute(op) or is_weight(op):
        return 0
    for device in goal.accelerators:
        if device.accepts(op):
            return op_cost(op, device)
    cut = max((device.table.launch for device in goal.accelerators), default=0)
    return op_cost(op, goal.target.cpu) + cut
