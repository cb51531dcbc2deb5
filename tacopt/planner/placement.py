"""Choosing each op's device and lowering together, and applying the lowerings chosen."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from tacopt.analysis.connectivity import connected
from tacopt.analysis.tensors import is_fixed, is_weight
from tacopt.cutoff import Cutoff
from tacopt.dialects import func, is_absent, is_compute, is_ordered, spec_of, tac
from tacopt.errors import TacoptError
from tacopt.ir import Block, Operation, Value, op_error
from tacopt.planner.delegation import common_objection
from tacopt.planner.estimate import op_cost, transfer_cost
from tacopt.planner.goal import Goal
from tacopt.planner.marks import Kept, Pin
from tacopt.planner.pins import is_held_on_cpu, pinned_device, why_held, why_kept
from tacopt.planner.recipes import Recipe, RecipeSearch, suits
from tacopt.rewrites.driver import apply_lowerings
from tacopt.rewrites.lowerings.cleanup import CLEANUP
from tacopt.solver.assignment import assign
from tacopt.solver.problem import HOST, UNKNOWN_GAP, Accelerator, Choice, Problem, Transfer
from tacopt.targets import Device

#: Work is the CPU's cost, counted in whole multiples of the inverse of this.
_WORK_RESOLUTION = 100


@dataclass
class Placement:
    #: For each op that does work. Weights, which every device has for free, are left out.
    devices: dict[Operation, str] = field(default_factory=dict)
    lowerings: dict[str, None] = field(default_factory=dict)
    #: If the time ran out, the largest proven gap of any subgraph.
    gap: float | None = None


def time_ran_out(gap: float) -> str:
    if gap >= UNKNOWN_GAP:
        return "time ran out; with a longer --time-limit, a better plan may be found"
    return f"time ran out; the plan is within {gap:.1%} of the best"


def place(module: Operation, goal: Goal, *, lower: bool = True) -> Placement:
    """Place every subgraph of `module`. Unless `lower` is false, this rewrites it."""
    placement = Placement()
    searches = {device: RecipeSearch(device, goal.cutoff) for device in goal.accelerators if lower}
    for function in func.functions(module):
        lowered: list[str] = []
        for block in [block for op in function.walk() for block in op.blocks()]:
            lowered += _BlockProblem(block, goal, searches).place(placement)
        if lowered:
            placement.lowerings |= dict.fromkeys(lowered)
            _clean_up(function, placement)
    if goal.cutoff.has_cut:
        placement.gap = UNKNOWN_GAP
    return placement


def open_chains(module: Operation, device: Device, cutoff: Cutoff) -> list[str]:
    """Apply the device's open-ended recipes, and return the names of the lowerings."""
    search, applied = RecipeSearch(device, cutoff), []
    for function in func.functions(module):
        ops = (op for op in function.body if _is_node(op) and not is_held_on_cpu(op))
        for recipe in search.find_open_ended([op for op in ops if not suits(device, op)]):
            recipe.apply()
            applied += recipe.lowerings
    return applied


def _clean_up(function: Operation, placement: Placement) -> None:
    """Cancel the reshapes and casts that neighbouring recipes have left facing each other."""
    for op in function.walk():
        if op in placement.devices:
            op.add_note(tac.Placed(placement.devices.pop(op)))

    def on_one_accelerator(op: Operation, _: object) -> bool:
        sources = (value.op for value in op.operands if value.op and not is_fixed(value))
        placed = op.note(tac.Placed)
        alike = all(each.note(tac.Placed) == placed or each.name != op.name for each in sources)
        return alike and placed is not None and placed.device != tac.CPU

    apply_lowerings(function, CLEANUP, on_one_accelerator)
    for op in filter(_is_node, function.walk()):
        if placed := op.note(tac.Placed):
            placement.devices[op] = placed.device
            op.drop_note(tac.Placed)


def _is_node(op: Operation) -> bool:
    return not (spec_of(op).constant or spec_of(op).terminator or is_weight(op))


class _BlockProblem:
    """One block, as a problem for the solver."""

    def __init__(self, block: Block, goal: Goal, searches: dict[Device, RecipeSearch]) -> None:
        self._goal = goal
        self._nodes = {op: node for node, op in enumerate(filter(_is_node, block))}
        free = [op for op in self._nodes if is_compute(op) and not is_held_on_cpu(op)]
        self._native = {each: {op for op in free if suits(each, op)} for each in goal.accelerators}
        self._recipes: dict[Device, dict[Operation, Recipe]] = {each: {} for each in goal.devices}
        for device, search in searches.items():
            recipes, native = self._recipes[device], self._native[device]
            wrong = [op for op in free if op not in native and device.hazard(op)]
            recipes |= {op: each for each in search.find_weight_forms(free) for op in each.ops}
            wrong, left = ([op for op in ops if op not in recipes] for ops in (wrong, free))
            recipes |= {op: each for each in search.find_repairs(wrong, left) for op in each.ops}
            left = [op for op in free if op not in recipes]
            recipes |= {op: each for each in search.find_fusions(left) for op in each.ops}
            refused = [op for op in free if op not in native and op not in recipes]
            recipes |= {op: each for each in search.find(refused) for op in each.ops}
        self._groups = list(connected(self._nodes, self._lowered_with))

    def _lowered_with(self, op: Operation) -> Iterator[Operation]:
        for recipes in self._recipes.values():
            if recipe := recipes.get(op):
                # Through its first op, so that a large recipe is not listed once for each of them.
                yield from recipe.ops if op is recipe.ops[0] else recipe.ops[:1]

    def _recipes_for(self, group: list[Operation], device: Device) -> list[Recipe]:
        return list(dict.fromkeys(filter(None, map(self._recipes[device].get, group))))

    def _cost_on(self, group: list[Operation], device: Device) -> float | None:
        if any(pinned_device(op) not in (None, device.name) for op in group):
            return None
        ops = [op for op in group if op not in self._recipes[device]]
        if device.name != tac.CPU and not self._native[device].issuperset(ops):
            return None
        ops += (op for recipe in self._recipes_for(group, device) for op in recipe.work)
        return math.fsum(op_cost(op, device) for op in ops)

    def _choice(self, group: list[Operation]) -> Choice:
        found = enumerate(self._cost_on(group, device) for device in self._goal.devices)
        costs = {number: cost for number, cost in found if cost is not None}
        if not costs:
            op, pin = next(
                (op, pin) for op in group if (pin := op.note(Pin)) and pin.device != tac.CPU
            )
            device = self._goal.target.device(pin.device)
            why = device.rejection(op) or device.hazard(op)
            reason = (
                why.reason if why else "it is lowered together with an op that is held elsewhere"
            )
            raise op_error(op, f"cannot be pinned by '{pin.text}': {reason}")
        work = max(round(costs.get(HOST, 0) * _WORK_RESOLUTION), len(group))
        return Choice([self._nodes[op] for op in group], costs, work)

    def _problem(self) -> Problem:
        edges: dict[tuple[int, int], None] = {}
        users: dict[Value, dict[int | None, None]] = {}
        last_effect = None
        for op, node in self._nodes.items():
            for value in op.inputs():
                if not is_fixed(value) and not is_absent(value):
                    users.setdefault(value, {})[node] = None
                if value.op in self._nodes and (source := self._nodes[value.op]) < node:
                    edges[source, node] = None
            if is_ordered(op):
                if last_effect is not None:
                    edges[last_effect, node] = None
                last_effect = node
            for result in op.results:
                if any(
                    spec_of(user).terminator and user.parent is op.parent for user, _ in result.uses
                ):
                    users.setdefault(result, {})[None] = None
        transfers = [
            Transfer(
                self._nodes.get(v.op) if v.op else None,
                list(nodes),
                transfer_cost(v, self._goal.target),
            )
            for v, nodes in users.items()
        ]
        accelerators = [
            Accelerator(each.max_partitions if self._goal.limited else None, each.table.launch)
            for each in self._goal.accelerators
        ]
        return Problem(list(map(self._choice, self._groups)), list(edges), transfers, accelerators)

    def place(self, placement: Placement) -> list[str]:
        """Solve, record the result in `placement`, and return the lowerings that were applied."""
        coverage = self._goal.objective == "coverage"
        found = assign(self._problem(), coverage=coverage, time_limit=self._goal.seconds_left)
        if found is None:
            raise TacoptError("no plan was found that meets the pins within the partition limits")
        if not found.optimal:
            placement.gap = max(placement.gap or 0, found.gap)
        applied: list[str] = []
        for group, number in zip(self._groups, found.devices):
            device = self._goal.devices[number]
            recipes = self._recipes_for(group, device) or self._unavoidable(group, number)
            replaced = {op for recipe in recipes for op in recipe.ops}
            ops = [op for op in group if op not in replaced]
            for recipe in recipes:
                ops += recipe.apply()
                applied += recipe.lowerings
            placement.devices |= dict.fromkeys(ops, device.name)
        return applied

    def _unavoidable(self, group: list[Operation], placed_on: int) -> list[Recipe]:
        """The recipes for ops that would make the runtime refuse the model, wherever they ran."""
        for device in self._goal.accelerators if placed_on == HOST and self._goal.limited else ():
            recipes = self._recipes_for(group, device)
            if recipes and any((why := device.rejection(op)) and why.fatal for op in group):
                return recipes
        return []


def explain(op: Operation, device: str, goal: Goal, is_refused: bool = False) -> str:
    """Why `op` is on `device`."""
    if device == tac.CPU and (kept := op.note(Kept)):
        return why_kept(kept)
    if op.note(Pin) or tac.SKIP in op.attributes:
        return why_held(op)
    if device != tac.CPU:
        return f"{device} accepts it"
    if not goal.accelerators:
        return "no accelerator was chosen"
    found = {each.name: each.rejection(op) or each.hazard(op) for each in goal.accelerators}
    if why := common_objection(found):
        return why.reason
    if is_refused:
        return "the runtime refuses the whole model"
    if goal.objective == "latency":
        return "moving it is not estimated to pay"
    return "it is cut off from the accelerator's partition by ops that are not accepted"
