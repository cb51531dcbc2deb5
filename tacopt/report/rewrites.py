"""What each rewrite did, found by comparing a converted model with its original."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tacopt.analysis.naming import first_tensor, op_label
from tacopt.ir import Operation, Value
from tacopt.planner.marks import Lowered
from tacopt.planner.search import Version
from tacopt.planner.size_guards import GUARD
from tacopt.report.plan import Example, Rewrite
from tacopt.rewrites.lineage import source_of, steps_by_source
from tacopt.rewrites.lowering import Lowering

_MOST_EXAMPLE_OPS = 8
_GUARDING = "Adds ops that change no value, and that fail if the app resizes an input."


class Making(NamedTuple):
    """How an op of the converted model came about."""

    #: The position of its rewrite.
    rewrite: int | None = None
    #: The names of the results of the original ops that it helps to replace.
    replaces: tuple[str, ...] = ()


@dataclass(eq=False)
class _Site:
    """One place in the model: the ops that it had, and those that it has now."""

    lowerings: Sequence[Lowering] = ()
    before: list[Operation] = field(default_factory=list)
    after: list[Operation] = field(default_factory=list)

    @property
    def is_changed(self) -> bool:
        return bool(self.lowerings) or _kinds(self.before) != _kinds(self.after)


def _kinds(ops: Iterable[Operation]) -> list[object]:
    """Without the shapes, since pinning changes all of those and rewrites nothing."""
    return [(op.name, [type.element for type in op.result_types]) for op in ops]


def rewrites(
    before: Version, after: Version, applied: Sequence[str]
) -> tuple[tuple[Rewrite, ...], dict[Operation, Making]]:
    """The rewrites, and how each new op came about. `applied` names whole passes too."""
    if after is before:
        return (), {}
    guards = dict.fromkeys(op for op in after.outcome.devices if op.note(Lowered) == GUARD)
    groups: dict[str, list[_Site]] = {}
    for site in _sites(before, after, guards):
        groups.setdefault(site.lowerings[0].name if site.lowerings else "", []).append(site)
    by_passes, found = groups.pop("", None), {}
    for name, sites in groups.items():
        names = dict.fromkeys(each.name for site in sites for each in site.lowerings)
        found[_rewrite(name, sites[0].lowerings[0].equation, [*names][1:], sites)] = sites
    if guards:
        sites = [_Site(after=[*guards])]
        found[_rewrite(GUARD.names[0], _GUARDING, (), sites)] = sites
    if by_passes:
        told = {name for each in found for name in (each.name, *each.also)}
        rest = [name for name in applied if name not in told]
        found[_rewrite("", "", rest, by_passes)] = by_passes
    makings: dict[Operation, Making] = {}
    for index, sites in enumerate(found.values()):
        for site in sites:
            replaced = tuple(filter(None, map(first_tensor, site.before)))
            makings |= dict.fromkeys(site.after, Making(index, replaced))
    return tuple(found), makings


def _sites(before: Version, after: Version, guards: Collection[Operation]) -> list[_Site]:
    steps, sites = steps_by_source(after.module.walk()), dict[int | None, _Site]()

    def site_of(op: Operation) -> _Site:
        source = source_of(op)
        return sites.setdefault(source, _Site(() if source is None else steps.get(source, ())))

    homes = {op: site_of(op) for op in before.outcome.devices}
    for op in (op for op in after.outcome.devices if op not in guards):
        site_of(op).after.append(op)
    for op, site in reversed(homes.items()):
        if not site.after and not site.lowerings:
            homes[op] = _absorber(op, homes) or site
    for op, site in homes.items():
        site.before.append(op)
    return [site for site in sites.values() if site.is_changed and (site.before or site.after)]


def _absorber(op: Operation, homes: Mapping[Operation, _Site]) -> _Site | None:
    """An op that is gone without a rewrite of its own went with that of a reader."""
    readers = (homes.get(user) for result in op.results for user in result.users)
    return next((site for site in readers if site and site.lowerings), None)


def _rewrite(name: str, meaning: str, also: Sequence[str], sites: Sequence[_Site]) -> Rewrite:
    def counts(ops: Iterable[Operation]) -> tuple[tuple[str, int], ...]:
        return tuple(Counter(map(op_label, ops)).most_common())

    first = sites[0]
    return Rewrite(
        name=name,
        meaning=meaning,
        also=tuple(also),
        before=counts(op for site in sites for op in site.before),
        after=counts(op for site in sites for op in site.after),
        example=Example(
            next(filter(None, map(first_tensor, reversed(first.before))), ""),
            _listing(first.before),
            _listing(first.after),
        ),
    )


def _listing(ops: Sequence[Operation]) -> tuple[str, ...]:
    lines = list(map(_typed, ops[:_MOST_EXAMPLE_OPS]))
    more = len(ops) - len(lines)
    return (*lines, *[f"and {more} more"] * bool(more))


def _typed(op: Operation) -> str:
    types = (brief_type(values) for values in (op.operands, op.results) if values)
    return f"{op_label(op)} {' to '.join(types)}".strip()


def brief_type(values: Sequence[Value]) -> str:
    """The first value's shape and element type, without quantization parameters."""
    if not values:
        return ""
    type = values[0].type
    element = f"q{type.quantization.storage.name}" if type.quantization else str(type.element)
    sizes = ["*"] if type.shape is None else ["?" if size < 0 else size for size in type.shape]
    return "x".join(map(str, (*sizes, element)))
