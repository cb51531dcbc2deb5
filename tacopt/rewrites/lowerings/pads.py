"""Pads of any rank and along any axis, as pads of rank 4 that leave the batch alone."""

import math

import numpy as np

from tacopt.analysis.declining import require
from tacopt.analysis.operands import constant_array, constant_integers, shape_of, static_shape
from tacopt.dialects import inherent_attributes
from tacopt.dialects.kinds import MIRROR_MODE
from tacopt.dialects.shapes.rules import replaced
from tacopt.ir import F32, I32, Operation, Value
from tacopt.limits import MAX_FOLD_GROWTH
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.movements import padded, padded_in_rows, picked, require_listable
from tacopt.rewrites.regrouping import changed


def paddings_of(value: Value) -> list[tuple[int, int]]:
    amounts = constant_integers(value, "paddings")
    return list(zip(amounts[::2], amounts[1::2]))


@lowering("tfl.pad tfl.padv2 tfl.mirror_pad", Exactness.BITWISE)
def regroup_pad(op: Operation, build: Builder) -> Value:
    """pad(x) = reshape(pad(x) at rank 4), in steps if many axes grow"""
    value, amounts, *filler = op.operands
    attributes = inherent_attributes(op)
    return changed(op, padded(value, paddings_of(amounts), build, op.name, *filler, **attributes))


@lowering("tfl.mirror_pad", Exactness.BITWISE)
def mirror_pad_as_gather(op: Operation, build: Builder) -> Value:
    """mirror_pad(x) = gather(x, [1, 0, 0, 1, 2, ...]) along each padded axis"""
    value, amounts = op.operands
    reflects = op.attributes["mode"] == MIRROR_MODE.make("REFLECT")
    for axis, (size, edges) in enumerate(zip(shape_of(value), paddings_of(amounts))):
        if any(edges):
            require_listable(size)
            require(max(edges) <= size - reflects, "the padding is wider than what it mirrors")
            indices = np.pad(np.arange(size), edges, "reflect" if reflects else "symmetric")
            value = picked(value, axis, indices.tolist(), build)
    return value


def bordered(op: Operation, filler: float, build: Builder) -> Value:
    """The padded tensor, made by joining constants to it."""
    value, amounts, *_ = op.operands
    element = value.type.element
    require(element is op.result.type.element, "it changes the element type")
    size = math.prod(static_shape(op.result)) - math.prod(static_shape(value))
    require(size * 4 <= MAX_FOLD_GROWTH, "the borders would be too large")
    # The classic GPU delegate reads a float constant here only at rank 4.
    added = max(4 - len(static_shape(value)), 0) if element is F32 else 0
    value = build.reshape(value, (1,) * added + static_shape(value))
    for axis, edges in enumerate(paddings_of(amounts), added):
        shapes = (replaced(static_shape(value), axis, edge) for edge in edges)
        before, after = (
            [build.constant(np.full(shape, filler), element)] if shape[axis] else []
            for shape in shapes
        )
        if before or after:
            value = build.op("tfl.concatenation", *before, value, *after, axis=axis)
    return build.reshape(value, static_shape(op.result))


@lowering("tfl.pad", Exactness.BITWISE)
def integer_pad_as_concatenation(op: Operation, build: Builder) -> Value:
    """pad(x) = concatenation(zeros, x, zeros) along each padded axis, for int32"""
    require(op.result.type.element is I32, "it is not int32")
    return bordered(op, 0, build)


@lowering("tfl.padv2", Exactness.BITWISE)
def infinite_pad_as_concatenation(op: Operation, build: Builder) -> Value:
    """pad(x, c) = concatenation(c, x, c) along each padded axis, for an infinite c"""
    require(op.result.type.element is F32, "it is not float32")
    filler = constant_array(op.operands[2], "value")
    require(filler.size == 1 and np.isinf(filler).all(), "the value is not one infinity")
    return bordered(op, filler.item(), build)


@lowering("tfl.pad", Exactness.BITWISE)
def pad_whole_rows(op: Operation, build: Builder) -> Value:
    """pad(x) = reshape(pad(x with the axes after the last padded one merged into it))"""
    edges = constant_integers(op.operands[1], "paddings")
    require(any(edges) and not any(edges[-2:]), "its last axis is padded, or none is")
    require(op.operands[0].type.element is op.result.type.element, "it changes the quantization")
    return padded_in_rows(op.operands[0], list(zip(edges[::2], edges[1::2])), build)
