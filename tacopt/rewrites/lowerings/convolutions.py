"""Convolutions without groups, multipliers or a third axis, and 1x1 ones without strides."""

from dataclasses import replace

import numpy as np

from tacopt.analysis.declining import require
from tacopt.analysis.operands import (
    constant_array,
    constant_integers,
    shape_of,
    static_shape,
    unwidened,
)
from tacopt.dialects import is_absent, setting
from tacopt.dialects.mediapipe import transposed_window
from tacopt.ir import F32, Operation, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.movements import padded, picked, require_listable, sliced
from tacopt.rewrites.regrouping import like_weights

#: Each group, or each layer of a 3-D filter, costs ops of its own.
_MOST_GROUPS = 64
#: A filter that is filled up with zeros grows by no more than this factor.
_MOST_WIDENED = 16
#: What a 3-D convolution shares with a 2-D one.
_PLANE_ATTRIBUTES = (
    *("stride_h", "stride_w", "dilation_h_factor", "dilation_w_factor"),
    *("padding", "fused_activation_function"),
)


def _is_hybrid(op: Operation) -> bool:
    """Whether its kernel quantizes a float input, with a scale that depends on every element."""
    image, weights, _ = op.operands
    return image.type.is_float and not weights.type.is_float


def _require_pointwise(op: Operation) -> None:
    require(static_shape(op.operands[1])[1:-1] == (1, 1), "its filter is not 1x1")


def _share(constant: Value, channels: slice, build: Builder) -> Value:
    """The part of a filter or a bias that gives these output channels, with their scales."""
    if is_absent(constant):
        return constant
    require(constant.type.rank, "the bias is not a vector")
    element = constant.type.element
    if (quantization := element.quantization) and not quantization.is_per_tensor:
        require(quantization.axis == 0, "its scales are not by output channel")
        scales, zero_points = quantization.scales[channels], quantization.zero_points[channels]
        element = replace(quantization, scales=scales, zero_points=zero_points)
    return build.constant(np.array(constant_array(constant, "weights")[channels]), element)


@lowering("tfl.conv_2d", Exactness.ROUNDING)
def convolve_each_group(op: Operation, build: Builder) -> Value:
    """conv_2d(x, w) = concatenation(conv_2d(part of x, part of w) for each group)"""
    image, weights, bias = op.operands
    (outputs, *_, depth), channels = static_shape(weights), shape_of(image)[-1]
    require(0 < depth < channels, "it has no groups")
    groups = channels // depth
    require(channels % depth == outputs % groups == 0 < outputs, "its groups differ in size")
    require(groups <= _MOST_GROUPS, "it has too many groups")
    require(not _is_hybrid(op), "each part would be quantized with a scale of its own")
    parts = build.ops("tfl.split", [build.integers(3), image], [None] * groups, num_splits=groups)
    width, results = outputs // groups, []
    for start, part in zip(range(0, outputs, width), parts):
        shares = [_share(each, slice(start, start + width), build) for each in (weights, bias)]
        results.append(build.again(op, part, *shares))
    return build.op("tfl.concatenation", *results, axis=3, like=op.result)


@lowering("tfl.conv_2d", Exactness.ROUNDING)
def subsample_before_convolution(op: Operation, build: Builder) -> Value:
    """conv_2d(x, w, strides) = conv_2d(strided_slice(x), w), for a 1x1 filter"""
    _require_pointwise(op)
    image, weights, bias = op.operands
    strides = {1: op.get("stride_h"), 2: op.get("stride_w")}
    require(min(strides.values()) >= 1 < max(strides.values()), "it has no stride")
    require(not _is_hybrid(op), "the input would be quantized with another scale")
    sizes = shape_of(image)
    require(min(sizes[1:3]) > 0, "the image's size is dynamic, or zero")
    kept = {axis: range(0, sizes[axis], stride) for axis, stride in strides.items()}
    return build.again(op, sliced(image, kept, build), weights, bias, stride_h=1, stride_w=1)


@lowering("tfl.conv_2d", Exactness.ROUNDING)
def widen_pointwise_filter(op: Operation, build: Builder) -> Value:
    """conv_2d(x, w) = conv_2d(x, w widened with zeros), for a quantized 1x1 filter"""
    _require_pointwise(op)
    image, weights, bias = op.operands
    quantization = weights.type.quantization
    is_symmetric = quantization and quantization.bits <= 8 and not any(quantization.zero_points)
    require(is_symmetric, "its filter is not symmetric, of 8 bits or fewer")
    strides = op.get("stride_h"), op.get("stride_w")
    require(min(strides) >= 1, "a stride is not positive")
    # Under SAME, XNNPACK in LiteRT 2.1.6 goes wrong if a filter is smaller than its stride.
    if max(strides) <= 2:
        # SAME adds at most a row and a column, below and on the right, where they meet the zeros.
        padding, (rows, columns) = "SAME", strides if max(strides) == 2 else (1, 2)
    else:
        padding, (rows, columns) = "VALID", (1, 2)
        image = build.op("tfl.pad", image, build.integers([(0, 0), (0, 0), (0, 1), (0, 0)]))
    zeros = [(0, 0), (0, rows - 1), (0, columns - 1), (0, 0)]
    wide = build.constant(np.pad(constant_array(weights, "filter"), zeros), weights.type.element)
    undilated = {"dilation_h_factor": 1, "dilation_w_factor": 1}
    return build.again(op, image, wide, bias, like=op.result, padding=padding, **undilated)


@lowering("tfl.depthwise_conv_2d", Exactness.ROUNDING)
def repeat_channels_first(op: Operation, build: Builder) -> Value:
    """depthwise_conv_2d(x, w) = depthwise_conv_2d(each channel of x repeated, w), multiplier 1"""
    image, weights, bias = op.operands
    channels, outputs = shape_of(image)[-1], static_shape(weights)[-1]
    require(0 < channels < outputs and outputs % channels == 0, "it multiplies no channels")
    require_listable(outputs)
    repeated = picked(image, 3, [at * channels // outputs for at in range(outputs)], build)
    return build.again(op, repeated, weights, bias, like=op.result, depth_multiplier=1)


@lowering("tfl.depthwise_conv_2d", Exactness.ROUNDING)
def depthwise_as_convolution(op: Operation, build: Builder) -> Value:
    """depthwise_conv_2d(x, w) = conv_2d(x, w with zeros for other channels), for a multiplier"""
    image, weights, bias = op.operands
    channels, (_, height, width, outputs) = shape_of(image)[-1], static_shape(weights)
    require(0 < channels < outputs and outputs % channels == 0, "it multiplies no channels")
    require(channels <= _MOST_WIDENED, "it would do far more work")
    require(not _is_hybrid(op), "the input would be quantized in another way")
    require(weights.type.bits >= 8 and not is_absent(bias), "no kernel would take it")
    element, zero = unwidened(weights).type.element, 0
    if quantization := element.quantization:
        require(len(set(quantization.zero_points)) == 1, "its zero points differ")
        zero = quantization.zero_points[0]
        element = element if quantization.is_per_tensor else replace(quantization, axis=0)
    taps = constant_array(unwidened(weights), "filter")[0].transpose(2, 0, 1)
    dense = np.full((outputs, height, width, channels), zero, taps.dtype)
    dense[np.arange(outputs), :, :, np.arange(outputs) * channels // outputs] = taps
    filter = like_weights(build.constant(dense, element), weights, build)
    attributes = {name: setting(op, name) for name in _PLANE_ATTRIBUTES}
    return build.op("tfl.conv_2d", image, filter, bias, like=op.result, **attributes)


@lowering("tfl.conv_3d", Exactness.ROUNDING)
def conv_3d_as_conv_2d(op: Operation, build: Builder) -> Value:
    """conv_3d(x, w) = conv_2d(the frames under the filter, joined as channels), depth as batch"""
    volume, weights, bias = op.operands
    require(volume.type.element is weights.type.element is F32, "it is not float32")
    batch, _, height, width, channels = static_shape(volume)
    taps, rows, columns, filter_channels, outputs = static_shape(weights)
    require(all(each.type.size for each in (volume, weights, op.result)), "a tensor is empty")
    require(channels == filter_channels, "it has groups")
    require(taps <= _MOST_GROUPS, "its filter is too deep")
    frames = _frames_under_taps(op, taps, build)
    joined = build.op("tfl.concatenation", *frames, axis=4)
    images = build.reshape(joined, (batch * shape_of(joined)[1], height, width, taps * channels))
    kernel = build.op("tfl.transpose", weights, build.integers([4, 1, 2, 0, 3]))
    kernel = build.reshape(kernel, (outputs, rows, columns, taps * channels))
    bias = build.constant(np.zeros(outputs), F32) if is_absent(bias) else bias
    attributes = {name: setting(op, name) for name in _PLANE_ATTRIBUTES}
    planes = build.op("tfl.conv_2d", images, kernel, bias, **attributes)
    return build.reshape(planes, shape_of(op.result))


def _frames_under_taps(op: Operation, taps: int, build: Builder) -> list[Value]:
    """For each layer of a 3-D filter, the frames that it meets as it moves along the depth."""
    volume, steps = op.operands[0], shape_of(op.result)[1]
    stride, dilation = setting(op, "stride_d"), setting(op, "dilation_d_factor")
    require(min(stride, dilation) >= 1, "a stride or a dilation is not positive")
    travel = (steps - 1) * stride + 1
    missing = max(travel + (taps - 1) * dilation - shape_of(volume)[1], 0)
    volume = padded(volume, [(0, 0), (missing // 2, missing - missing // 2)], build)
    starts = range(0, taps * dilation, dilation)
    return [sliced(volume, {1: range(at, at + travel, stride)}, build) for at in starts]


@lowering("tfl.conv_3d_transpose", Exactness.ROUNDING)
def conv_3d_transpose_as_2d(op: Operation, build: Builder) -> Value:
    """conv_3d_transpose(x, w) = transpose_conv(the frames that reach each frame, as channels)"""
    sizes, weights, volume, bias = op.operands
    require(volume.type.element is weights.type.element is F32, "it is not float32")
    batch, depth, *plane, outputs = constant_integers(sizes, "output shape")
    _, _, height, width, channels = static_shape(volume)
    taps, rows, columns, *_ = static_shape(weights)
    require(volume.type.size and weights.type.size and min(depth, *plane), "a tensor is empty")
    require(taps <= _MOST_GROUPS, "its filter is too deep")
    attributes = {name: setting(op, name) for name in _PLANE_ATTRIBUTES}
    dilations = {attributes.pop(f"dilation_{axis}_factor") for axis in "hw"}
    require(dilations == {1}, "it is dilated along the height or the width")
    joined = build.op("tfl.concatenation", *_frames_reaching(op, depth, taps, build), axis=3)
    images = build.reshape(joined, (batch * depth, height, width, taps * channels))
    kernel = build.op("tfl.transpose", weights, build.integers([3, 1, 2, 0, 4]))
    kernel = build.reshape(kernel, (outputs, rows, columns, taps * channels))
    sizes = build.integers([batch * depth, *plane, outputs])
    planes = build.op("tfl.transpose_conv", sizes, kernel, images, bias, **attributes)
    return build.reshape(planes, (batch, depth, *plane, outputs))


def _frames_reaching(op: Operation, depth: int, taps: int, build: Builder) -> list[Value]:
    """For each layer of a filter, the frame that it takes to each of `depth` frames, or zeros."""
    batch, count, height, width, channels = shape_of(op.operands[2])
    stride, dilation = setting(op, "stride_d"), setting(op, "dilation_d_factor")
    require_listable(depth)
    frames = build.reshape(op.operands[2], (batch, count, height * width, channels))
    frames = padded(frames, [(0, 0), (0, 1)], build)
    cropped = max((count - 1) * stride + (taps - 1) * dilation + 1 - depth, 0) // 2
    reaching = []
    for tap in range(taps):
        sources, between = np.divmod(np.arange(depth) + cropped - tap * dilation, stride)
        sources[(between != 0) | (sources < 0) | (sources > count)] = count
        reaching.append(build.op("tfl.gather", frames, build.integers(sources), axis=1))
    return reaching


@lowering("tfl.custom", Exactness.ROUNDING)
def builtin_transpose_conv(op: Operation, build: Builder) -> Value:
    """Convolution2DTransposeBias(x, w, b) = transpose_conv(x, w, b)"""
    window = transposed_window(op)
    require(window and len(op.results) == 1, "it is not MediaPipe's transposed convolution")
    assert window is not None
    image, weights, bias = op.operands
    is_float = all(each.type.element is F32 for each in (*op.operands, op.result))
    require(is_float, "it is not float32")
    shapes = [static_shape(each) for each in (image, weights, op.result)]
    require(set(map(len, shapes)) == {4}, "its tensors are not of rank 4")
    (batch, *_, channels), (outputs, *_, depth), sizes = shapes
    fits = (batch, channels, outputs) == (sizes[0], depth, sizes[3])
    require(fits and bias.type.shape == (outputs,), "its shapes do not fit each other")
    operands = build.integers(sizes), weights, image, bias
    return build.op("tfl.transpose_conv", *operands, **window._asdict())
