"""Choosing an arrangement for each op that has a frame.

A tensor is transposed once for each order, but the first, in which ops give or take it. So each
pair of a tensor and an order has the tensor's bytes for its price.
"""

import math
from collections import deque

from tacopt.analysis.operands import shape_of
from tacopt.ir import Operation, Value
from tacopt.rewrites.layouts.frames import Arrangement, AxisFrame, Labels
from tacopt.rewrites.layouts.views import AxisOrder, TensorView, ViewGraph
from tacopt.solver.shared_needs import cheapest_options

_Need = tuple[Value, AxisOrder]

#: How many arrangements an op chooses from. Those that the nearest transposes suggest come first.
_MOST_ARRANGEMENTS = 6


def orders_in_use(graph: ViewGraph) -> dict[Value, dict[AxisOrder, None]]:
    """For each root, the orders in which ops now give and take it."""
    orders: dict[Value, dict[AxisOrder, None]] = {}
    for op in (op for op in graph.block if op not in graph.viewing):
        for view, _ in graph.ports(op):
            orders.setdefault(view.root, {graph.view(view.root).order: None})[view.order] = None
    return orders


def best_arrangements(graph: ViewGraph) -> dict[Operation, Arrangement]:
    """For the ops that had better change."""
    options = {op: list(each) for op, each in _candidates(graph).items() if len(each) > 1}
    paid: set[_Need] = {(value, graph.view(value).order) for value in graph.block.arguments}
    for op in (op for op in graph.block if op not in graph.viewing):
        fixed = (view for view, labels in graph.ports(op) if labels is None or op not in options)
        paid.update((view.root, view.order) for view in fixed)
    needs = [[_needs(graph, op, order) for order in each] for op, each in options.items()]
    asked = dict.fromkeys(need for node in needs for option in node for need in option)
    prices = {
        need: _bytes(need[0])
        for need in asked
        if need not in paid and not graph.is_weights(need[0])
    }
    chosen = cheapest_options(needs, prices)
    return {op: each[number] for (op, each), number in zip(options.items(), chosen) if number}


def _bytes(value: Value) -> int:
    """A dynamic dimension counts as 1."""
    return abs(math.prod(shape_of(value))) * max(value.type.bits // 8, 1)


def _needs(graph: ViewGraph, op: Operation, order: Arrangement) -> list[_Need]:
    ports = ((view, labels) for view, labels in graph.ports(op) if labels is not None)
    return [(view.root, view.arranged(labels, order).order) for view, labels in ports]


def _candidates(graph: ViewGraph) -> dict[Operation, dict[Arrangement, None]]:
    """Spread the orders of the tensors that are transposed through the ops around them."""
    found = {op: {frame.labels: None} for op, frame in graph.frames.items()}
    touching: dict[Value, list[tuple[Operation, TensorView, Labels]]] = {}
    for op in graph.frames:
        for view, labels in graph.ports(op):
            if labels is not None and not graph.is_weights(view.root):
                touching.setdefault(view.root, []).append((op, view, labels))
    in_use = orders_in_use(graph).items()
    pending = deque((root, order) for root, each in in_use if len(each) > 1 for order in each)
    seen = set(pending)
    while pending:
        root, order = pending.popleft()
        for op, view, labels in touching.get(root, ()):
            new = _arrangement_for(graph.frames[op], view, labels, order)
            if new and new not in found[op] and len(found[op]) < _MOST_ARRANGEMENTS:
                found[op][new] = None
                pending += (need for need in _needs(graph, op, new) if need not in seen)
                seen.update(_needs(graph, op, new))
    return found


def _arrangement_for(
    frame: AxisFrame, view: TensorView, labels: Labels, order: AxisOrder
) -> Arrangement | None:
    """One in which `view` has `order`. The labels that it says nothing of keep their places."""
    label_of = dict(zip(view.widened(len(labels)), labels))
    moved = list(dict.fromkeys(label_of[axis] for axis in order))
    places = dict(zip(sorted(moved), moved))
    new = tuple(places.get(label, label) for label in frame.labels)
    if frame.keeps_last and new[-1:] != frame.labels[-1:]:
        return None
    return new if view.arranged(labels, new).order == order else None
