"""Convolutions in the shapes that vector kernels are fast at: many channels, and few taps."""

from dataclasses import replace
from functools import partial, reduce
from itertools import pairwise
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tacopt.analysis.declining import require
from tacopt.analysis.operands import as_stored, constant_array, shape_of
from tacopt.analysis.windows import window_axes
from tacopt.dialects import is_absent, setting, tac
from tacopt.dialects.shapes.rules import replaced
from tacopt.ir import F32, Operation, Shape, Type, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.movements import padded_in_rows, sliced
from tacopt.rewrites.regrouping import like_weights

#: The channels that a vector kernel computes at once, and the taps that a depthwise one has.
_LANES, _MOST_TAPS = 16, 25
_SIDES = {1: "h", 2: "w"}
_CONVOLUTIONS = "tfl.conv_2d tfl.depthwise_conv_2d"
#: What a new convolution takes over. Its padding is a PAD.
_KEPT = (
    *("stride_h", "stride_w", "dilation_h_factor", "dilation_w_factor"),
    "fused_activation_function",
)


def _borders(op: Operation) -> dict[int, tuple[int, int]]:
    """What the op's own padding adds before and after the height and the width."""
    sizes = (size for each in (*op.operands[:2], op.result) for size in shape_of(each)[1:3])
    require(min(sizes) > 0, "the image's size is dynamic, or zero")
    return {axis: window.margins for axis, window in zip(_SIDES, window_axes(op))}


def _amounts(borders: dict[int, tuple[int, int]]) -> list[tuple[int, int]]:
    return [borders.get(axis, (0, 0)) for axis in range(4)]


def _bordered(image: Value, borders: dict[int, tuple[int, int]], build: Builder) -> Value:
    amounts = _amounts(borders)
    return build.op("tfl.pad", image, build.integers(amounts)) if np.any(amounts) else image


def _stored(weights: Value) -> tuple[NDArray[Any], Type]:
    """The elements of a constant, which may be behind a DEQUANTIZE, and their type."""
    stored = as_stored(weights)
    require(stored.type.bits >= 8, "its weights have fewer than 8 bits")
    return constant_array(stored, "weights"), stored.type.element


def _by_first_axis(element: Type, copies: int) -> Type:
    """`element` for a tensor whose channels come first, and come `copies` times over."""
    quantization = element.quantization
    if not quantization or quantization.is_per_tensor:
        return element
    scales, zero_points = quantization.scales * copies, quantization.zero_points * copies
    return replace(quantization, axis=0, scales=scales, zero_points=zero_points)


class _Filter(NamedTuple):
    """The weights of a plain convolution: by output, row, column and input."""

    values: NDArray[Any]
    element: Type

    @staticmethod
    def of(op: Operation) -> "_Filter":
        """A depthwise convolution of one channel is a plain one."""
        image, weights, _ = op.operands
        (values, element), axis = _stored(weights), 0
        if op.name == "tfl.depthwise_conv_2d":
            require(image.type.is_float == weights.type.is_float, "it is hybrid")
            values, axis = np.swapaxes(values, 0, 3), 3
        require(values.size and values.shape[3] == shape_of(image)[3], "it has groups")
        quantization = element.quantization
        require(not quantization or quantization.axis in (None, axis), "its scales are odd")
        require(not quantization or len({*quantization.zero_points}) == 1, "its zeros differ")
        return _Filter(values, _by_first_axis(element, 1))

    def padded(self, axis: int, before: int, after: int) -> NDArray[Any]:
        zero = self.element.quantization.zero_points[0] if self.element.quantization else 0
        return np.pad(self.values, _amounts({axis: (before, after)}), constant_values=zero)


def _row_axis(op: Operation, length: int) -> int:
    """The axis along which pixels follow each other in memory, where rows have this length."""
    axis = 2 if length > 1 else 1
    require(setting(op, f"dilation_{_SIDES[axis]}_factor") == 1, "it is dilated")
    return axis


def _lengthened(op: Operation, axis: int, size: int) -> dict[int, tuple[int, int]]:
    """The op's own borders, with further zeros if its input's `axis` is shorter than `size`."""
    borders = _borders(op)
    before, _ = borders[axis]
    return borders | {axis: (before, max(size - before - shape_of(op.operands[0])[axis], 0))}


def _convolved(
    op: Operation, image: Value, weights: _Filter, bias: Value, build: Builder, **changes: int
) -> Value:
    constant = like_weights(build.constant(*weights), op.operands[1], build)
    attributes: dict[str, Any] = {name: setting(op, name) for name in _KEPT} | changes
    element = op.result.type.element
    return build.op("tfl.conv_2d", image, constant, bias, element=element, **attributes)


@lowering(_CONVOLUTIONS, Exactness.ROUNDING)
def convolve_neighbours_at_once(op: Operation, build: Builder) -> Value:
    """conv_2d(x, w) = reshape(conv_2d(x, w at several offsets)), where w has few outputs"""
    weights, shape, bias = _Filter.of(op), shape_of(op.result), op.operands[2]
    axis = _row_axis(op, shape[2])
    count = _neighbours(shape[axis], _LANES // len(weights.values))
    require(count > 1, "it has enough outputs, or too few pixels")
    name = f"stride_{_SIDES[axis]}"
    groups, travel = ceil(shape[axis] / count), (count - 1) * op.get(name)
    copies = [weights.padded(axis, at, travel - at) for at in range(0, travel + 1, op.get(name))]
    wide = _Filter(np.concatenate(copies), _by_first_axis(weights.element, count))
    stride = count * op.get(name)
    borders = _lengthened(op, axis, (groups - 1) * stride + wide.values.shape[axis])
    image = _bordered(op.operands[0], borders, build)
    bias = bias if is_absent(bias) else _repeated(bias, count, build)
    pixels = _convolved(op, image, wide, bias, build, **{name: stride})
    pixels = build.reshape(pixels, replaced(shape, axis, groups * count))
    return sliced(pixels, {axis: range(shape[axis])}, build)


def _neighbours(size: int, most: int) -> int:
    """How many pixels to compute at once. A number that divides `size` saves a slice."""
    most = min(most, size)
    return next((n for n in range(most, max(most * 2 // 3, 0), -1) if size % n == 0), most)


def _repeated(bias: Value, count: int, build: Builder) -> Value:
    values, element = _stored(bias)
    require(values.ndim == 1, "the bias is not a vector")
    wide = build.constant(np.tile(values, count), _by_first_axis(element, count))
    return like_weights(wide, bias, build)


@lowering(_CONVOLUTIONS, Exactness.ROUNDING)
def stride_into_channels(op: Operation, build: Builder) -> Value:
    """conv_2d(x, w, stride s) = conv_2d(x and w with each s pixels as one), for few channels"""
    weights, sizes = _Filter.of(op), shape_of(op.operands[0])
    axis = _row_axis(op, max(sizes[2], weights.values.shape[2], shape_of(op.result)[2]))
    name, taps = f"stride_{_SIDES[axis]}", weights.values.shape[axis]
    stride = op.get(name)
    require(stride > 1 and sizes[3] < _LANES, "it has no stride, or enough channels")
    values = weights.padded(axis, 0, -taps % stride)
    size = (shape_of(op.result)[axis] - 1) * stride + values.shape[axis]
    image = padded_in_rows(op.operands[0], _amounts(_lengthened(op, axis, size)), build)
    is_hybrid = tac.inference_type(op) == tac.HYBRID
    require(shape_of(image)[axis] == size or not is_hybrid, "its scale would change")
    image = sliced(image, {axis: range(size)}, build)

    def folded(shape: Shape) -> Shape:
        return replaced(replaced(shape, axis, shape[axis] // stride), 3, shape[3] * stride)

    image = build.reshape(image, folded(shape_of(image)))
    deep = weights._replace(values=values.reshape(folded(values.shape)))
    return _convolved(op, image, deep, op.operands[2], build, **{name: 1})


@lowering("tfl.depthwise_conv_2d", Exactness.ROUNDING)
def depthwise_in_parts(op: Operation, build: Builder) -> Value:
    """depthwise_conv_2d(x, w) = a sum of depthwise_conv_2d(part of x, part of w), for a large w"""
    image, weights, bias = op.operands
    require(all(each.type.element is F32 for each in op.operands), "it is not float32")
    (values, element), borders = _stored(weights), _borders(op)
    axis = 1 if values.shape[1] >= values.shape[2] else 2
    taps, across = values.shape[axis], values.shape[3 - axis]
    require(across <= _MOST_TAPS < taps * across, "its filter is small, or large both ways")
    parts = ceil(taps / (_MOST_TAPS // across))
    image, dilation = (
        _bordered(image, borders, build),
        setting(op, f"dilation_{_SIDES[axis]}_factor"),
    )
    size, sums = shape_of(image)[axis], []
    for start, stop in pairwise(taps * part // parts for part in range(parts + 1)):
        seen = sliced(
            image, {axis: range(start * dilation, size - (taps - stop) * dilation)}, build
        )
        part = build.constant(np.take(values, range(start, stop), axis), element)
        offset = build.constant(np.zeros(values.shape[3]), F32) if start else bias
        operands = seen, like_weights(part, weights, build), offset
        sums.append(build.again(op, *operands, padding="VALID", fused_activation_function="NONE"))
    total = reduce(partial(build.op, "tfl.add"), sums[:-1])
    activation = setting(op, "fused_activation_function")
    return build.op("tfl.add", total, sums[-1], fused_activation_function=activation)


@lowering("tfl.transpose_conv", Exactness.ROUNDING)
def upsample_by_depth_to_space(op: Operation, build: Builder) -> Value:
    """transpose_conv(x, w, s) = depth_to_space(conv_2d(x, each tap of w), s), where w is s x s"""
    _, weights, image, bias = op.operands
    require(image.type.element is weights.type.element is F32, "it is not float32")
    (values, element), size = _stored(weights), op.get("stride_h")
    outputs, *taps, depth = values.shape
    require(taps == [size, op.get("stride_w")] == [size, size] and size > 1, "its taps overlap")
    filters = values.transpose(1, 2, 0, 3).reshape(size * size * outputs, 1, 1, depth)
    zeros = np.zeros(len(filters))
    bias = build.constant(zeros, F32) if is_absent(bias) else _repeated(bias, size * size, build)
    operands = image, like_weights(build.constant(filters, element), weights, build), bias
    activation = setting(op, "fused_activation_function")
    deep = build.op("tfl.conv_2d", *operands, fused_activation_function=activation)
    return build.op("tfl.depth_to_space", deep, like=op.result, block_size=size)
