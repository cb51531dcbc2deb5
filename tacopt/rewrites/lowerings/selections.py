"""Ops that pick elements by a pattern that is known, as slices and joins or as a product."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tacopt.analysis.declining import require
from tacopt.analysis.operands import constant_array, constant_integers, static_shape
from tacopt.dialects import setting
from tacopt.dialects.shapes.slicing import strided_axes
from tacopt.ir import Operation, Shape, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.movements import require_listable
from tacopt.rewrites.picking import mixed, quantization_of, taken

_MOST_WEIGHTS = 2**18


class _Picks(NamedTuple):
    #: The shape in which the operand is seen.
    view: Shape
    indices: dict[int, Sequence[int]]


def _gathered(op: Operation, shape: Shape) -> _Picks:
    require(not setting(op, "batch_dims"), "it has batch dimensions")
    indices = constant_array(op.operands[1], "indices").ravel().tolist()
    return _Picks(shape, {op.get("axis") % len(shape): indices})


def _gathered_nd(op: Operation, shape: Shape) -> _Picks:
    places = constant_array(op.operands[1], "indices")
    sizes = shape[: places.shape[-1]]
    require(places.size and np.all((places >= 0) & (places < sizes)), "an index is out of range")
    rows = np.ravel_multi_index(tuple(places.reshape(-1, len(sizes)).T), sizes)
    return _Picks((math.prod(sizes), *shape[len(sizes) :]), {0: np.ravel(rows).tolist()})


def _strided(op: Operation, shape: Shape) -> _Picks:
    cuts = zip(shape, strided_axes(op).slices)
    return _Picks(shape, dict(enumerate(range(size)[cut] for size, cut in cuts)))


def _reversed(op: Operation, shape: Shape) -> _Picks:
    axes = constant_integers(op.operands[1], "axes")
    require(all(-len(shape) <= axis < len(shape) for axis in axes), "an axis is out of range")
    return _Picks(shape, {axis % len(shape): range(shape[axis])[::-1] for axis in axes})


def _spread(op: Operation, shape: Shape) -> _Picks:
    wanted = static_shape(op.result)
    view = (1,) * (len(wanted) - len(shape)) + shape
    grown = [axis for axis, size in enumerate(wanted) if size != view[axis]]
    return _Picks(view, {axis: [0] * wanted[axis] for axis in grown})


def _nearest(op: Operation, shape: Shape) -> _Picks:
    """The kernel finds each pixel in float32, so this does too."""
    require(len(shape) == 4, "it is not an image")
    corners, centres = setting(op, "align_corners"), setting(op, "half_pixel_centers")
    indices: dict[int, Sequence[int]] = {}
    for axis in (1, 2):
        old, new = shape[axis], static_shape(op.result)[axis]
        edge = int(corners and new > 1)
        scale = np.float32(old - edge) / np.float32(new - edge)
        places = (np.arange(new, dtype=np.float32) + np.float32(0.5 * centres)) * scale
        nearest = np.floor(places.astype(float) + 0.5 * corners)
        indices[axis] = np.minimum(nearest, old - 1).astype(int).tolist()
    return _Picks(shape, indices)


_PATTERNS: dict[str, Callable[[Operation, Shape], _Picks]] = {
    "tfl.gather": _gathered,
    "tfl.gather_nd": _gathered_nd,
    "tfl.strided_slice": _strided,
    "tfl.reverse_v2": _reversed,
    "tfl.broadcast_to": _spread,
    "tfl.resize_nearest_neighbor": _nearest,
}


def _picks(op: Operation) -> _Picks:
    """With the axes that change, in the order that keeps the tensor smallest on the way."""
    data = op.operands[0]
    require(data.type.element is op.result.type.element, "it changes the type too")
    shape = static_shape(data)
    require(shape or op.name == "tfl.broadcast_to", "it is a scalar")
    for size in (*shape, *static_shape(op.result)):
        require_listable(size)
    view, indices = _PATTERNS[op.name](op, shape)
    changed = [axis for axis, kept in indices.items() if list(kept) != list(range(view[axis]))]
    changed.sort(key=lambda axis: (len(indices[axis]) / view[axis], -axis))
    return _Picks(view, {axis: indices[axis] for axis in changed})


def _take_all(value: Value, indices: dict[int, Sequence[int]], build: Builder) -> Value:
    for axis, kept in indices.items():
        value = taken(value, axis, kept, build)
    return value


@lowering(tuple(_PATTERNS), Exactness.BITWISE)
def pick_by_slices(op: Operation, build: Builder) -> Value:
    """pick(x) = concatenation(slices of x), for a gather, a reversal, a repeat or a step"""
    view, indices = _picks(op)
    # A slice along the columns of one image is what this gives, so that is as far as it goes.
    is_final = op.name == "tfl.strided_slice" and len(view) == 4 and view[0] == 1
    is_final = is_final and [(a, kept[0] < kept[-1]) for a, kept in indices.items()] == [(2, True)]
    require(not is_final, "it is a slice of columns already")
    picked = _take_all(build.reshape(op.operands[0], view), indices, build)
    return build.reshape(picked, static_shape(op.result))


@lowering(tuple(_PATTERNS), Exactness.BITWISE)
def pick_channels_by_product(op: Operation, build: Builder) -> Value:
    """pick(x) = conv_2d(x, a 1x1 filter of zeros and ones), along the last axis of quantized x"""
    (view, indices), element = _picks(op), quantization_of(op.result)
    channels = np.array(indices.pop(len(view) - 1, ()), int)
    require(channels.size, "it keeps the last axis as it is")
    require(0 <= channels.min() <= channels.max() < view[-1], "an index is out of range")
    require(channels.size * view[-1] <= _MOST_WEIGHTS, "the filter would be too large")
    *outer, _ = (1, *view)
    image = build.reshape(op.operands[0], (1, math.prod(outer[:-1]), outer[-1], view[-1]))
    image = mixed(image, channels[:, None] == np.arange(view[-1]), 0, element, build)
    picked = _take_all(build.reshape(image, (*view[:-1], channels.size)), indices, build)
    return build.reshape(picked, static_shape(op.result))
