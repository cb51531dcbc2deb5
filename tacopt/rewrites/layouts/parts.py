"""Which part of its operands an op needs, in order to compute a part of its result."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from tacopt.analysis.declining import Declined, require
from tacopt.analysis.operands import constant_integers, shape_of
from tacopt.dialects import setting, spec_of
from tacopt.dialects.shapes.slicing import strided_axes
from tacopt.ir import Operation, Value
from tacopt.rewrites.layouts.frames import AxisFrame, Labels, frame_of, regrouped_labels
from tacopt.rewrites.movements import require_movable

#: The indices that are kept, for each axis that is cut. The empty mapping is a whole tensor.
Cut = Mapping[int, range]


class Need(NamedTuple):
    """The part of its result that an op computes, and the parts of its operands that this takes."""

    result: Cut
    #: By position. The others are needed whole.
    operands: Mapping[int, Cut]


def cut_shape(value: Value, cut: Cut) -> list[int]:
    return [len(cut[axis]) if axis in cut else size for axis, size in enumerate(shape_of(value))]


def _proper(value: Value, cut: Cut) -> Cut:
    return {axis: kept for axis, kept in cut.items() if len(kept) < shape_of(value)[axis]}


def hull(value: Value, first: Cut, second: Cut) -> Cut:
    """The least part of `value` that holds both."""
    pairs = {axis: (kept, second[axis]) for axis, kept in first.items() if axis in second}
    spans = {at: range(min(a[0], b[0]), max(a.stop, b.stop)) for at, (a, b) in pairs.items()}
    return _proper(value, spans)


def taken_by(op: Operation) -> Cut:
    """The part of its operand that `op` gives, if it is a slice without gaps."""
    value = op.operands[0]
    if op.name == "tfl.slice":
        bounds = zip(constant_integers(op.operands[1], "begin"), shape_of(op.result))
        ranges = [range(start, start + size) for start, size in bounds]
    else:
        ranges = [range(size)[at] for size, at in zip(shape_of(value), strided_axes(op).slices)]
    require(all(kept.step == 1 for kept in ranges), "it skips elements")
    return _proper(value, dict(enumerate(ranges)))


def need_of(op: Operation, wanted: Cut) -> Need:
    """The result is cut only along the axes whose positions do not affect each other."""
    frame = _frame(op)
    ports = {at: (op.operands[at], labels) for at, labels in frame.operands.items()}
    given, axes = frame.results[0], {at: _long_axes(*port) for at, port in ports.items()}
    everywhere = (_long_axes(op.result, given), *axes.values())
    cut = {
        axis: kept
        for axis, kept in wanted.items()
        if all(len(each.get(given[axis], ())) <= 1 for each in everywhere)
        and not (frame.keeps_last and axis == len(given) - 1)
    }
    operands = {
        at: {mine: kept for axis, kept in cut.items() for mine in own.get(given[axis], ())}
        for at, own in axes.items()
    }
    return Need(cut, operands)


def _long_axes(value: Value, labels: Labels) -> dict[int, list[int]]:
    """For each label, the axes that are longer than 1."""
    shape, found = shape_of(value), dict[int, list[int]]()
    for axis, (size, label) in enumerate(zip(shape, labels[len(labels) - len(shape) :])):
        if size > 1:
            found.setdefault(label, []).append(axis)
    return found


def _transposing(op: Operation) -> AxisFrame:
    axes = range(len(shape_of(op.result)))
    return AxisFrame({0: axes}, [[axes[it] for it in constant_integers(op.operands[1], "order")]])


def _on_rows(op: Operation) -> AxisFrame:
    """A FULLY_CONNECTED may also merge the axes that count its rows."""
    taken, given = shape_of(op.operands[0]), shape_of(op.result)
    require(taken[-1:] == shape_of(op.operands[1])[-1:], "its rows are not those of its operand")
    rows = regrouped_labels((1, *taken[:-1]), (1, *given[:-1]))
    return AxisFrame({0: [*rows[0][1:], -1]}, [[*rows[1][1:], -1]], keeps_last=True)


def _multiplying(op: Operation) -> AxisFrame:
    batch, (rows, inner, columns) = range(len(shape_of(op.result)) - 2), (-1, -2, -3)
    left = (inner, rows) if setting(op, "adj_x") else (rows, inner)
    right = (columns, inner) if setting(op, "adj_y") else (inner, columns)
    return AxisFrame({0: [*batch, *left], 1: [*batch, *right]}, [[*batch, rows, columns]])


_FRAMES: dict[str, Callable[[Operation], AxisFrame | None]] = {
    f"tfl.{name}": frame
    for names, frame in {
        "reshape softmax log_softmax l2_normalization": frame_of,
        "mean sum reduce_prod reduce_max reduce_min reduce_all reduce_any": frame_of,
        "transpose": _transposing,
        "fully_connected": _on_rows,
        "batch_matmul": _multiplying,
    }.items()
    for name in names.split()
}


def _frame(op: Operation) -> AxisFrame:
    rule = frame_of if spec_of(op).elementwise else _FRAMES.get(op.name)
    if not (frame := rule(op) if rule else None):
        raise Declined("it computes its result only as a whole")
    values = op.result, *(op.operands[at] for at in frame.operands)
    for value in values:
        require_movable(value)
        quantization = value.type.quantization
        require(not quantization or quantization.is_per_tensor, "it is quantized per axis")
    return frame
