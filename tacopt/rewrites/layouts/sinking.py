"""Rebuilding ops in their best arrangements, with only the transposes that are then needed."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from tacopt.analysis.call_tree import CallTree
from tacopt.analysis.operands import as_stored, constant_view
from tacopt.dialects import is_constant, retype, spec_of
from tacopt.ir import Operation, Value, tensor
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.driver import is_dead
from tacopt.rewrites.layouts.choosing import best_arrangements, orders_in_use
from tacopt.rewrites.layouts.frames import Arrangement
from tacopt.rewrites.layouts.views import TensorView, ViewGraph


def sink_transposes(
    module: Operation, keep: Callable[[Operation], bool] = lambda op: False
) -> bool:
    """Have the fewest bytes transposed, and say whether anything changed.

    The ops for which `keep` is true stay, as does the model's interface.
    """
    has_changed = False
    for function in CallTree(module).uncalled:
        if any(op.name == "tfl.transpose" for op in function.body):
            graph = ViewGraph(function.body, keep)
            has_changed |= _Relayout(graph, best_arrangements(graph)).run()
    return has_changed


class _Relayout:
    def __init__(self, graph: ViewGraph, arrangements: Mapping[Operation, Arrangement]) -> None:
        self._graph, self._arrangements = graph, arrangements
        roots = self._changing_roots()
        self._weights = set(filter(graph.is_weights, roots))
        #: For each root that changes, the views of it that exist. The first is the computed one.
        self._made = {root: {graph.view(root): root} for root in roots}
        #: The ops that may end up unused, and the reshapes among them that others may bypass.
        self._loose: dict[Operation, None] = {}
        self._reshapes = {op for op in graph.frames if op.name == "tfl.reshape"}

    def _changing_roots(self) -> set[Value]:
        graph = self._graph
        roots = {view.root for op in self._arrangements for view, _ in graph.ports(op)}
        transposes = (op for op in graph.viewing if op.name == "tfl.transpose")
        orders = orders_in_use(graph)
        for root, count in Counter(graph.view(op.result).root for op in transposes).items():
            if count >= len(orders.get(root, ())) or graph.is_weights(root):
                roots.add(root)
        return roots

    def run(self) -> bool:
        for op in list(self._graph.block):
            build = Builder(op)
            if op in self._graph.viewing:
                if self._graph.view(op.result).root in self._made:
                    self._loose[op] = None
            elif op in self._arrangements:
                self._rearrange(op, self._arrangements[op], build)
            elif spec_of(op).terminator:
                self._connect_outputs(op, build)
            else:
                self._connect(op, build)
            self._loose.update(dict.fromkeys(build.insert()))
        self._remove_unused()
        return bool(self._made)

    def _connect(self, op: Operation, build: Builder) -> None:
        for position, view in enumerate(map(self._graph.view, op.operands)):
            if view.root in self._made:
                value = self._value(view, build)
                is_reshaped = op in self._reshapes and not position
                op.set_operand(position, self._unshaped(value) if is_reshaped else value)

    def _connect_outputs(self, op: Operation, build: Builder) -> None:
        """Each output keeps a tensor of its own, with its name."""
        taken = set(op.operands)
        new: dict[Value, Value] = {}
        for old in dict.fromkeys(op.operands):
            if (view := self._graph.view(old)).root not in self._made:
                continue
            if (value := self._value(view, build)) is not old:
                if value in taken or value.op is None or is_constant(value):
                    value = build.op("tfl.reshape", value, build.integers(view.shape), like=old)
                taken.add(value)
                value.notes, new[old] = old.notes, value
                if value.op and old.op and len(value.op.results) == len(old.op.results) == 1:
                    value.op.location = old.op.location
        op.set_operands([new.get(value, value) for value in op.operands])

    def _rearrange(self, op: Operation, order: Arrangement, build: Builder) -> None:
        views = [
            view if labels is None else view.arranged(labels, order)
            for view, labels in self._graph.ports(op)
        ]
        taken, given = views[: len(op.operands)], views[len(op.operands) :]
        parameters = self._graph.frames[op].parameters(order)
        operands = [
            build.constant(np.asarray(parameters.operands[at]), view.root.type.element)
            if at in parameters.operands
            else self._value(view, build)
            for at, view in enumerate(taken)
        ]
        if op in self._reshapes:
            operands[0] = self._unshaped(operands[0])
        new = build.add(Operation(op.name, operands, op.result_types, op.attributes))
        for name, number in parameters.attributes.items():
            new.attributes[name] = spec_of(op).attributes[name].kind.make(number)
        for result, view in zip(new.results, given):
            retype(result, tensor(view.shape, result.type.element))
            self._made[view.root] = {view: result}
        if op in self._reshapes:
            self._reshapes.add(new)
        self._loose[op] = None

    def _value(self, view: TensorView, build: Builder) -> Value:
        made = self._made[view.root]
        if view not in made:
            is_stored = view.root in self._weights
            made[view] = _stored_as(view, build) if is_stored else self._moved(view, build)
        return made[view]

    def _moved(self, view: TensorView, build: Builder) -> Value:
        made = self._made[view.root]
        type = tensor(view.shape, view.root.type.element)
        if alike := next((made[each] for each in made if each.order == view.order), None):
            shape = build.integers(view.shape)
            value = build.op("tfl.reshape", self._unshaped(alike), shape, like=type)
            self._reshapes.update(filter(None, [value.op]))
            return value
        # A transpose is made at the lower of the two ranks.
        source = next(iter(made))
        if len(source.places) < len(view.places):
            self._value(source.holding(view.order), build)
            return self._moved(view, build)
        if len(source.places) > len(view.places):
            source = view.holding(source.order)
        ones = (axis for axis, place in enumerate(source.places) if place is None)
        axes = [next(ones) if it is None else source.places.index(it) for it in view.places]
        return build.op(
            "tfl.transpose", self._value(source, build), build.integers(axes), like=type
        )

    def _unshaped(self, value: Value) -> Value:
        """What a reshape may as well read in place of `value`."""
        op = value.op
        if op and op in self._reshapes and op.operands[0].type.element is value.type.element:
            self._loose[op] = None
            return op.operands[0]
        return value

    def _remove_unused(self) -> None:
        for op in reversed(self._graph.block):
            if op in self._loose and is_dead(op) and not self._graph.keep(op):
                self._loose.update((value.op, None) for value in op.operands if value.op)
                op.erase()


def _stored_as(view: TensorView, build: Builder) -> Value:
    """Weights in another layout. Those behind a DEQUANTIZE stay behind one."""
    stored = as_stored(view.root)
    array, element = constant_view(stored, "weights"), stored.type.element
    ones = [axis for axis in range(array.ndim) if axis not in view.order]
    if (quantization := element.quantization) and quantization.axis is not None:
        element = replace(quantization, axis=view.places.index(quantization.axis))
    new = build.constant(array.transpose(*ones, *view.order).reshape(view.shape), element)
    if stored is view.root:
        return new
    return build.op("tfl.dequantize", new, like=tensor(view.shape, view.root.type.element))
