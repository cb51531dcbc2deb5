"""Slices with any masks, strides and rank, as plain ones of rank 4."""

from itertools import pairwise

from tacopt.analysis.declining import require
from tacopt.analysis.operands import constant_array, constant_integers, shape_of, static_shape
from tacopt.dialects import setting
from tacopt.dialects.shapes.rules import normal_axis, product
from tacopt.dialects.shapes.slicing import WHOLE, strided_axes
from tacopt.ir import DYNAMIC, Operation, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.movements import picked, require_listable, require_movable, sliced
from tacopt.rewrites.regrouping import changed, result_shape

#: Each is an op, and an operand of one concatenation.
_MOST_SLICES = 15


def _is_whole(taken: slice) -> bool:
    return taken in (WHOLE, slice(0, None, 1))


@lowering("tfl.strided_slice", Exactness.BITWISE)
def strided_slice_without_masks(op: Operation, build: Builder) -> Value:
    """strided_slice(x) = reshape(slice(x) at rank 4), with a gather for a negative stride"""
    value, shape = op.operands[0], result_shape(op)
    ranges = {}
    for axis, (taken, size) in enumerate(zip(strided_axes(op).slices, shape_of(value))):
        if not _is_whole(taken):
            require(size != DYNAMIC, "it cuts a dynamic dimension")
            ranges[axis] = range(size)[taken]
    falling = {axis: kept for axis, kept in ranges.items() if kept.step < 0 and len(kept) > 1}
    value = sliced(value, {a: kept for a, kept in ranges.items() if a not in falling}, build)
    for axis, kept in falling.items():
        value = picked(value, axis, kept, build)
    return changed(op, build.reshape(value, shape))


@lowering("tfl.strided_slice", Exactness.BITWISE)
def strided_slice_at_own_rank(op: Operation, build: Builder) -> Value:
    """strided_slice(x) = reshape(strided_slice(x) with open ends as its only masks)"""
    value, shape = op.operands[0], result_shape(op)
    require(not value.type.is_static, "the shape is static")
    cuts = [
        taken if size == DYNAMIC else slice(*taken.indices(size))
        for taken, size in zip(strided_axes(op).slices, shape_of(value))
    ]
    require(all(cut.step > 0 for cut in cuts), "a stride is negative")
    # A model is first set up with dynamic sizes of 1, and a reshape of nothing would then fail.
    dynamic = [cut for cut, size in zip(cuts, shape_of(value)) if size == DYNAMIC]
    require(all(range(1)[cut] for cut in dynamic), "it needs a dynamic size to be more than 1")
    bounds = zip(*((cut.start or 0, cut.stop or 0, cut.step) for cut in cuts))
    open_ended = sum(1 << axis for axis, cut in enumerate(cuts) if cut.stop is None)
    part = build.op("tfl.strided_slice", value, *map(build.integers, bounds), end_mask=open_ended)
    return changed(op, build.reshape(part, shape))


@lowering("tfl.slice", Exactness.BITWISE)
def regroup_slice(op: Operation, build: Builder) -> Value:
    """slice(x) = reshape(slice(x) at rank 4), in steps if many axes are cut"""
    value, begin, _ = op.operands
    ranges = {}
    for axis, (start, size) in enumerate(zip(constant_integers(begin, "start"), result_shape(op))):
        if shape_of(value)[axis] != DYNAMIC:
            ranges[axis] = range(start, start + size)
        else:
            require((start, size) == (0, DYNAMIC), "it cuts a dynamic dimension")
    return changed(op, sliced(value, ranges, build))


def _turns(indices: list[int]) -> list[range]:
    """The fewest evenly rising ranges that give `indices` when they take turns, if any do."""
    for count in range(1, min(len(indices) // 2, _MOST_SLICES) + 1):
        step = indices[count] - indices[0]
        is_even = all(late - early == step for early, late in zip(indices, indices[count:]))
        if step > 0 and is_even and len(indices) % count == 0:
            return [range(a, b + 1, step) for a, b in zip(indices[:count], indices[-count:])]
    return []


def _runs(indices: list[int]) -> list[range]:
    cuts = [at for at in range(1, len(indices)) if indices[at] != indices[at - 1] + 1]
    return [range(indices[a], indices[b - 1] + 1) for a, b in pairwise([0, *cuts, len(indices)])]


@lowering("tfl.gather", Exactness.BITWISE)
def gather_as_slices(op: Operation, build: Builder) -> Value:
    """gather(x, constants) = concatenation(slices of x), for a few runs or for sliding windows"""
    value, shape = op.operands[0], static_shape(op.operands[0])
    axis = normal_axis(op.get("axis"), len(shape))
    require_listable(product(static_shape(op.operands[1])))
    indices = constant_array(op.operands[1], "indices").ravel().tolist()
    require_movable(value)
    require(value.type.element is op.result.type.element, "it changes the element type")
    require(not setting(op, "batch_dims") and 0 not in shape, "it has batches, or is empty")
    require(indices and 0 <= min(indices) <= max(indices) < shape[axis], "an index is out of range")
    image = build.reshape(
        value, (1, product(shape[:axis]), shape[axis], product(shape[axis + 1 :]))
    )
    runs, turns = _runs(indices), _turns(indices)
    ranges, along = (turns, 3) if 0 < len(turns) < len(runs) else (runs, 2)
    require(len(ranges) <= _MOST_SLICES, "it would take too many slices")
    parts = [sliced(image, {2: each}, build) for each in ranges]
    joined = build.op("tfl.concatenation", *parts, axis=along) if parts[1:] else parts[0]
    return build.reshape(joined, result_shape(op))
