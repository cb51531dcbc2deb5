"""Ops whose weights are dequantized from an integer constant, in forms that keep it as small."""

from dataclasses import replace
from statistics import median_low

import numpy as np

from tacopt.analysis.declining import Declined, require
from tacopt.analysis.hybrids import CHANNEL_AXES
from tacopt.analysis.operands import constant_array, producer, shape_of
from tacopt.dialects import dense_of, is_absent, setting
from tacopt.dialects.shapes.rules import normal_axis, product, quotient
from tacopt.ir import F32, Operation, QuantizedType, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.indices import as_int32
from tacopt.rewrites.lowering import Exactness, lowering


def _stored(weights: Value) -> tuple[Value, QuantizedType]:
    """The constant that `weights` are dequantized from, and its quantization."""
    (stored,) = producer(weights, "tfl.dequantize").operands
    quantization = stored.type.quantization
    require(quantization and dense_of(stored), "the weights are not dense integers")
    assert quantization is not None
    require(quantization.blocks is None, "the weights are quantized in blocks")
    require(weights.type.element is F32, "the weights are not float32")
    return stored, quantization


def _require_readable(quantization: QuantizedType, axis: int) -> None:
    """Kernels that take floats and quantized weights read those as signed, without zero points."""
    is_symmetric = quantization.storage.signed and not any(quantization.zero_points)
    require(
        is_symmetric and quantization.bits in (4, 8), "the weights are not symmetric 4 or 8 bits"
    )
    require(quantization.axis in (None, axis), "the scales lie along another axis")


def _with_scale_for_each(stored: Value, axis: int, build: Builder) -> Value:
    quantization, dense, count = stored.type.quantization, dense_of(stored), shape_of(stored)[axis]
    assert quantization is not None and dense is not None
    require(count > 1, "a single scale would count as one for the whole tensor")
    if len(quantization.scales) == count:
        return stored
    scales, zeros = quantization.scales * count, quantization.zero_points * count
    return build.dense(dense, replace(quantization, scales=scales, zero_points=zeros, axis=axis))


def _layer_weights(op: Operation, build: Builder) -> tuple[Value, QuantizedType]:
    """The stored weights of a matrix product, with a row for each unit."""
    stored, quantization = _stored(op.operands[1])
    require(op.operands[0].type.element is F32 and len(op.results) == 1, "it is not float32")
    require(len(shape_of(stored)) == 2 and 0 not in shape_of(stored), "the weights are no matrix")
    if op.name == "tfl.fully_connected":
        require(op.get("weights_format") == "DEFAULT", "the weights are shuffled")
        return stored, quantization
    require(not setting(op, "adj_x"), "the first operand is transposed")
    if setting(op, "adj_y"):
        return stored, quantization
    if quantization.axis is not None:
        quantization = replace(quantization, axis=1 - quantization.axis)
    return build.constant(constant_array(stored, "weights").T, quantization), quantization


@lowering("tfl.fully_connected tfl.batch_matmul", Exactness.QUANTIZING)
def product_with_stored_weights(op: Operation, build: Builder) -> Value:
    """product(x, dequantize(w)) = fully_connected(x, w)"""
    stored, quantization = _layer_weights(op, build)
    _require_readable(quantization, 0)
    value = op.operands[0]
    if op.name == "tfl.fully_connected":
        # Asymmetric inputs would be finer, but the plain kernel gets long rows of them wrong.
        return build.again(op, value, stored, op.operands[2], like=op.result)
    bias = build.absent()
    return build.op("tfl.fully_connected", value, stored, bias, like=op.result, keep_num_dims=True)


@lowering("tfl.fully_connected", Exactness.ROUNDING)
def scale_after_product(op: Operation, build: Builder) -> Value:
    """fully_connected(x, w with a scale for each unit, b) = fully_connected(x, w) * scales + b"""
    value, weights, bias = op.operands
    quantization, dense = weights.type.quantization, dense_of(weights)
    if not (dense and quantization and quantization.axis == 0 and quantization.blocks is None):
        raise Declined("the weights are no constant with a scale for each unit")
    require(value.type.element is F32 and len(op.results) == 1, "it is not float32")
    _require_readable(quantization, 0)
    # A scale from the middle keeps the product as large as most of the results are.
    scale = median_low(quantization.scales)
    require(scale > 0, "most of its scales are zero")
    plain = build.dense(dense, replace(quantization, scales=(scale,), zero_points=(0,), axis=None))
    unscaled = build.again(op, value, plain, build.absent(), fused_activation_function="NONE")
    factors = build.constant(np.divide(quantization.scales, scale), F32)
    activation = op.get("fused_activation_function")
    if is_absent(bias):
        return build.op("tfl.mul", unscaled, factors, fused_activation_function=activation)
    scaled = build.op("tfl.mul", unscaled, factors)
    return build.op("tfl.add", scaled, bias, fused_activation_function=activation)


@lowering("tfl.conv_2d tfl.depthwise_conv_2d tfl.transpose_conv", Exactness.QUANTIZING)
def convolution_with_stored_filter(op: Operation, build: Builder) -> Value:
    """convolution(x, dequantize(w)) = convolution(x, w)"""
    (stored, quantization), axis = _stored(op.operands[1]), CHANNEL_AXES[op.name]
    _require_readable(quantization, axis)
    require(op.result.type.element is F32, "it is not float32")
    require(quantization.bits == 8 or op.name == "tfl.conv_2d", "the CPU needs an 8-bit filter")
    # With one scale, the CPU's depthwise kernel is wrong.
    stored = _with_scale_for_each(stored, axis, build)
    return build.again(op, op.operands[0], stored, *op.operands[2:], like=op.result)


def _offsets(quantization: QuantizedType, indices: Value, rank: int, build: Builder) -> Value:
    """What the zero points of the rows at `indices` stand for."""
    offsets = np.multiply(quantization.zero_points, quantization.scales)
    if offsets.size == 1:
        return build.constant(offsets[0], F32)
    column = build.constant(offsets.reshape(-1, *[1] * (rank - 1)), F32)
    return build.op("tfl.gather", column, indices, axis=0)


@lowering("tfl.embedding_lookup tfl.gather", Exactness.ROUNDING)
def look_up_in_stored_table(op: Operation, build: Builder) -> Value:
    """rows(dequantize(table), i) = embedding_lookup(i, table), less any zero points"""
    is_gather = op.name == "tfl.gather"
    indices, table = reversed(op.operands) if is_gather else op.operands
    (stored, quantization), shape = _stored(table), shape_of(table)
    symmetric = replace(quantization, zero_points=(0,) * len(quantization.scales))
    _require_readable(symmetric, 0)
    require(len(shape) > 1, "the table has no rows")
    if (dense := dense_of(stored)) and symmetric != quantization:
        stored = build.dense(dense, symmetric)
    if is_gather:
        require(normal_axis(op.get("axis"), len(shape)) == 0, "it does not pick rows")
        require(not setting(op, "batch_dims"), "it has batch dimensions")
        indices = build.reshape(as_int32(indices, shape[0], build), [product(shape_of(indices))])
    if quantization.bits == 4:
        require(product(shape[1:]) % 2 == 0, "the CPU misreads rows that end within a byte")
        stored = _with_scale_for_each(stored, 0, build)
    rows = build.op("tfl.embedding_lookup", indices, stored, element=F32)
    if symmetric != quantization:
        rows = build.op("tfl.sub", rows, _offsets(quantization, indices, len(shape), build))
    return build.reshape(rows, shape_of(op.result))


@lowering("tfl.fully_connected tfl.batch_matmul", Exactness.ROUNDING)
def product_as_convolution(op: Operation, build: Builder) -> Value:
    """product(x, dequantize(w)) = reshape(conv_2d(rows of x, dequantize(w as a 1x1 filter)))"""
    stored, quantization = _layer_weights(op, build)
    value, (units, depth) = op.operands[0], shape_of(stored)
    if quantization.axis == 1:
        quantization = replace(quantization, axis=3)
    taps = constant_array(stored, "weights").reshape(units, 1, 1, depth)
    kernel = build.op("tfl.dequantize", build.constant(taps, quantization), element=F32)
    biases = [each for each in op.operands[2:] if not is_absent(each)]
    result = build.op(
        "tfl.conv_2d",
        build.reshape(value, (1, 1, quotient(product(shape_of(value)), depth), depth)),
        kernel,
        biases[0] if biases else build.constant(np.zeros(units), F32),
        fused_activation_function=op.get("fused_activation_function") or "NONE",
    )
    return build.reshape(result, shape_of(op.result))
