"""Moving pixels between depth and space, for strides and for upsampling, with the plainest ops."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tacopt.analysis.declining import require
from tacopt.analysis.operands import constant_array, static_shape
from tacopt.analysis.windows import margins, window_axes
from tacopt.dialects import integers_of, is_absent, setting
from tacopt.ir import Operation, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.movements import require_listable, sliced
from tacopt.rewrites.picking import concatenated, finer, quantization_of, quantized_type, taken

#: The kernel for int8 counts a pixel's place in these parts.
_PARTS = 1024


def _moved(value: Value, count: int, source: int, to: int, build: Builder) -> Value:
    """Cut one axis into `count` parts, and join them along another."""
    size = static_shape(value)[source] // count
    parts = [
        sliced(value, {source: range(at * size, (at + 1) * size)}, build) for at in range(count)
    ]
    return concatenated(parts, to, build)


def _into_space(image: Value, rows: int, columns: int, build: Builder) -> Value:
    batch, height, width, depth = static_shape(image)
    shape = batch, height * rows, width * columns, depth // (rows * columns)
    return build.reshape(_moved(image, rows, 3, 2, build), shape)


def _into_depth(image: Value, rows: int, columns: int, build: Builder) -> Value:
    batch, height, width, depth = static_shape(image)
    lines = build.reshape(image, (batch, height // rows, rows * width // columns, columns * depth))
    return _moved(lines, rows, 2, 3, build)


@lowering("tfl.depth_to_space", Exactness.BITWISE)
def depth_to_space_as_slices(op: Operation, build: Builder) -> Value:
    """depth_to_space(x) = reshape(the channels for each row of a block, side by side)"""
    return _into_space(op.operands[0], op.get("block_size"), op.get("block_size"), build)


@lowering("tfl.space_to_depth", Exactness.BITWISE)
def space_to_depth_as_slices(op: Operation, build: Builder) -> Value:
    """space_to_depth(x) = the rows of each block, joined as channels"""
    return _into_depth(op.operands[0], op.get("block_size"), op.get("block_size"), build)


def _unpadded(image: Value) -> tuple[Value, list[int]]:
    """The image before a pad of its rows and columns, and how much is in front of each axis."""
    pad = image.defined_by("tfl.pad")
    amounts = (pad and integers_of(pad.operands[1])) or []
    if pad and len(amounts) == 8 and not any(amounts[:2] + amounts[6:]) and min(amounts) >= 0:
        return pad.operands[0], amounts[::2]
    return image, [0] * 4


@lowering("tfl.conv_2d", Exactness.ROUNDING, fuses="tfl.pad")
def convolve_blocks(op: Operation, build: Builder) -> Value:
    """conv_2d(x, w, s) = conv_2d(space_to_depth(pad(x), s), w arranged likewise, 1)"""
    (image, weights, bias), axes = op.operands, window_axes(op)
    require(axes and max(axis.stride for axis in axes) > 1, "it has no stride")
    require(all(axis.dilation == 1 for axis in axes), "it is dilated")
    require(image.type.is_float == weights.type.is_float, "it quantizes its input as it runs")
    require(static_shape(image)[3] == static_shape(weights)[3], "it has groups")
    require(image.type.size and weights.type.size and op.result.type.size, "a tensor is empty")
    strides, taps = [each.stride for each in axes], [-(-each.taps // each.stride) for each in axes]
    (image, leading), amounts, kept = _unpadded(image), [(0, 0)] * 4, {}
    for at, axis, count in zip((1, 2), axes, taps):
        before, size = leading[at] + axis.margins[0], static_shape(image)[at]
        read = (static_shape(op.result)[at] + count - 1) * axis.stride - before
        amounts[at], kept[at] = (before, max(read - size, 0)), range(min(read, size))
    image = sliced(image, kept, build)
    if np.any(amounts):
        image = build.op("tfl.pad", image, build.integers(amounts))
    blocks = _in_blocks(weights, taps, strides).transpose(0, 1, 3, 2, 4, 5)
    filters = build.constant(blocks.reshape(len(blocks), *taps, -1), weights.type.element)
    operands = _into_depth(image, strides[0], strides[1], build), filters, bias
    return build.again(op, *operands, like=op.result, padding="VALID", stride_h=1, stride_w=1)


def _in_blocks(weights: Value, taps: Sequence[int], strides: Sequence[int]) -> np.ndarray:
    """A filter that is filled up with zeros, with each of its sides as taps and phases."""
    filters, quantization = constant_array(weights, "filter"), weights.type.quantization
    zeros = set(quantization.zero_points) if quantization else {0}
    require(len(zeros) == 1, "its filter has several zero points")
    require(not quantization or quantization.axis in (None, 0), "its scales are not by output")
    require_listable(math.prod((*taps, *strides)))
    extra = [(0, n * stride - old) for n, stride, old in zip(taps, strides, filters.shape[1:])]
    filters = np.pad(filters, [(0, 0), *extra, (0, 0)], constant_values=zeros.pop())
    return filters.reshape(len(filters), taps[0], strides[0], taps[1], strides[1], -1)


def _for_each_phase(constant: Value, values: np.ndarray, phases: int, build: Builder) -> Value:
    """A filter or a bias, whose scales are repeated as its output channels are."""
    element = constant.type.element
    if (quantization := element.quantization) and not quantization.is_per_tensor:
        require(quantization.axis == 0, "its scales are not by output channel")
        scales, zeros = quantization.scales * phases, quantization.zero_points * phases
        element = replace(quantization, scales=scales, zero_points=zeros)
    return build.constant(values, element)


@lowering("tfl.transpose_conv", Exactness.ROUNDING)
def transpose_conv_by_phases(op: Operation, build: Builder) -> Value:
    """transpose_conv(x, w, s) = depth_to_space(transpose_conv(x, the s * s phases of w, 1))"""
    _, weights, image, bias = op.operands
    strides, filters = (op.get("stride_h"), op.get("stride_w")), constant_array(weights, "filter")
    require(min(strides) >= 1 < max(strides), "it has no stride")
    (batch, *counts, depth), (_, *sizes, outputs) = static_shape(image), static_shape(op.result)
    require(filters.size and min(sizes) > 0, "a tensor is empty")
    kept, taps = {}, []
    for axis, count, size, stride in zip((1, 2), counts, sizes, strides):
        start, _ = margins(size, filters.shape[axis], stride, op.get("padding"))
        kept[axis] = range(start, start + size)
        taps.append(
            max(-(-filters.shape[axis] // stride), -(-kept[axis].stop // stride) - count + 1)
        )
    phases = strides[0] * strides[1]
    filters = _in_blocks(weights, taps, strides).transpose(2, 4, 0, 1, 3, 5)
    filters = filters.reshape(phases * outputs, *taps, depth)
    if not is_absent(bias):
        bias = _for_each_phase(bias, np.tile(constant_array(bias, "bias"), phases), phases, build)
    shape = build.integers([batch, *(a + b - 1 for a, b in zip(counts, taps)), phases * outputs])
    operands = shape, _for_each_phase(weights, filters, phases, build), image, bias
    # A convolution would do as well, but its kernel rounds in another way.
    deep = build.again(op, *operands, padding="VALID", stride_h=1, stride_w=1)
    return sliced(_into_space(deep, *strides, build), kept, build)


def _neighbours(op: Operation, old: int, new: int) -> tuple[list[int], list[int], np.ndarray]:
    """The two pixels that each new one lies between, and the parts of it that the second gives."""
    edge = int(setting(op, "align_corners") and new > 1)
    step = (_PARTS * (old - edge) + (new - edge) // 2) // (new - edge)
    places = np.arange(new) * step + setting(op, "half_pixel_centers") * (step // 2 - _PARTS // 2)
    first, share = np.divmod(np.clip(places, 0, _PARTS * (old - 1)), _PARTS)
    return first.tolist(), np.minimum(first + 1, old - 1).tolist(), share


@lowering("tfl.resize_bilinear", Exactness.ROUNDING)
def resize_by_blending(op: Operation, build: Builder) -> Value:
    """resize_bilinear(x) = a * (1 - t) + b * t in int16, for neighbours along each axis of int8"""
    image, element = op.operands[0], quantization_of(op.result)
    is_int8 = element.bits == 8 and element.storage.signed
    require(is_int8 and image.type.element is element, "it is not int8 with one scale")
    shape, wanted = static_shape(image), static_shape(op.result)
    image = build.op("tfl.quantize", image, element=finer(element))
    for axis in (axis for axis in (2, 1) if shape[axis] != wanted[axis]):
        require_listable(wanted[axis])
        first, second, share = _neighbours(op, shape[axis], wanted[axis])
        terms = []
        for indices, parts in ((first, _PARTS - share), (second, share)):
            along = parts.reshape([-1 if each == axis else 1 for each in range(4)])
            factor = build.constant(along, quantized_type(16, 1 / _PARTS))
            terms.append(build.op("tfl.mul", taken(image, axis, indices, build), factor))
        image = build.op("tfl.add", *terms)
    return build.op("tfl.quantize", image, like=op.result)
