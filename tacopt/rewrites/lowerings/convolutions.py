"""Convolutions without groups, and 1x1 convolutions without strides."""

from dataclasses import replace

import numpy as np

from tacopt.dialects import is_absent
from tacopt.ir import Operation, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering, require
from tacopt.rewrites.movements import sliced
from tacopt.rewrites.operands import constant_array, shape_of, static_shape

#: Each group costs ops of its own.
_MOST_GROUPS = 64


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
    """conv_2d(x, w) = conv_2d(x, w with a column of zeros, SAME), for a quantized 1x1 filter"""
    _require_pointwise(op)
    image, weights, bias = op.operands
    quantization = weights.type.quantization
    is_symmetric = quantization and quantization.bits == 8 and not any(quantization.zero_points)
    require(is_symmetric, "its filter is not symmetric int8")
    # SAME adds at most one column to the image, on the right, where it meets the zeros.
    stored = np.pad(constant_array(weights, "filter"), [(0, 0), (0, 0), (0, 1), (0, 0)])
    wide = build.constant(stored, weights.type.element)
    return build.again(op, image, wide, bias, like=op.result, padding="SAME", dilation_w_factor=1)
