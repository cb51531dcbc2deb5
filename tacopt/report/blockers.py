"""The ops that keep a model from being whole: what each cuts off, and what can be done about it."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from tacopt.analysis.connectivity import connected, neighbours
from tacopt.analysis.naming import as_text, first_tensor, op_label
from tacopt.analysis.tensors import is_weight
from tacopt.brevity import brief
from tacopt.dialects import tac
from tacopt.ir import Operation
from tacopt.planner.delegation import KEPT_RULE
from tacopt.planner.marks import Kept, Lowered
from tacopt.planner.pins import is_held_on_cpu, why_held, why_kept
from tacopt.planner.recipes import RecipeSearch
from tacopt.planner.search import Version
from tacopt.planner.size_guards import GUARD
from tacopt.report.plan import Blocker, Causes
from tacopt.targets import Rejection

_GUARDS = "nothing: tacopt added this to check an input's size, which a rewrite may depend on"
_KEPT = "nothing: it has a form that the accelerator refuses, so that it stays there"
_CAN = "nothing: tacopt can rewrite this, but"
_SLOWER = f"{_CAN} that is not estimated to save time"
_LATE = f"{_CAN} the time ran out; raise --time-limit"
_NO_GAIN = f"{_CAN} the runtime would then delegate no more of the model"
_MOST_NAMED = 2


class _Kind(NamedTuple):
    """What the ops of one entry in the list of blockers have in common."""

    label: str
    why: Rejection
    #: Why nothing is asked of the user, if that is so.
    excuse: str


def _is_adapter(op: Operation) -> bool:
    kept = op.note(Kept)
    return kept is not None and kept.is_adapter


def blocking_ops(version: Version) -> dict[Operation, Rejection]:
    outcome = version.outcome
    found = {op: why for op, why in outcome.rejections.items() if outcome.devices[op] == tac.CPU}
    for op in (op for op, device in outcome.devices.items() if device == tac.CPU):
        if (kept := op.note(Kept)) and not (op in found and found[op].fatal):
            found[op] = Rejection(KEPT_RULE, why_kept(kept), kept.advice or _KEPT)
    return found


class Blockers:
    """`is_late` says that the search for `version` was cut short."""

    def __init__(self, version: Version, *, is_late: bool) -> None:
        self._version, self._is_late = version, is_late
        self._devices, self._blocking = version.outcome.devices, blocking_ops(version)
        self._on_cpu = [op for op, device in self._devices.items() if device == tac.CPU]
        self._searches = [RecipeSearch(d, version.goal.cutoff) for d in version.goal.accelerators]
        refused = [op for op in self._blocking if not op.note(Kept)]
        self._curable = {op for each in self._searches for op in each.curable(refused)}
        #: The blockers that no rewrite can be counted on to remove.
        self._firm = {op for op in self._blocking if op not in self._curable or is_held_on_cpu(op)}
        self._free = [op for op in self._on_cpu if op not in self._blocking or op in self._curable]
        groups: dict[_Kind, list[Operation]] = {}
        for op, why in ((op, why) for op, why in self._blocking.items() if not _is_adapter(op)):
            groups.setdefault(_Kind(op_label(op), why, self._excuse(op)), []).append(op)
        self._groups = sorted(groups.items(), key=lambda group: self._harmlessness(*group))
        #: For each op that is a blocker, the position of its entry.
        self.index = {op: at for at, (_, ops) in enumerate(self._groups) for op in ops}

    def listed(self) -> tuple[Blocker, ...]:
        """Those that refuse the model first, then those that strand the most."""
        return tuple(self._entry(kind, ops) for kind, ops in self._groups)

    def causes(self) -> Causes:
        if not self._searches:
            return Causes()
        return Causes(**Counter(map(self._cause, self._on_cpu)))

    def _cause(self, op: Operation) -> str:
        if op in self._blocking:
            return "adapters" if _is_adapter(op) else "blockers"
        return "weights" if is_weight(op) else "cut_off"

    def _harmlessness(self, kind: _Kind, ops: list[Operation]) -> tuple[int, ...]:
        return bool(kind.excuse), not kind.why.fatal, -len(self._stranded(kind, ops)), -len(ops)

    def _excuse(self, op: Operation) -> str:
        goal = self._version.goal
        if op.note(Lowered) == GUARD:
            return _GUARDS
        if op not in self._curable:
            return ""
        if is_held_on_cpu(op):
            return f"{_CAN} a pin or a filter holds it on the CPU ({as_text(why_held(op))})"
        if goal.target.tuning:
            return _SLOWER
        if goal.objective == "latency":
            return f"{_SLOWER}; try --objective coverage"
        return _LATE if self._is_late else _NO_GAIN

    def _entry(self, kind: _Kind, ops: list[Operation]) -> Blocker:
        why, stranded = kind.why, self._stranded(kind, ops)
        obstacles = self._obstacles(ops) if kind.excuse == _NO_GAIN else []
        is_tried = not kind.excuse and why.rule != KEPT_RULE
        return Blocker(
            op=kind.label,
            rule=why.rule,
            reason=as_text(why.reason),
            advice=self._waiting(obstacles) if obstacles else kind.excuse or why.advice,
            fatal=why.fatal,
            count=len(ops),
            tensors=tuple(filter(None, map(first_tensor, ops))),
            stranded=len(stranded),
            attempts=tuple(it for s in self._searches if is_tried for it in s.obstacles(ops[0])),
            cuts_off=sum(self._cause(op) == "cut_off" for op in stranded),
            rewritable=ops[0] in self._curable,
            waits_for=tuple(self.index[op] for op in obstacles),
        )

    @cached_property
    def _islands(self) -> Mapping[Operation, tuple[Operation, ...]]:
        islands = map(tuple, connected(self._free, neighbours))
        return {op: island for island in islands for op in island}

    @cached_property
    def _forms(self) -> Mapping[Operation, list[Operation]]:
        forms = connected([op for op in self._blocking if op.note(Kept)], neighbours)
        return {op: form for form in forms for op in form}

    def _stranded(self, kind: _Kind, ops: list[Operation]) -> Sequence[Operation]:
        if kind.why.fatal:
            return self._free
        if self._version.outcome.status == "refused" or ops[0] in self._curable:
            return ()
        members = (member for op in ops for member in self._forms.get(op, [op]))
        near = (self._islands.get(each) for op in members for each in neighbours(op))
        return [op for island in {it[0]: it for it in near if it}.values() for op in island]

    def _waiting(self, obstacles: Sequence[Operation]) -> str:
        names = " and ".join(map(_named, obstacles[:_MOST_NAMED]))
        names += ", among others," * (len(obstacles) > _MOST_NAMED)
        verb = "stands" if len(obstacles) == 1 else "stand"
        return f"{_CAN} that gains nothing while {names} {verb} in the way"

    def _obstacles(self, ops: Sequence[Operation]) -> list[Operation]:
        """For each entry that would keep `ops` on the CPU after their rewrite, one of its ops."""
        if self._version.outcome.status == "refused":
            found = [op for op, why in self._blocking.items() if why.fatal and op in self._firm]
        else:
            found = list(filter(None, map(self._barriers.get, ops)))
        workers = (each for op in found for each in self._forms.get(op, [op]) if each in self.index)
        firsts: dict[int, Operation] = {}
        for op in workers:
            firsts.setdefault(self.index[op], op)
        return [firsts[at] for at in sorted(firsts)]

    @cached_property
    def _barriers(self) -> dict[Operation, Operation]:
        """For each op, a firm blocker between it and the delegated ops, or else the nearest one."""
        ops = list(self._devices)
        nearest = _spread([op for op in ops if op in self._firm], set(self._free))
        return nearest | self._between(ops, _sources) | self._between(ops[::-1], _readers)

    def _between(
        self, ops: Sequence[Operation], earlier: Callable[[Operation], Iterable[Operation]]
    ) -> dict[Operation, Operation]:
        """The last firm blocker on a path from a delegated op, which no partition can span."""
        reached, found = set[Operation](), dict[Operation, Operation]()
        for op in ops:
            if self._devices[op] != tac.CPU:
                reached.add(op)
            for other in (each for each in earlier(op) if each in reached):
                reached.add(op)
                if barrier := other if other in self._firm else found.get(other):
                    found[op] = barrier
        return found


def _sources(op: Operation) -> Iterable[Operation]:
    return (value.op for value in op.operands if value.op)


def _readers(op: Operation) -> Iterable[Operation]:
    return (user for result in op.results for user in result.users)


def _spread(seeds: list[Operation], through: Collection[Operation]) -> dict[Operation, Operation]:
    """For each of `through` that one of `seeds` leads to, the nearest of them."""
    nearest, queue = {op: op for op in seeds}, list(seeds)
    for op in queue:
        for other in (each for each in neighbours(op) if each in through and each not in nearest):
            nearest[other] = nearest[op]
            queue.append(other)
    return nearest


def _named(op: Operation) -> str:
    name = first_tensor(op).partition(";")[0]  # The rest is of fused ops, or a mark.
    return f"the {brief(op_label(op))}" + f" at '{brief(name)}'" * bool(name)
