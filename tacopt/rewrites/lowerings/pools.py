"""Reductions as pools, for devices that reduce along few axes or none."""

import math

from tacopt.analysis.declining import require
from tacopt.analysis.operands import constant_integers, static_shape
from tacopt.dialects.shapes.rules import normal_axis
from tacopt.ir import F32, Operation, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.regrouping import result_shape

#: One thread walks a window, and at float16 it adds up in float16.
_WIDEST_WINDOW = 4096


@lowering("mean sum reduce_max reduce_min", Exactness.ROUNDING)
def reduction_as_pool(op: Operation, build: Builder) -> Value:
    """reduce(x, neighbouring axes) = pool(x as 1 x outer x n x inner, over n), for float32"""
    value, shape = op.operands[0], static_shape(op.operands[0])
    require(value.type.element is op.result.type.element is F32, "it is not float32")
    given = {normal_axis(axis, len(shape)) for axis in constant_integers(op.operands[1], "axes")}
    axes = sorted(axis for axis in given if shape[axis] != 1)
    require(axes and 0 not in shape, "it has nothing to reduce")
    first, end = axes[0], axes[-1] + 1
    count = math.prod(shape[first:end])
    require(count == math.prod(shape[axis] for axis in axes), "its axes are not neighbours")
    require(count <= _WIDEST_WINDOW, "the window would be too wide")
    image = build.reshape(value, (1, math.prod(shape[:first]), count, math.prod(shape[end:])))

    def pooled(name: str, image: Value) -> Value:
        return build.op(name, image, filter_height=1, filter_width=count)

    if op.name == "tfl.reduce_min":
        result = build.op("tfl.neg", pooled("tfl.max_pool_2d", build.op("tfl.neg", image)))
    else:
        is_maximum = op.name == "tfl.reduce_max"
        result = pooled("tfl.max_pool_2d" if is_maximum else "tfl.average_pool_2d", image)
    if op.name == "tfl.sum":
        result = build.op("tfl.mul", result, build.constant(count, F32))
    return build.reshape(result, result_shape(op))
