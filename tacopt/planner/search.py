"""Searching for a rewritten model of which the stock runtime delegates more.

The runtime ignores placements and makes partitions by its own rule. So each plan is tried on a
copy, and judged by what that rule does with the copy. Ops that must stay on the CPU count as
refused throughout, and get the forms that make them so at the end.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Self, TypeVar

from tacopt.backends.catalog import safeguard
from tacopt.dialects import dense_of, tac
from tacopt.ir import Operation
from tacopt.planner.borders import copy_exits, fence_fallback, lost_exits
from tacopt.planner.delegation import Delegation, simulate
from tacopt.planner.estimate import Estimate, estimate
from tacopt.planner.goal import Goal
from tacopt.planner.keeping import Keeper, Prospect, escapees, hazards_of, name_held_ops
from tacopt.planner.leading import lead_with_refused_op
from tacopt.planner.marks import Kept, Lowered, Pin
from tacopt.planner.pins import is_held_on_cpu, pinned_device
from tacopt.planner.placement import open_chains, place
from tacopt.planner.recipes import RecipeSearch
from tacopt.planner.size_guards import UnguardableError, guard_input_sizes
from tacopt.rewrites.simplify import simplify
from tacopt.solver.problem import UNKNOWN_GAP
from tacopt.targets import Rejection

#: One round can open the way for another. Real models settle in two.
_MOST_ROUNDS = 8
#: With more ops than this in the way of a second back end, a plan for it is not worth the time.
_MOST_UNPORTABLE = 16
#: A second back end leaves fences to the CPU, where they may add this share of the whole estimate.
_FENCE_ALLOWANCE = 0.01

_Version = TypeVar("_Version", bound="Version")


@dataclass(frozen=True)
class Version:
    """A model, how it was come by, and what the stock runtime would make of it."""

    module: Operation
    goal: Goal
    lowerings: tuple[str, ...] = ()
    #: How far from the best its plan may be, if the time ran out.
    gap: float | None = None
    #: Why a better version that was found could not be used.
    obstacle: str = ""

    @cached_property
    def outcome(self) -> Delegation:
        return simulate(self.module, self.goal.accelerators)

    @cached_property
    def estimate(self) -> Estimate:
        return estimate(self.outcome.devices, self.outcome.partitions, self.goal.target)

    @cached_property
    def hazards(self) -> dict[Operation, Rejection]:
        """The delegated ops that their device is known to compute wrongly."""
        placed, devices = self.outcome.offered, self.goal.accelerators
        exits = {value.op: why for value, why in lost_exits(placed, devices) if value.op}
        elsewhere = self.fallen_back.hazards if self.fallen_back else {}
        return elsewhere | exits | hazards_of(placed, devices)

    @cached_property
    def fallen_back(self) -> "Version | None":
        """The same model where the devices use their second back ends, if they have any."""
        devices = [each.fallback for each in self.goal.accelerators]
        if devices == list(self.goal.accelerators):
            return None
        goal = replace(self.goal, accelerators=devices)
        return Version(self.module, goal, self.lowerings, self.gap, self.obstacle)

    @property
    def runs_everywhere(self) -> bool:
        return (self.fallen_back or self).outcome.status != "refused"

    @cached_property
    def misplaced(self) -> set[Operation]:
        """The hazards, and the ops that are delegated though they are held on the CPU."""
        return {*self.hazards, *escapees(self.outcome)}

    @cached_property
    def constant_bytes(self) -> int:
        """Nearly all of the file's size."""
        constants = (
            dense_of(value) for op in self.module.walk() if not op.operands for value in op.results
        )
        return sum(dense.type.byte_size or 0 for dense in set(constants) if dense)

    def is_smaller_than(self, other: "Version") -> bool:
        """By enough to matter."""
        return 1.02 * self.constant_bytes + 4096 < other.constant_bytes

    @property
    def is_done(self) -> bool:
        """Whether it is right, and no more of it could be delegated."""
        return (self.outcome.status == "full" and not self.misplaced) or not self.goal.accelerators

    @property
    def _rank(self) -> tuple[float, ...]:
        """Lower is better."""
        if self.outcome.cpu_ops is None:
            return (math.inf,)
        if self.goal.objective == "latency":
            return (self.estimate.total,)
        return self.cpu_cost, self.outcome.cpu_ops

    @property
    def cpu_cost(self) -> float:
        on_cpu = (op for op, device in self.outcome.devices.items() if device == tac.CPU)
        return math.fsum(self.estimate.ops[op] for op in on_cpu)

    def improves_on(self, other: "Version") -> bool:
        """Being right comes first. A refused model computes nothing, so it repairs nothing."""
        before, after = other.outcome.cpu_ops, self.outcome.cpu_ops
        if gain := len(other.misplaced) - len(self.misplaced):
            return gain > 0 and (after is not None or before is None)
        strands_more = before is not None and after is not None and after > before
        return not strands_more and self._rank < other._rank

    def rewritten(self, rewrite: Callable[[Operation], Sequence[str]]) -> Self | None:
        """A copy after `rewrite`, which returns the lowerings that it applied; None if none."""
        module = self.module.clone()
        if applied := rewrite(module):
            return replace(self, module=module, lowerings=(*self.lowerings, *applied))
        return None


class _Draft(Version):
    """A version that is judged as it will be, once the ops to keep on the CPU have their forms."""

    @cached_property
    def prospect(self) -> Prospect:
        return Keeper(self.goal.accelerators).foresee(self.module)

    @cached_property
    def outcome(self) -> Delegation:
        return self.prospect.outcome

    @cached_property
    def hazards(self) -> dict[Operation, Rejection]:
        return self.prospect.hazards

    @cached_property
    def unrepaired(self) -> dict[Operation, str]:
        """The ops that a device would compute wrongly unless they were kept, with its name."""
        return self.prospect.averted | {op: self.outcome.offered[op] for op in self.hazards}

    @property
    def _rank(self) -> tuple[float, ...]:
        """A repair is preferred to a form, unless it leaves more work on the CPU."""
        rank, unrepaired = super()._rank, len(self.unrepaired)
        is_first = self.goal.objective == "latency" and self.outcome.cpu_ops is not None
        return (unrepaired, *rank) if is_first else (*rank, unrepaired)

    def repaired(self) -> "_Draft":
        """A copy in which the hazards are rewritten, wherever a plan would have put them."""
        rewrite = partial(_rewrite_hazards, goal=self.goal)
        return (self.rewritten(rewrite) if self.unrepaired else None) or self

    def planned(self) -> "_Draft":
        module = self.module.clone()
        placement = place(module, self.goal)
        return _Draft(
            module if placement.lowerings else self.module,
            self.goal,
            (*self.lowerings, *placement.lowerings),
            max((gap for gap in (self.gap, placement.gap) if gap is not None), default=None),
        )


def _rewrite_hazards(module: Operation, goal: Goal) -> list[str]:
    draft, applied = _Draft(module, goal), list[str]()
    for device in goal.accelerators:
        wrong = {op for op, name in draft.unrepaired.items() if name == device.name}
        free = [op for op in draft.outcome.devices if not is_held_on_cpu(op)]
        search, ops = RecipeSearch(device), [op for op in free if op in wrong]
        repairs = search.find_repairs(ops, free)
        covered = {op for recipe in repairs for op in recipe.ops}
        for recipe in (*repairs, *search.find([op for op in ops if op not in covered])):
            recipe.apply()
            applied += recipe.lowerings
    return applied


def improve(start: Version) -> Version:
    """The best version found, which is `start` if none is better. It cannot be improved again."""
    best = (
        _portable(start, start.fallen_back) if start.fallen_back else _finished(_draft_from(start))
    )
    if start.goal.cutoff.has_cut:
        is_best = best.is_done and start.goal.objective == "coverage"
        best = replace(best, gap=None if is_best else UNKNOWN_GAP)
    if best.module is not start.module:
        name_held_ops(best.module)
        return best
    is_same = (best.gap, best.obstacle) == (start.gap, start.obstacle)
    return start if is_same else best


def _draft_from(start: Version) -> _Draft:
    return _best_draft(_Draft(start.module, start.goal, start.lowerings, start.gap))


def _finished(draft: _Draft) -> Version:
    return _with_exits(_with_forms(draft))


def _with_exits(version: Version) -> Version:
    devices = version.goal.accelerators
    may_lose = any(each.exit_rules for each in devices) and version.hazards
    return (
        version.rewritten(partial(copy_exits, accelerators=devices)) if may_lose else None
    ) or version


def _portable(start: Version, fallen_back: Version) -> Version:
    """What runs on the second back ends goes on doing so. The rest does if that costs nothing."""
    best = _with_exits(start) if start.runs_everywhere else _finished(_draft_from(start))
    if not start.runs_everywhere and not _is_nearly_portable(best):
        return best
    if not (best.misplaced or best.module is start.module or start.goal.cutoff.allows()):
        return best
    draft = _draft_from(fallen_back)
    careful = replace(_finished(draft), goal=start.goal)
    is_tied = careful.outcome.cpu_ops == best.outcome.cpu_ops and not best.improves_on(careful)
    if careful.runs_everywhere and (
        careful.improves_on(best) or (is_tied and not best.runs_everywhere)
    ):
        best = careful
    if best.is_done or not start.runs_everywhere or not start.goal.cutoff.allows():
        return best
    fenced = _fenced(Version(draft.module, start.goal, draft.lowerings, draft.gap))
    return fenced if fenced.improves_on(best) and _falls_back_as_well(fenced, start) else best


def _is_nearly_portable(version: Version) -> bool:
    """Whether a few ops keep the second back ends from running it, or from running it rightly."""
    if version.runs_everywhere:
        return bool(version.misplaced)
    rejections = (version.fallen_back or version).outcome.rejections.values()
    return sum(why.fatal for why in rejections) <= _MOST_UNPORTABLE


def _fenced(start: Version) -> Version:
    """As much as the first back ends take, with what the second ones refuse cut off for them."""
    free = _with_forms(_draft_from(start))
    fence = partial(fence_fallback, accelerators=start.goal.accelerators)
    return _with_exits(free if free.runs_everywhere else free.rewritten(fence) or free)


def _falls_back_as_well(version: Version, start: Version) -> bool:
    """Whether the second back ends leave the CPU no more work than before, but for the fences."""
    after, before = (each.fallen_back or each for each in (version, start))
    allowance = _FENCE_ALLOWANCE * before.estimate.total
    return version.runs_everywhere and after.cpu_cost <= before.cpu_cost + allowance


def _with_forms(draft: _Draft) -> Version:
    base = Version(draft.module, draft.goal, draft.lowerings, draft.gap, draft.obstacle)
    if not draft.prospect.kept and not draft.misplaced:
        return base
    keeper = Keeper(draft.goal.accelerators)
    best = base.rewritten(keeper.keep) or base
    if best.misplaced and (fenced := best.rewritten(keeper.fence)):
        fenced = fenced.rewritten(keeper.keep) or fenced
        best = fenced if fenced.improves_on(best) else best
    return _safeguarded(best, base)


def _best_draft(start: _Draft) -> _Draft:
    is_pinned = any(pinned_device(op) not in (None, tac.CPU) for op in start.module.walk())
    # Pins to an accelerator are honoured even when they cost more.
    found = _search(next(_candidates(start)) if is_pinned else start)
    best = _fused(found)
    is_faster = best is not found
    if best.module is start.module:
        return best
    try:
        best = best.rewritten(partial(_guard, start=start)) or best
    except UnguardableError as error:
        if is_pinned:
            raise
        return replace(start, obstacle=str(error))
    is_better = not start.improves_on(best) if is_faster else best.improves_on(start)
    return best if is_pinned or is_better else start


def _fused(version: _Draft) -> _Draft:
    """Fusions can save time in a model of which no more can be delegated."""
    if not any(each.fuses for device in version.goal.accelerators for each in device.lowerings):
        return version
    if not version.goal.cutoff.allows():
        return version
    fused = _safeguarded(version.planned(), version)
    is_faster = fused.estimate.total < version.estimate.total
    return fused if is_faster and not version.improves_on(fused) else version


def _guard(module: Operation, start: _Draft) -> list[str]:
    guards = guard_input_sizes(module, start.module, start.goal.devices)
    if not any(device.table.cpu_forms for device in start.goal.accelerators):
        for guard in guards:
            guard.drop_note(Pin)  # That of its reader, which nothing could hold it to.
        return [guard_input_sizes.__name__] if guards else []
    kept = _Draft(module, start.goal).prospect.kept if guards else {}
    # On an accelerator, a guard would round the input of an op that is kept off it.
    for guard in reversed(guards):
        readers = (user for result in guard.results for user in result.users)
        if why := next(filter(None, (kept.get(op) or op.note(Kept) for op in readers)), None):
            guard.add_note(replace(why, is_adapter=True))
    return [guard_input_sizes.__name__] if guards else []


def _search(start: _Draft) -> _Draft:
    best, cutoff = start, start.goal.cutoff
    for _ in range(_MOST_ROUNDS if start.goal.accelerators else 0):
        base, begun = best, time.monotonic()
        for candidate in _candidates(base) if not best.is_done else ():
            if candidate.module is not base.module and _is_preferred(candidate, best, base):
                best = candidate
            elif candidate.gap is not None:
                best = replace(best, gap=candidate.gap)
            if best.is_done and not base.is_smaller_than(best):
                break
            # The next would take about as long. Only a model that stays wrong is worth the delay.
            if not (best.hazards or cutoff.allows(time.monotonic() - begun)):
                return best
            begun = time.monotonic()
        if best.module is base.module or not (start.goal.seconds_left or best.unrepaired):
            break
    return best


def _is_preferred(candidate: _Draft, best: _Draft, base: _Draft) -> bool:
    """Of two rewritings that are equally right and whole, the smaller wins."""
    if candidate.improves_on(best):
        return True
    is_rival = best.module is not base.module and not best.improves_on(candidate)
    return is_rival and candidate.is_smaller_than(best)


def _candidates(base: _Draft) -> Iterator[_Draft]:
    return (_safeguarded(version, base) for version in _rewritings(base))


def _safeguarded(version: _Version, base: Version) -> _Version:
    if version.module is base.module:
        return version
    module, goal = version.module.clone(), base.goal
    added = safeguard(module, base.module, goal.target, goal.accelerators)
    return replace(version, module=module) if added else version


def _rewritings(base: _Draft) -> Iterator[_Draft]:
    for version in _plans(base):
        # A recipe does not see its neighbours, so it can make ops that are wrong as a pair.
        if any(op.note(Lowered) for op in version.unrepaired):
            version = version.planned()
        version = version.repaired()
        yield version
        for device in base.goal.accelerators:
            if led := version.rewritten(partial(lead_with_refused_op, device=device)):
                yield led.repaired()


def _plans(base: _Draft) -> Iterator[_Draft]:
    fold, cutoff = base.goal.fold, base.goal.cutoff
    if simple := base.rewritten(lambda module: simplify(module, is_held_on_cpu, fold, cutoff)):
        yield simple.planned()
        yield simple
    yield base.planned()
    for start, device in product(filter(None, (simple, base)), base.goal.accelerators):
        if opened := start.rewritten(partial(open_chains, device=device, cutoff=cutoff)):
            yield opened.planned()
