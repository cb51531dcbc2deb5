"""Finding out how ops that a device refuses could be lowered for it, without changing them.

Ops are copied into a scratch function and lowered there. If the device then takes everything, the
scratch function is a recipe, which the planner may or may not apply.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from tacopt.analysis.bounds import StandsFor
from tacopt.analysis.connectivity import connected, neighbours
from tacopt.analysis.declining import Declined
from tacopt.analysis.hybrids import widens_integers
from tacopt.analysis.tensors import is_fixed, is_weight
from tacopt.cutoff import Cutoff
from tacopt.dialects import func, is_compute, tac
from tacopt.ir import ComplexType, Operation
from tacopt.ir.operations import Inherited
from tacopt.planner.marks import Lowered, NeedsFloat
from tacopt.planner.repair_sites import Site, find_sites, tried_on, with_siblings
from tacopt.rewrites.driver import apply_lowering, apply_lowerings, index_by_root
from tacopt.rewrites.extraction import Extraction
from tacopt.rewrites.indices import is_index_check
from tacopt.rewrites.lowering import Exactness, Lowering
from tacopt.rewrites.lowerings.cleanup import CLEANUP
from tacopt.rewrites.lowerings.folds import fold_arithmetic, fold_movement
from tacopt.rewrites.merging import merge_equal_ops
from tacopt.targets import Device

#: How often a group of ops that fails is tried again without those that spoiled it.
_MOST_RETRIES = 8
#: A lowering for more kinds of op than this is about something else, such as a type, and that it
#: declines tells a user nothing.
_MOST_ROOTS_WORTH_TELLING = 3
#: Of the time left. The rest is for solving, and for applying and judging what was found.
_SEARCHING_SHARE = 1 / 2
#: So many refused ops of one kind are tried for a report that has no time for them all.
_ANSWERING_FOR_A_KIND = 8

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class _Origin(Inherited):
    op: Operation


def suits(device: Device, op: Operation) -> bool:
    """Whether `device` takes `op`, and computes it correctly."""
    return device.accepts(op) and not device.hazard(op)


def _needs_repair(device: Device, op: Operation) -> bool:
    """Whether `op` is out of range, and another form of it would only hide that.

    A rule sees the fault in the ops that replace a refused op, but a `Fault` does not pass to them.
    """
    return device.is_out_of_range(op) and bool(op.note(tac.Fault) or device.accepts(op))


class Recipe:
    """A copy of `ops`, to be lowered and then perhaps put in their place."""

    def __init__(self, ops: Sequence[Operation]) -> None:
        self.ops = ops
        self.lowerings: list[str] = []
        part = Extraction(ops, is_fixed)
        self._body, self._outputs = part.body, part.outputs
        self._function = part.as_function("", part.outputs)
        self._copies = part.copies
        for op, copy in part.copies.items():
            copy.add_note(_Origin(op))
        for value, argument in zip(part.inputs, self._body.arguments):
            argument.notes = value.notes
            argument.add_note(StandsFor(value))
        # A place, and not a value, because another recipe may replace the value first.
        readers = {value: (op, at) for op in ops for at, value in enumerate(op.operands)}
        self._inputs = [readers[value] for value in part.inputs]
        self._fixed = {
            copy: value
            for value, copy in part.values.items()
            if value.op and copy.op and value.op not in part.copies
        }

    @property
    def work(self) -> list[Operation]:
        """The ops that would run."""
        return [op for op in self._body if is_compute(op) and not is_weight(op)]

    def begin_with(self, lowering: Lowering) -> None:
        """Lower the last op in this way. Raises `Declined`."""
        apply_lowering(lowering, self.work[-1])
        self.lowerings.append(lowering.name)

    def reform(self, op: Operation, forms: Sequence[Lowering]) -> bool:
        """Replace `op` in the first of `forms` that applies. False if none does."""
        for form in (each for each in forms if op.name in each.roots and _may_take(op, each)):
            with suppress(Declined):
                apply_lowering(form, self._copies[op])
                self.lowerings.append(form.name)
                return True
        return False

    def repair(self, repair: Lowering, roots: Collection[Operation]) -> None:
        """Replace each of `roots`, sharing what their replacements can. Raises `Declined`."""
        for op in self.ops:
            if op in roots:
                apply_lowering(repair, self._copies[op])
        self.lowerings.append(repair.name)
        apply_lowerings(self._function, [fold_arithmetic, fold_movement])
        merge_equal_ops(self._body)

    def finish(self, device: Device, lowerings: Sequence[Lowering]) -> set[Operation]:
        """Lower what the device refuses, and return the ops to blame for what it still does."""
        # A lowering can give ops that are out of range by a rule, as the refused op itself was.
        repairs = [each for each in device.repairs if not each.fuses and _serves(each, device)]
        fusions = [each for each in device.lowerings if each.fuses and _serves(each, device)]

        @lru_cache(1)  # The driver asks about one op for each lowering in turn.
        def remedies(op: Operation) -> Sequence[Lowering]:
            if suits(device, op):
                return [each for each in fusions if _takes_in_unsuited(each, op, device)]
            if not _needs_repair(device, op):
                return [*_by_rule(device, op), *lowerings]
            return () if op.note(tac.Fault) else repairs

        self.lowerings += apply_lowerings(
            self._function,
            [*CLEANUP, *device.rule_lowerings, *lowerings, *repairs, *fusions],
            lambda op, lowering: lowering in CLEANUP or lowering in remedies(op),
        )
        return {self._origin(op) for op in self.work if not suits(device, op)} | self.lost_outputs()

    def share_adapters(self) -> None:
        """Let one reshape of each input serve the others, which then need not be the CPU's."""
        for argument in self._body.arguments:
            reshapes = (op for op in self._body if op.name == "tfl.reshape")
            readers = [op for op in reshapes if op.operands[0] is argument]
            if all(op.result.type.element is argument.type.element for op in readers):
                for op in readers[1:]:
                    op.set_operand(0, readers[0].result)

    def lost_outputs(self) -> set[Operation]:
        """The ops that vanish, though they keep an output apart from an input or another output.

        The writer would put a reshape in their place, which no plan has counted.
        """
        lost = set()
        for old, new in zip(self._outputs, self._body.terminator.operands):
            if old.op and new.op is None and func.is_returned(old):
                op, position = self._inputs[new.index]
                if op.operands[position].op is None or func.is_returned(op.operands[position]):
                    lost.add(old.op)
        return lost

    def _origin(self, op: Operation) -> Operation:
        origin = op.note(_Origin)
        return origin.op if origin else self.ops[0]

    def apply(self) -> list[Operation]:
        """Put each new op where the op that it came from stands, and return them."""
        work = self.work
        for argument, (op, position) in zip(self._body.arguments, self._inputs):
            argument.replace_uses_with(op.operands[position])
        for copy, original in self._fixed.items():
            copy.replace_uses_with(original)
        *body, end = self._body
        for op in body:
            anchor = self._origin(op) if op.operands else self.ops[0]
            anchor.insert_before(op).drop_note(_Origin)
        for op in work:
            earlier = op.note(Lowered) or Lowered(())
            op.add_note(Lowered(tuple(dict.fromkeys([*earlier.names, *self.lowerings]))))
        for position, output in enumerate(self._outputs):
            output.replace_uses_with(end.operands[position])
        for op in (end, *reversed(self.ops)):
            op.erase()
        return work


class RecipeSearch:
    """Recipes for one device, with the lowerings that are exact up to rounding.

    A search that meets `cutoff` gives the recipes for the first ops. Repairs are never cut short.
    """

    def __init__(self, device: Device, cutoff: Cutoff | None = None) -> None:
        self._device, self._cutoff = device, cutoff or Cutoff()
        exact = [each for each in device.lowerings if _serves(each, device)]
        self._lowerings = [each for each in exact if not each.fuses]
        self._fusions = index_by_root(each for each in exact if each.fuses)
        self._repairs = [each for each in device.repairs if _serves(each, device)]
        self._by_root = index_by_root([*self._lowerings, *CLEANUP])

    def find_fusions(self, ops: Sequence[Operation]) -> list[Recipe]:
        """Recipes that fuse some of `ops` into what the device takes, or takes at less cost."""
        free, recipes = {op: at for at, op in enumerate(ops)}, []
        for op in self._in_time(op for op in reversed(ops) if op.name in self._fusions):
            for fusion in self._fusions[op.name] if op in free else ():
                members = sorted(_fusable(op, fusion, free), key=free.__getitem__)
                if recipe := self._fused(members, fusion):
                    recipes.append(recipe)
                    for member in members:
                        del free[member]
                    break
        return recipes

    def find_weight_forms(self, ops: Sequence[Operation]) -> list[Recipe]:
        """Recipes for each DEQUANTIZE of integer weights among `ops`, with all of its readers."""
        free, recipes = {op: at for at, op in enumerate(ops)}, []
        for op in self._in_time(filter(widens_integers, ops)) if self._device.weight_forms else ():
            members = {op, *op.result.users}
            if not members <= free.keys() or all(suits(self._device, it) for it in members):
                continue
            if recipe := self._reformed(sorted(members, key=free.__getitem__)):
                recipes.append(recipe)
                for member in members:
                    del free[member]
        return recipes

    def _reformed(self, ops: Sequence[Operation]) -> Recipe | None:
        if any(op.note(tac.Fault) and self._device.is_out_of_range(op) for op in ops[1:]):
            return None  # The fault would not pass to the new form, which does not mend it.
        forms = [each for each in self._device.weight_forms if _is_in_range(each, self._device)]
        for first in range(len(forms)):
            recipe = Recipe(ops)
            if not all(recipe.reform(op, forms[first:]) for op in ops[1:]):
                break
            if not recipe.finish(self._device, self._lowerings):
                return recipe
        return None

    def find_repairs(self, wrong: Sequence[Operation], free: Sequence[Operation]) -> list[Recipe]:
        """Recipes from the device's repairs, each of which takes in one of `wrong` or more.

        An op that is wrong by a rule for every precision is left to the lowerings.
        """
        wrong = [op for op in wrong if op.note(tac.Fault) or self._device.is_out_of_range(op)]
        sites = find_sites(self._repairs, wrong, free) if wrong else []
        recipes = []
        while first := next((site for site in sites if not site.ops.isdisjoint(wrong)), None):
            group, ops = with_siblings(first, sites)
            if recipe := self._repaired([op for op in free if op in ops], group):
                recipes.append(recipe)
                sites = [site for site in sites if site.ops.isdisjoint(ops)]
            else:
                sites = [site for site in sites if site not in group]
        return recipes

    def _repaired(self, ops: Sequence[Operation], sites: Sequence[Site]) -> Recipe | None:
        recipe = Recipe(ops)
        try:
            recipe.repair(sites[0].repair, {site.root for site in sites})
        except Declined:
            return None
        return None if recipe.finish(self._device, self._lowerings) else recipe

    def _fused(self, ops: Sequence[Operation], fusion: Lowering) -> Recipe | None:
        if any(fusion.name in tried_on(op) for op in ops):
            return None
        recipe, device = Recipe(ops), self._device
        try:
            recipe.begin_with(fusion)
        except Declined:
            return None
        if recipe.finish(device, self._lowerings):
            return None
        is_cheaper = sum(map(device.cost, recipe.work)) < sum(map(device.cost, ops))
        return recipe if is_cheaper or not all(suits(device, op) for op in ops) else None

    def find(self, refused: Sequence[Operation]) -> list[Recipe]:
        """Recipes for as many as possible of `refused`, which are in order. None overlap."""
        alone = {op: self._cheapest(op) for op in self._in_time(self._lowerable(refused))}
        recipes = [recipe for recipe in alone.values() if recipe]
        # A tensor that the device cannot hold only goes away if the ops on both sides are lowered.
        groups = list(connected([op for op in alone if not alone[op]], neighbours))
        for _ in range(_MOST_RETRIES):
            tried, groups = groups, []
            for ops in self._in_time(ops for ops in tried if len(ops) > 1):
                recipe = Recipe(ops)
                if blamed := recipe.finish(self._device, self._lowerings):
                    groups += connected([op for op in ops if op not in blamed], neighbours)
                else:
                    recipes.append(recipe)
        return recipes

    def find_open_ended(self, refused: Sequence[Operation]) -> list[Recipe]:
        """Recipes that leave only a reshape or a cast for the CPU, where a chain begins or ends.

        They serve where a tensor that the device cannot hold has to stay, as a model's input does.
        """
        recipes = []
        for recipe in map(Recipe, self._in_time(connected(self._lowerable(refused), neighbours))):
            recipe.finish(self._device, self._lowerings)
            recipe.share_adapters()
            left = [op for op in recipe.work if not suits(self._device, op)]
            is_open = 0 < len(left) < len(recipe.work) and all(map(_is_adapter, left))
            if is_open and not recipe.lost_outputs():
                recipes.append(recipe)
        return recipes

    def curable(self, refused: Sequence[Operation]) -> set[Operation]:
        """Those of `refused` that have a recipe. In a hurry, a few ops answer for their kind."""
        if not self._cutoff.is_past:
            hasty = RecipeSearch(self._device, cutoff := Cutoff(self._cutoff.moment))
            recipes = hasty.find(refused)
            if not cutoff.has_cut:
                return {op for recipe in recipes for op in recipe.ops}
        kinds: dict[object, list[Operation]] = {}
        for op in refused:
            kinds.setdefault((op.name, self._device.rejection(op)), []).append(op)
        tried = {op for ops in kinds.values() for op in ops[:_ANSWERING_FOR_A_KIND]}
        found = RecipeSearch(self._device).curable([op for op in refused if op in tried])
        cured = (ops for ops in kinds.values() if ops[0] in found)
        return found.union(*(ops[_ANSWERING_FOR_A_KIND:] for ops in cured))

    def _in_time(self, items: Iterable[_Item]) -> Iterator[_Item]:
        return self._cutoff.in_time(items, _SEARCHING_SHARE)

    def _lowerable(self, ops: Sequence[Operation]) -> list[Operation]:
        ops = [op for op in ops if self._first_steps(op) or _gives_complex(op)]
        ops = [op for op in ops if not op.regions]
        return [op for op in ops if not _needs_repair(self._device, op)]

    def _first_steps(self, op: Operation) -> list[Lowering]:
        return [*_by_rule(self._device, op), *self._by_root.get(op.name, ())]

    def _cheapest(self, op: Operation) -> Recipe | None:
        found, recipe = [], Recipe([op])
        for lowering in (each for each in self._first_steps(op) if each.name not in tried_on(op)):
            try:
                recipe.begin_with(lowering)
            except Declined:
                continue
            if not recipe.finish(self._device, self._lowerings):
                found.append(recipe)
            recipe = Recipe([op])
        return min(found, key=self._expense, default=None)

    def _expense(self, recipe: Recipe) -> tuple[float, float]:
        """Reshapes only break ties, since most will merge with their neighbours."""
        costs = {op: self._device.cost(op) for op in recipe.work}
        return sum(c for op, c in costs.items() if op.name != "tfl.reshape"), sum(costs.values())

    def obstacles(self, op: Operation) -> list[str]:
        """Why each of the device's lowerings for `op` does not help."""
        reasons = []
        listed = (each for each in self._lowerings if op.name in each.roots)
        for lowering in (*_by_rule(self._device, op), *listed):
            recipe = Recipe([op])
            try:
                recipe.begin_with(lowering)
            except Declined as reason:
                # Custom ops share one name, and most lowerings of that are for some other op.
                if len(lowering.roots) <= _MOST_ROOTS_WORTH_TELLING and op.name != "tfl.custom":
                    reasons.append(f"{lowering.name} declined: {reason}")
                continue
            recipe.finish(self._device, self._lowerings)
            for left in [each for each in recipe.work if not suits(self._device, each)][:1]:
                why = self._device.rejection(left) or self._device.hazard(left)
                reasons.append(f"{lowering.name} would leave a {left.name}: {why and why.reason}")
        return reasons


def _by_rule(device: Device, op: Operation) -> list[Lowering]:
    named = device.lowerings_by_rule(op)
    return [each for each in named if op.name in each.roots and _serves(each, device)]


def _serves(lowering: Lowering, device: Device) -> bool:
    return _is_in_range(lowering, device) and lowering.exactness <= Exactness.ROUNDING


def _is_in_range(lowering: Lowering, device: Device) -> bool:
    return device.precision == "float32" or not lowering.needs_float32


def _may_take(op: Operation, form: Lowering) -> bool:
    loosest = Exactness.ROUNDING if op.note(NeedsFloat) else Exactness.QUANTIZING
    return form.exactness <= loosest and form.name not in tried_on(op)


def _fusable(root: Operation, fusion: Lowering, free: Collection[Operation]) -> list[Operation]:
    """`root`, and the producers that `fusion` names, if no other op reads their results."""
    members = [root]
    for member in members:
        for source in (value.op for value in member.operands):
            if source and source in free and source not in members and source.name in fusion.fuses:
                users = (user for result in source.results for user in result.users)
                members += [source] if all(user in members for user in users) else []
    return members


def _takes_in_unsuited(fusion: Lowering, root: Operation, device: Device) -> bool:
    members = [root] if root.name in fusion.roots else []
    for member in members:
        sources = {value.defined_by(*fusion.fuses) for value in member.operands}
        members += (source for source in sources if source and source not in members)
    return not all(suits(device, member) for member in members)


def _gives_complex(op: Operation) -> bool:
    """Such an op needs no lowering of its own: it goes away with those of its readers."""
    return any(isinstance(type.element, ComplexType) for type in op.result_types)


def _is_adapter(op: Operation) -> bool:
    if is_index_check(op):
        return op.operands[1].op is None
    if op.name not in ("tfl.reshape", "tfl.cast"):
        return False
    return op.operands[0].op is None or func.is_returned(op.result)
