"""Forms that keep within Vela's limits on strides, axes and types."""

import math

import numpy as np

from tacopt.analysis.declining import Declined, require
from tacopt.analysis.operands import constant_array, constant_axis, constant_integers, static_shape
from tacopt.analysis.windows import WindowAxis, window_axes
from tacopt.backends.ethos_u.conditions import (
    LONGEST_AXIS,
    LONGEST_MEAN,
    LONGEST_SEARCH,
    WIDEST_STRIDE,
)
from tacopt.dialects import dense_of, setting
from tacopt.ir import I32, Operation, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.movements import require_listable, sliced, transposed
from tacopt.rewrites.picking import divisors, quantization_of, quantized_type


def _padded_with_lowest(value: Value, amounts: list[tuple[int, int]], build: Builder) -> Value:
    element = quantization_of(value)
    lowest = build.constant(element.storage.limited_to(None).range[0], element)
    return build.op("tfl.padv2", value, build.integers(amounts), lowest)


def _window(op: Operation) -> list[WindowAxis]:
    require(0 not in static_shape(op.operands[0]), "the tensor is empty")
    quantization_of(op.operands[0])
    require(axes := window_axes(op), "its window is malformed")
    return axes


@lowering("conv_2d max_pool_2d", Exactness.BITWISE)
def pad_before_window(op: Operation, build: Builder) -> Value:
    """window(x, SAME) = window(pad(x), VALID), for a quantized convolution or maximum"""
    image, *rest = op.operands
    amounts = [(0, 0), *(axis.margins for axis in _window(op)), (0, 0)]
    require(np.any(amounts), "it pads nothing")
    if op.name == "tfl.conv_2d":
        image = build.op("tfl.pad", image, build.integers(amounts))
    else:
        image = _padded_with_lowest(image, amounts, build)
    return build.again(op, image, *rest, like=op.result, padding="VALID")


@lowering("pad padv2", Exactness.BITWISE)
def pad_then_crop(op: Operation, build: Builder) -> Value:
    """pad(x) = slice(pad(x) by one more row), which Vela does not fold into a convolution"""
    image, amounts, *filler = op.operands
    require(len(shape := static_shape(op.result)) == 4, "it is not an image")
    more = np.reshape(constant_integers(amounts, "padding"), (4, 2))
    more[1, 1] += 1
    taller = build.again(op, image, build.integers(more), *filler)
    return sliced(taller, {1: range(shape[1])}, build)


def _shorter_stride(axis: WindowAxis) -> tuple[int, int]:
    """The longest stride whose windows include those of `axis`, and the first of these."""
    for stride in range(WIDEST_STRIDE, 1, -1):
        first, rest = divmod(axis._replace(stride=stride).margins[0] - axis.margins[0], stride)
        if first >= 0 and not rest and not axis.stride % stride:
            return stride, first
    return 1, axis._replace(stride=1).margins[0] - axis.margins[0]


@lowering("conv_2d depthwise_conv_2d max_pool_2d average_pool_2d", Exactness.BITWISE)
def subsample_after_window(op: Operation, build: Builder) -> Value:
    """window(x, strides) = strided_slice(window(x, strides of 3 at most)), for quantized x"""
    axes, strides, kept = _window(op), [], {}
    require(max(axis.stride for axis in axes) > WIDEST_STRIDE, "its strides are short")
    for at, axis in enumerate(axes, 1):
        stride, first = _shorter_stride(axis)
        step = axis.stride // stride
        kept[at] = range(first, first + step * static_shape(op.result)[at], step)
        strides.append(stride)
    return sliced(
        build.again(op, *op.operands, stride_h=strides[0], stride_w=strides[1]), kept, build
    )


@lowering("tfl.transpose", Exactness.BITWISE)
def transpose_in_halves(op: Operation, build: Builder) -> Value:
    """transpose(x) = concatenation(transpose(each half of x along its longest axis))"""
    value, order = op.operands
    shape = static_shape(value)
    quantization_of(value)
    require(math.prod(shape) > LONGEST_AXIS, "the tensor is small")
    axis, size = shape.index(max(shape)), max(shape)
    halves = (sliced(value, {axis: it}, build) for it in (range(size // 2), range(size // 2, size)))
    place = [each % len(shape) for each in constant_integers(order, "order")].index(axis)
    parts = [build.op("tfl.transpose", half, order) for half in halves]
    return build.op("tfl.concatenation", *parts, axis=place)


@lowering("tfl.mean", Exactness.BITWISE)
def mean_within_one_image(op: Operation, build: Builder) -> Value:
    """mean(x, axes) = reshape(mean(x as one image, its rows or its columns)), for quantized x"""
    value, shape = op.operands[0], static_shape(op.operands[0])
    quantization_of(value)
    require(shape and 0 not in shape, "the tensor is a scalar, or empty")
    axes = sorted({axis % len(shape) for axis in constant_integers(op.operands[1], "axes")})
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    count, rest = (math.prod(shape[axis] for axis in each) for each in (axes, kept))
    # LiteRT has a kernel for these alone, which rounds in its own way.
    is_pool = len(shape) == 4 and axes == [1, 2] and bool(setting(op, "keep_dims"))
    if axes and axes[-1] - axes[0] < len(axes) and count <= LONGEST_MEAN and not is_pool:
        outer = math.prod(shape[: axes[0]])
        view, along = [1, outer, count, rest // outer], [2]
    else:
        value = transposed(value, [*axes, *kept], build)
        width = shape[2] if is_pool else max(n for n in divisors(count) if n <= LONGEST_MEAN)
        view, along = [1, count // width, width, rest], [1, 2]
    require((tuple(view), along) != (shape, axes), "it has that form already")
    require(max(view[axis] for axis in along) <= LONGEST_MEAN, "an axis is too long")
    mean = build.again(op, build.reshape(value, view), build.integers(along), keep_dims=is_pool)
    return build.reshape(mean, static_shape(op.result))


def _searched_last(op: Operation, build: Builder) -> Value:
    """The operand of an arg_max as one image, whose channels are the axis that is searched."""
    value, shape = op.operands[0], static_shape(op.operands[0])
    axis = constant_axis(op.operands[1], value)
    others = [each for each in range(len(shape)) if each != axis]
    *outer, width = 1, *(shape[each] for each in others)
    image = transposed(value, [*others, axis], build)
    return build.reshape(image, (1, math.prod(outer), width, shape[axis]))


@lowering("tfl.arg_max", Exactness.BITWISE)
def arg_max_along_channels(op: Operation, build: Builder) -> Value:
    """arg_max(x, axis) = reshape(arg_max(x as one image with that axis last))"""
    image = _searched_last(op, build)
    require(image is not op.operands[0], "it has that form already")
    require(static_shape(image)[3] <= LONGEST_SEARCH, "the axis is too long")
    return build.reshape(build.again(op, image, build.integers(3)), static_shape(op.result))


@lowering("tfl.arg_max", Exactness.BITWISE)
def arg_max_in_two_steps(op: Operation, build: Builder) -> Value:
    """arg_max(x) = n * (the first row of n with the maximum) + its first place there, for 8 bits"""
    image, element = _searched_last(op, build), quantization_of(op.operands[0])
    require(element.bits == 8 and op.result.type.element is I32, "it is not from 8 bits to int32")
    *outer, length = static_shape(image)
    require(LONGEST_SEARCH < length <= LONGEST_SEARCH**2, "the axis is short, or far too long")
    widths = range(-(-length // LONGEST_SEARCH), LONGEST_SEARCH + 1)
    width = min(widths, key=lambda n: (-length % n, n + length / n))
    rows = -(-length // width)
    if spare := rows * width - length:
        image = _padded_with_lowest(image, [(0, 0)] * 3 + [(0, spare)], build)
    grid = build.reshape(image, (1, math.prod(outer), rows, width))

    def largest(value: Value, axis: int, *, keep: bool = False) -> Value:
        return build.op("tfl.reduce_max", value, build.integers([axis]), keep_dims=keep)

    def first(value: Value) -> Value:
        return build.op("tfl.arg_max", value, build.integers(2), element=I32)

    peaks = largest(grid, 3)
    peak = build.reshape(largest(peaks, 2), (1, math.prod(outer), 1, 1))
    # In steps so fine, whatever is below the maximum saturates at the bottom.
    top = element.storage.limited_to(None).range[1]
    fine = quantized_type(8, element.scales[0] / 256, top, signed=element.storage.signed)
    hits = build.op("tfl.sub", grid, peak, element=fine)
    ranks = build.constant(top - np.arange(rows).reshape(1, 1, rows, 1), fine)
    column = first(largest(build.op("tfl.minimum", hits, ranks), 2))
    start = build.op("tfl.mul", first(peaks), build.integers(width))
    return build.reshape(build.op("tfl.add", start, column), static_shape(op.result))


@lowering("pack concatenation", Exactness.BITWISE)
def join_integers_by_sums(op: Operation, build: Builder) -> Value:
    """join(a, b, ...) = a * [1, 0, ...] + b * [0, 1, ...] + ..., for int32 parts of width 1"""
    shape, axis = static_shape(op.result), op.get("axis")
    require(op.result.type.element is I32, "it is not int32")
    require(op.get("fused_activation_function", "NONE") == "NONE", "an activation is fused")
    require_listable(math.prod(shape))
    axis %= len(shape)
    thin = (*shape[:axis], 1, *shape[axis + 1 :])
    places = np.arange(shape[axis]).reshape([-1 if at == axis else 1 for at in range(len(shape))])
    known, terms, start = np.zeros(shape, np.int32), [], 0
    for part in op.operands:
        width = math.prod(static_shape(part)) // math.prod(thin)
        if dense_of(part):
            numbers = constant_array(part, "part").reshape(*shape[:axis], width, *shape[axis + 1 :])
            known[(slice(None),) * axis + (slice(start, start + width),)] = numbers
        elif width == 1:
            terms.append(
                build.op("tfl.mul", build.reshape(part, thin), build.integers(places == start))
            )
        else:
            raise Declined("a part that is computed is wider than 1")
        start += width
    require(terms, "every part is constant")
    total, *others = [*terms, *([build.constant(known, I32)] if known.any() else [])]
    for term in others:
        total = build.op("tfl.add", total, term)
    return total
