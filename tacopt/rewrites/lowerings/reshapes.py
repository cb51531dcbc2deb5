"""Ops that only change a shape."""

from tacopt.ir import Operation, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.regrouping import result_shape


@lowering("tfl.squeeze", Exactness.BITWISE)
def squeeze_as_reshape(op: Operation, build: Builder) -> Value:
    """squeeze(x) = reshape(x)"""
    return build.reshape(op.operands[0], result_shape(op))


@lowering("tfl.expand_dims", Exactness.BITWISE)
def expand_dims_as_reshape(op: Operation, build: Builder) -> Value:
    """expand_dims(x, axis) = reshape(x)"""
    return build.reshape(op.operands[0], result_shape(op))
