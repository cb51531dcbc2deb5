"""A plan's subgraphs as figures: labelled boxes, each with its place."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.filesize import decimal

from tacopt.dialects import tac
from tacopt.errors import printable
from tacopt.report.graph import Crossing, Group, Node, Ops, Terminal, collapse
from tacopt.report.layout import Arrangement, Point, lay_out
from tacopt.report.plan import Plan, PlannedOp
from tacopt.report.words import counted, duration

MOST_FIGURES = 12
_MOST_KINDS = 4
_MOST_COLUMNS = 40
#: Labels are monospaced, so that their size is known without a font. These are pixels.
_COLUMN, _LINE, _PADDING = 7.3, 16, 11


@dataclass(frozen=True)
class Box:
    #: Its classes in the style sheet.
    style: str
    title: str
    #: At the right of the title, so that colour is never the only sign of a device.
    device: str = ""
    lines: tuple[str, ...] = ()
    tooltip: str = ""
    #: The number of its blocker, or `!` if it holds several.
    badge: str = ""
    ops: tuple[int, ...] = ()

    @property
    def size(self) -> Point:
        heading = f"{self.title}  {self.device}".strip()
        columns = max(map(cell_len, (heading, *self.lines)))
        return round(columns * _COLUMN) + 2 * _PADDING, (1 + len(self.lines)) * _LINE + 10


class Figure(NamedTuple):
    subgraph: str
    boxes: list[Box]
    layout: Arrangement


def subgraphs_of(plan: Plan) -> dict[str, Ops]:
    """Without the ops that unpack weights, which would double a graph and say nothing."""
    subgraphs: dict[str, dict[int, PlannedOp]] = {}
    for at, op in enumerate(plan.ops):
        if not op.weight:
            subgraphs.setdefault(op.subgraph, {})[at] = op
    return dict(subgraphs)


def draw(
    subgraphs: Mapping[str, Ops], numbers: Mapping[int, int], unit: str, faults: Sequence[set[int]]
) -> list[Figure]:
    """The first subgraph, and those with the most on the CPU.

    `numbers` has the number of each op's blocker, and `faults` the ops of each fault.
    """
    first, rest = list(subgraphs)[:1], list(subgraphs)[1:]
    rest.sort(key=lambda name: -sum(op.device == tac.CPU for op in subgraphs[name].values()))
    figures = []
    for name in (first + rest)[:MOST_FIGURES]:
        graph = collapse(subgraphs[name])
        boxes = [_marked(_box(node, numbers, unit), faults) for node in graph.nodes]
        index = {node: at for at, node in enumerate(graph.nodes)}
        arrows = [(index[tail], index[head]) for tail, head in graph.arrows]
        figures.append(Figure(name, boxes, lay_out([box.size for box in boxes], arrows)))
    return figures


def _marked(box: Box, faults: Sequence[set[int]]) -> Box:
    if not (found := [at for at, ops in enumerate(faults, 1) if not ops.isdisjoint(box.ops)]):
        return box
    line = f"place of fault{'s' * (len(found) > 1)} {', '.join(map(str, found))}"
    return replace(box, style=f"{box.style} faulty", lines=(*box.lines, _clipped(line)))


def _box(node: Node, numbers: Mapping[int, int], unit: str) -> Box:
    match node:
        case Terminal(side, tensors):
            names = ", ".join(filter(None, tensors))
            title = f"{side} {names}".strip() if len(tensors) == 1 else f"{side}s"
            return Box("terminal", _clipped(title), tooltip=names)
        case Crossing(device, sizes):
            amount = f" {decimal(sum(sizes.values()))}" if sizes else ""
            return Box("transfer", _clipped(f"copy{amount} to {device}"))
    return _group_box(node, numbers, unit)


def _group_box(group: Group, numbers: Mapping[int, int], unit: str) -> Box:
    ops = list(group.ops.values())
    kinds = Counter(op.op for op in ops)
    blocking = [numbers[at] for at in group.ops if at in numbers]
    time = f"estimated {duration(sum(op.estimated_us for op in ops), unit)}"
    is_one_blocker = len(blocking) == len(ops) and len(set(blocking)) == 1
    if len(kinds) == 1 and (is_one_blocker or not blocking):
        title = ops[0].op if len(ops) == 1 else f"{len(ops)} x {ops[0].op}"
        lines = [ops[0].reason] if blocking else []
    else:
        title = counted(len(ops), "blocker" if len(blocking) == len(ops) else "op")
        title += f", {len(blocking)} blocking" * (0 < len(blocking) < len(ops))
        lines = [f"{count} x {kind}" for kind, count in kinds.most_common(_MOST_KINDS)]
        if others := len(kinds) - len(lines):
            lines.append(f"and {counted(others, 'other kind')}")
        lines.append(time)
    about = [ops[0].tensor, ops[0].type, ops[0].reason] if len(ops) == 1 else []
    return Box(
        style="ops" + " run" * (len(ops) > 1) + " blocker" * bool(blocking),
        title=_clipped(title),
        device=ops[0].device,
        lines=tuple(map(_clipped, lines)),
        tooltip="; ".join(filter(None, [*about, time])),
        badge="!" if len(set(blocking)) > 1 else str(blocking[0]) if blocking else "",
        ops=tuple(group.ops),
    )


def _clipped(text: str) -> str:
    text = printable(text)
    return text if cell_len(text) <= _MOST_COLUMNS else set_cell_size(text, _MOST_COLUMNS - 1) + "…"
