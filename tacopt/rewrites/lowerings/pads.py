"""Pads of any rank and along any axis, as pads of rank 4 that leave the batch alone."""

import numpy as np

from tacopt.ir import DYNAMIC, Operation, Value
from tacopt.rewrites.builder import Builder, inherent_attributes
from tacopt.rewrites.lowering import Exactness, lowering, require
from tacopt.rewrites.movements import padded, picked
from tacopt.rewrites.operands import constant_integers, shape_of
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
def symmetric_pad_as_gather(op: Operation, build: Builder) -> Value:
    """mirror_pad(x, SYMMETRIC) = gather(x, [1, 0, 0, 1, 2, ...]) along each padded axis"""
    value, amounts = op.operands
    require(op.get("mode") == "SYMMETRIC", "the mode is not SYMMETRIC")
    for axis, (size, edges) in enumerate(zip(shape_of(value), paddings_of(amounts))):
        if any(edges):
            require(size != DYNAMIC, "it pads a dynamic dimension")
            require(max(edges) <= size, "the padding is wider than the tensor")
            value = picked(value, axis, np.pad(range(size), edges, "symmetric").tolist(), build)
    return value
