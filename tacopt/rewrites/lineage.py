"""Which op of the original model an op stands for, and which lowerings led from the one to it.

The record lives in notes, so a rewritten copy that is thrown away takes its record with it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count

from tacopt.ir import Operation
from tacopt.ir.operations import Inherited
from tacopt.rewrites.lowering import Lowering


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Lineage(Inherited):
    #: The number of the original op, or None if the op stands for none.
    source: int | None
    lowering: Lowering | None = None
    #: Links, and not copies, so that a step takes constant time however many came before.
    earlier: "tuple[Lineage | None, ...]" = ()
    serial: int = field(default_factory=count().__next__)


def begin_lineage(module: Operation) -> None:
    for number, op in enumerate(module.walk()):
        if op.operands or op.results:
            op.add_note(Lineage(number))


def source_of(op: Operation) -> int | None:
    return found.source if (found := op.note(Lineage)) else None


def record_step(lowering: Lowering, op: Operation, built: Sequence[Operation]) -> None:
    """Call this before `op` is replaced. If no op takes its place, its readers keep the record."""
    if not (old := op.note(Lineage)):
        return
    step = Lineage(old.source, lowering, (old,))
    readers = (user for result in op.results for user in result.users)
    for heir in [each for each in built if each.operands] or readers:
        own = heir.note(Lineage)
        heir.add_note(step if own is old else Lineage(source_of(heir), None, (own, step)))


def steps_by_source(ops: Iterable[Operation]) -> dict[int, list[Lowering]]:
    """For each original op, the lowerings that led to any of `ops`, in the order of their use."""
    pending, seen = [op.note(Lineage) for op in ops], set[Lineage]()
    while pending:
        if (each := pending.pop()) and each not in seen:
            seen.add(each)
            pending += each.earlier
    steps: dict[int, list[Lowering]] = {}
    for each in sorted(seen, key=lambda it: it.serial):
        if each.lowering and each.source is not None:
            steps.setdefault(each.source, []).append(each.lowering)
    return steps
