"""Choosing the ops that `--allow retype` computes in another type."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from tacopt.ir import Operation, Value
from tacopt.planner.goal import Goal
from tacopt.planner.pins import is_held_on_cpu
from tacopt.planner.search import Version, improve
from tacopt.rewrites.retyping import RETYPINGS, Retyping


def best_retyped(start: Version) -> Version:
    """`start` with the fewest retypings that let the most be delegated, and not yet planned."""
    useful = [kind() for kind in RETYPINGS if _retyped(start, [kind()]) is not start]
    if not useful:
        return start
    best = _retyped(start, useful)
    if not (planned := improve(best)).improves_on(improve(start)):
        return start
    for each in useful[:]:
        others = [other for other in useful if other is not each]
        if others and start.goal.cutoff.allows():
            fewer = _retyped(start, others)
            if not planned.improves_on(improve(fewer)):
                best, useful = fewer, others
    return best


def _retyped(version: Version, retypings: Sequence[Retyping]) -> Version:
    for each in retypings:
        if ops := _chosen(version.module, each, version.goal):
            module, _ = _on_copy(version.module, each, ops)
            version = replace(version, module=module, lowerings=(*version.lowerings, each.name))
    return version


def _chosen(module: Operation, retyping: Retyping, goal: Goal) -> set[Operation]:
    """The ops against which the accelerators have an objection that retyping removes."""
    suited = (op for op in module.walk() if retyping.suits(op) and not is_held_on_cpu(op))
    if not (refused := {op: rules for op in suited if (rules := _objections(op, goal))}):
        return set()
    chosen: set[Operation] = set()
    for op, built in _on_copy(module, retyping, refused)[1].items():
        remains = any(_objections(new, goal) == refused[op] for new in built if new.name == op.name)
        if not remains and op not in chosen:
            chosen.update(retyping.group(op))
    return {op for op in chosen if not is_held_on_cpu(op)}


def _objections(op: Operation, goal: Goal) -> list[str]:
    """The rule of each accelerator that keeps `op` off it; none if any of them takes it."""
    found = [device.rejection(op) or device.hazard(op) for device in goal.accelerators]
    return [why.rule for why in found if why] if all(found) else []


def _on_copy(
    module: Operation, retyping: Retyping, ops: Collection[Operation]
) -> tuple[Operation, dict[Operation, list[Operation]]]:
    """A retyped copy, and what was built in it for each of `ops`."""
    values: dict[Value, Value] = {}
    copy = module.clone(values)
    sources = {twin: op for op in ops if (twin := values[op.results[0]].op)}
    built = retyping.apply(copy, sources)
    return copy, {sources[twin]: [op for op in new if op.parent] for twin, new in built.items()}
