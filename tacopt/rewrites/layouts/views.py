"""A function's values as views of fewer tensors.

A transpose, or a reshape that only adds or drops sizes of 1, shows the same tensor in another
layout. The value that such ops begin from is the root of their results.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tacopt.analysis.arithmetic import RESHAPES
from tacopt.analysis.confirmation import both, confirmed_shapes
from tacopt.analysis.operands import as_stored, constant_integers, shape_of
from tacopt.dialects import dense_of, is_constant, is_ordered
from tacopt.dialects.shapes import ShapeError
from tacopt.ir import DYNAMIC, F32, Block, Operation, Value, shapes_agree
from tacopt.ir.elements import has_numpy_dtype
from tacopt.limits import MAX_FOLD_GROWTH, MAX_REWRITTEN_SPLAT
from tacopt.rewrites.layouts.frames import Arrangement, AxisFrame, Labels, frame_of, permutation

#: For each axis of a view, the root's axis that it is, or None for a size of 1.
Places = tuple[int | None, ...]
#: The root's axes without the sizes of 1. Views of one order hold the same bytes.
AxisOrder = tuple[int, ...]

#: The highest rank that every kernel for a transpose takes.
_MOST_AXES = 6


class TensorView(NamedTuple):
    root: Value
    places: Places

    @property
    def order(self) -> AxisOrder:
        return tuple(axis for axis in self.places if axis is not None)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(1 if axis is None else shape_of(self.root)[axis] for axis in self.places)

    def holding(self, order: Sequence[int]) -> "TensorView":
        """The view with its sizes of 1 where this one has them, and the other axes in `order`."""
        axes = iter(order)
        return self._replace(places=tuple(it if it is None else next(axes) for it in self.places))

    def widened(self, rank: int) -> Places:
        return (None,) * (rank - len(self.places)) + self.places

    def arranged(self, labels: Labels, order: Arrangement) -> "TensorView":
        """If it is broadcast, it gains no more axes than it must."""
        wide = self.widened(len(labels))
        places = tuple(wide[axis] for axis in permutation(labels, order))
        while len(places) > len(self.places) and places[0] is None:
            places = places[1:]
        return self._replace(places=places)


def replaceable_ops(block: Block, keep: Callable[[Operation], bool]) -> Iterator[Operation]:
    """The ops whose shapes follow from the inputs', and which may take another form."""
    unsure: set[Value] = set()
    for op in block:
        if not unsure.isdisjoint(op.operands) or not _has_true_shapes(op):
            unsure.update(op.results)
        elif op.operands and not (keep(op) or is_ordered(op)):
            is_local = all(user.parent is block for each in op.results for user, _ in each.uses)
            widens_weights = op.name == "tfl.dequantize" and is_constant(op.operands[0])
            if is_local and not widens_weights:
                yield op


class ViewGraph:
    """Sorts the ops of a block into those that make views, those with a frame, and the rest."""

    def __init__(self, block: Block, keep: Callable[[Operation], bool]) -> None:
        self.block, self.keep = block, keep
        self.viewing: dict[Operation, None] = {}
        self.frames: dict[Operation, AxisFrame] = {}
        self._views: dict[Value, TensorView] = {}
        for op in replaceable_ops(block, keep):
            self._sort(op)

    def view(self, value: Value) -> TensorView:
        if value not in self._views:
            sizes = enumerate(value.type.shape or ())
            places = tuple(None if size == 1 else axis for axis, size in sizes)
            self._views[value] = TensorView(value, places)
        return self._views[value]

    def ports(self, op: Operation) -> Iterator[tuple[TensorView, Labels | None]]:
        """The operands and then the results, each with its labels if it follows the op's frame."""
        frame = self.frames.get(op)
        for position, value in enumerate(op.operands):
            yield self.view(value), frame.operands.get(position) if frame else None
        for value in op.results:
            yield self.view(value), frame.results[value.index] if frame else None

    def is_weights(self, root: Value) -> bool:
        """Whether `root` can be stored in any layout, without the model growing much."""
        stored = as_stored(root)
        dense, quantization = dense_of(stored), stored.type.quantization
        if dense is None or not has_numpy_dtype(stored.type.element) or not stored.type.is_static:
            return False
        if quantization and not quantization.is_per_tensor:
            if quantization.axis not in self.view(stored).order:
                return False
            if len(quantization.scales) != shape_of(stored)[quantization.axis]:
                return False
        is_alone = len(stored.uses) == len(root.uses) == 1 and all(
            len(user.result.uses) == 1 for user in root.users if user in self.viewing
        )
        fits = (stored.type.size or 0) <= max(MAX_REWRITTEN_SPLAT, len(dense.data))
        is_free = not (root.op and root is not stored and self.keep(root.op))
        return fits and is_free and (is_alone or len(dense.data) <= MAX_FOLD_GROWTH)

    def _sort(self, op: Operation) -> None:
        if not all(map(_can_be_transposed, op.results)):
            return
        if view := self._shown_by(op):
            self.viewing[op], self._views[op.result] = None, view
        elif (frame := frame_of(op)) and all(
            _can_be_transposed(op.operands[at]) for at in frame.operands
        ):
            self.frames[op] = frame

    def _shown_by(self, op: Operation) -> TensorView | None:
        if op.name not in (*RESHAPES, "tfl.transpose"):
            return None
        source, *parameters = op.operands
        if source.type.element is not op.result.type.element or not _can_be_transposed(source):
            return None
        if not all(map(dense_of, parameters)):
            return None
        view, shape = self.view(source), shape_of(op.result)
        if op.name == "tfl.transpose":
            axes = constant_integers(parameters[0], "permutation")
            view = view._replace(places=tuple(view.places[axis] for axis in axes))
        elif len(shape) - shape.count(1) == len(view.order):
            ones = tuple(None if size == 1 else 0 for size in shape)
            view = view._replace(places=ones).holding(view.order)
        return view if view.shape == shape else None


def _has_true_shapes(op: Operation) -> bool:
    """Files also declare sizes that only a run decides, and those must not be built in."""
    if all(map(is_constant, op.results)):
        return True
    try:
        pairs = zip(confirmed_shapes(op), (type.shape for type in op.result_types))
    except ShapeError:
        return False
    return all(shapes_agree(true, said) and both(true, said) == true for true, said in pairs)


def _can_be_transposed(value: Value) -> bool:
    type, shape = value.type, value.type.shape
    if shape is None or len(shape) > _MOST_AXES or 0 in shape or shape.count(DYNAMIC) > 1:
        return False
    if type.quantization:
        return type.quantization.is_per_tensor and type.bits in (8, 16)
    is_signed = type.is_integer and not str(type.element).startswith("u")
    is_byte = type.is_integer and type.bits == 8
    return type.element is F32 or is_byte or (is_signed and type.bits in (1, 16, 32, 64))
