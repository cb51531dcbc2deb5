"""The ops that can work in any order of axes, and what must change in them for another order."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tacopt.analysis.declining import Declined, require
from tacopt.analysis.operands import constant_integers, shape_of
from tacopt.dialects import setting, spec_of
from tacopt.ir import Operation, Shape, Value

#: For each axis of a tensor, the axis of the op's frame that it runs along. Neighbours that share
#: a label move together.
Labels = Sequence[int]
#: The labels of a frame, in the order in which tensors are to hold them.
Arrangement = tuple[int, ...]


class Parameters(NamedTuple):
    """What takes the place of an op's constant operands, by position, and of its attributes."""

    operands: Mapping[int, object] = {}
    attributes: Mapping[str, int] = {}


class AxisFrame(NamedTuple):
    """How the axes of an op's tensors go together."""

    #: By position. One with more labels than axes is broadcast. The others stay as they are.
    operands: Mapping[int, Labels]
    results: Sequence[Labels]
    parameters: Callable[[Arrangement], Parameters] = lambda order: Parameters()
    #: Whether the op works along the last axis, which must stay there.
    keeps_last: bool = False

    @property
    def labels(self) -> Arrangement:
        return tuple(
            sorted({it for each in (*self.operands.values(), *self.results) for it in each})
        )


def permutation(labels: Labels, order: Arrangement) -> list[int]:
    """The transpose that brings a tensor into `order`."""
    return sorted(range(len(labels)), key=lambda axis: order.index(labels[axis]))


def _axes(value: Value) -> range:
    return range(len(shape_of(value)))


def _without(axes: range, dropped: Sequence[int]) -> list[int]:
    return [axis for axis in axes if axis not in dropped]


def _counted(numbers: Sequence[int], axes: range) -> list[int]:
    require(all(-len(axes) <= it < len(axes) for it in numbers), "an axis is out of range")
    return [axes[it] for it in numbers]


def _elementwise(op: Operation) -> AxisFrame:
    axes = _axes(op.result)
    if not spec_of(op).broadcasts:
        require(len({each.shape for each in op.operand_types}) == 1, "its operands' shapes differ")
    return AxisFrame(dict.fromkeys(range(len(op.operands)), axes), [axes])


def _along_last(op: Operation) -> AxisFrame:
    axes = _axes(op.operands[0])
    require(len(op.results) == 1 and _axes(op.result) == axes, "it changes the rank")
    require(op.get("keep_num_dims", True), "it flattens its operand")
    return AxisFrame({0: axes}, [axes], keeps_last=True)


def _joining(op: Operation) -> AxisFrame:
    """CONCATENATION, and PACK and UNPACK, whose pieces lack the axis."""
    axes = _axes(op.operands[0] if op.name == "tfl.unpack" else op.result)
    (axis,) = _counted([op.get("axis")], axes)
    taken = _without(axes, [axis]) if op.name == "tfl.pack" else axes
    given = _without(axes, [axis]) if op.name == "tfl.unpack" else axes
    return AxisFrame(
        dict.fromkeys(range(len(op.operands)), taken),
        [given] * len(op.results),
        lambda order: Parameters(attributes={"axis": order.index(axis)}),
    )


def _naming_axes(op: Operation) -> AxisFrame:
    """An op with a constant that lists axes."""
    data, position = spec_of(op).data, {"tfl.split": 0, "tfl.split_v": 2}.get(op.name, 1)
    axes = _axes(op.operands[data])
    named = _counted(constant_integers(op.operands[position], "axes"), axes)
    left = axes if _axes(op.results[0]) == axes else _without(axes, named)

    def parameters(order: Arrangement) -> Parameters:
        moved = sorted(map(order.index, named))
        return Parameters({position: np.reshape(moved, shape_of(op.operands[position]))})

    return AxisFrame({data: axes}, [left] * len(op.results), parameters)


def _accumulating(op: Operation) -> AxisFrame:
    require(not op.result.type.quantization, "its kernels round differently for different axes")
    return _naming_axes(op)


def _reversing(op: Operation) -> AxisFrame:
    require(op.operands[1].type.size == 1, "its kernel takes several axes only side by side")
    return _naming_axes(op)


def _per_axis(op: Operation) -> AxisFrame:
    """An op whose constants have an entry, or a row, for each axis."""
    axes = _axes(op.result)
    rows = {
        position: np.reshape(constant_integers(value, "parameters"), shape_of(value))
        for position, value in enumerate(op.operands[: 3 if op.name == "tfl.slice" else 2])
        if position
    }
    require(all(each.shape[:1] == (len(axes),) for each in rows.values()), "an axis has no entry")
    return AxisFrame(
        {0: axes},
        [axes],
        lambda order: Parameters({at: each[list(order)] for at, each in rows.items()}),
    )


def _strided(op: Operation) -> AxisFrame:
    axes = _axes(op.operands[0])
    is_plain = not any(map(op.get, ("ellipsis_mask", "new_axis_mask", "offset")))
    require(is_plain, "its indices do not go axis by axis")
    lists = [constant_integers(value, "indices") for value in op.operands[1:]]
    given = axes[: len(lists[0])]
    masks = {
        name: [axis for axis in given if op.get(name) >> axis & 1]
        for name in ("begin_mask", "end_mask", "shrink_axis_mask")
    }
    # Axes without indices are taken whole.
    rest = axes[len(given) :]
    lists = [each + [filler] * len(rest) for each, filler in zip(lists, (0, 0, 1))]
    masks["begin_mask"] += rest
    masks["end_mask"] += rest
    return AxisFrame(
        {0: axes},
        [_without(axes, masks["shrink_axis_mask"])],
        lambda order: Parameters(
            {at: [each[axis] for axis in order] for at, each in enumerate(lists, 1)},
            {name: sum(1 << order.index(axis) for axis in each) for name, each in masks.items()},
        ),
    )


def _gathering(op: Operation) -> AxisFrame:
    require(not setting(op, "batch_dims"), "it has batches")
    axes = _axes(op.operands[0])
    (axis,) = _counted([op.get("axis")], axes)
    taken = [*axes[:axis], *[axis] * len(_axes(op.operands[1])), *axes[axis + 1 :]]
    return AxisFrame(
        {0: axes}, [taken], lambda order: Parameters(attributes={"axis": order.index(axis)})
    )


def regrouped_labels(*shapes: Shape) -> list[Labels]:
    """Axes that are split or merged share a label. A dynamic size counts as a factor of -1."""
    products = [np.cumprod(np.array(shape, object)).tolist() for shape in shapes]
    require(products[0][-1:] == products[1][-1:], "a dynamic size is split or merged")
    ends = {1, *(set(products[0]) & set(products[1]))}

    def labelled(sizes: list[int]) -> list[int]:
        labels, label = [], 0
        for before, after in zip([1, *sizes], sizes):
            label += before in ends and after != before
            labels.append(label)
        return labels

    return list(map(labelled, products))


def _regrouping(op: Operation) -> AxisFrame:
    constant_integers(op.operands[1], "shape")
    shape = shape_of(op.result)
    taken, given = regrouped_labels(shape_of(op.operands[0]), shape)
    return AxisFrame(
        {0: taken},
        [given],
        lambda order: Parameters({1: [shape[axis] for axis in permutation(given, order)]}),
    )


_FRAMES: dict[str, Callable[[Operation], AxisFrame]] = {
    f"tfl.{name}": frame
    for names, frame in {
        "select": _elementwise,
        "softmax log_softmax l2_normalization fully_connected": _along_last,
        "concatenation pack unpack": _joining,
        "split split_v cumsum arg_max arg_min": _naming_axes,
        "reverse_v2": _reversing,
        "reduce_max reduce_min reduce_all reduce_any": _naming_axes,
        "mean sum reduce_prod": _accumulating,
        "slice tile pad padv2 mirror_pad broadcast_to": _per_axis,
        "strided_slice": _strided,
        "gather": _gathering,
        "reshape": _regrouping,
    }.items()
    for name in names.split()
}


def frame_of(op: Operation) -> AxisFrame | None:
    """None for an op that needs its axes as they are. Its shapes must make sense."""
    rule = _elementwise if spec_of(op).elementwise else _FRAMES.get(op.name)
    try:
        return rule(op) if rule else None
    except Declined:
        return None
