"""How often each block runs, as far as constants tell the lengths of loops."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

from tacopt.analysis.call_tree import DEEPEST_CALL, region_blocks
from tacopt.analysis.declining import Declined
from tacopt.ir import Block, Operation
from tacopt.rewrites.lowerings.control_flow import count_trips, looked_through

#: Counting a loop's trips takes a step for each, so a longer loop counts as this long.
_MOST_TRIPS = 1000


@dataclass(frozen=True)
class _Trips:
    """On a loop: its length, which no rewrite changes, so that it is counted only once."""

    count: int


def repetitions(ops: Collection[Operation]) -> dict[Block | None, int]:
    """The runs of each block that a loop or a branch among `ops` holds. Others run once."""
    holders: dict[Block | None, list[tuple[Operation, int]]] = {}
    for op in ops:
        for block, count in _held_blocks(op) if op.regions else ():
            holders.setdefault(block, []).append((op, count))
    runs: dict[Block | None, int] = {}
    for _ in range(DEEPEST_CALL):  # Each round reaches one level further into nested loops.
        runs = {
            block: sum(count * runs.get(op.parent, 1) for op, count in held)
            for block, held in holders.items()
        }
    return runs


def _held_blocks(op: Operation) -> Iterator[tuple[Block, int]]:
    blocks = region_blocks(op)
    for block, count in zip(blocks, _counts(op) if blocks else ()):
        with suppress(Declined):
            yield looked_through(block), count


def _counts(op: Operation) -> tuple[int, int]:
    """The runs of a loop's test and body. Branches, and loops of unknown length, count once."""
    if op.name == "tfl.while" and not op.note(_Trips):
        with suppress(Declined):
            op.add_note(_Trips(count_trips(op, _MOST_TRIPS - 1)))
    trips = op.note(_Trips)
    return (trips.count + 1, trips.count) if trips else (1, 1)
