"""Forms that OpenGL computes rightly, and forms that keep an op on the CPU."""

import math

import numpy as np

from tacopt.analysis.declining import require
from tacopt.analysis.gpu_lanes import spare_lane
from tacopt.analysis.operands import constant_array, shape_of, static_shape, unwidened
from tacopt.analysis.tensors import is_fixed
from tacopt.dialects import setting, spec_of
from tacopt.dialects.shapes.rules import normal_axis, product
from tacopt.ir import DYNAMIC, F32, I32, Operation, Value
from tacopt.limits import MAX_FOLD_GROWTH
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.lowerings.broadcasts import stretched
from tacopt.rewrites.lowerings.pads import bordered, paddings_of
from tacopt.rewrites.movements import padded, sliced
from tacopt.rewrites.regrouping import changed, reshaped, result_shape, weights_of


@lowering(
    "add div floor_div floor_mod maximum minimum mul pow squared_difference sub", Exactness.BITWISE
)
def constant_along_channels(op: Operation, build: Builder) -> Value:
    """f(x, c) = reshape(f(x as rows, c repeated to one row)), where c is constant"""
    shape = result_shape(op)
    constants = [x for x in op.operands if weights_of(x)]
    require(len(constants) == 1, "it has no single constant")
    sizes = shape_of(constants[0])
    varying = [axis for axis in range(-len(sizes), 0) if sizes[axis] != 1]
    require(varying, "its constant is one number")
    outer, inner = shape[: varying[0]], shape[varying[0] :]
    require(DYNAMIC not in inner, "the constant meets a dynamic dimension")

    def flat(value: Value) -> Value:
        is_constant = value in constants
        whole = stretched(value, (1,) * len(outer) + inner if is_constant else shape, build)
        return reshaped(whole, (1, 1, 1 if is_constant else product(outer), product(inner)), build)

    is_flat = len(shape) == 4 and varying == [-1] and shape in map(shape_of, op.operands)
    require(not is_flat, "it has that form already")
    return changed(op, build.reshape(build.again(op, *map(flat, op.operands)), shape))


def _require_small_floats(op: Operation) -> None:
    require(op.result.type.element is F32, "it is not float32")
    require(4 * math.prod(static_shape(op.result)) <= MAX_FOLD_GROWTH, "it is too large")


@lowering("padv2", Exactness.ROUNDING)
def filled_pad_as_sum(op: Operation, build: Builder) -> Value:
    """pad(x, c) = pad(x) + (c on the border), or a concatenation if c is infinite"""
    value, amounts, filler = op.operands[0], paddings_of(op.operands[1]), op.operands[2]
    _require_small_floats(op)
    numbers = constant_array(unwidened(filler), "value")
    require(numbers.size == 1, "it has no single value")
    if not np.isfinite(number := numbers.item()):  # The CPU's ADD would clamp it.
        return bordered(op, number, build)
    border = np.pad(np.zeros(static_shape(value)), amounts, constant_values=number)
    return build.op("tfl.add", padded(value, amounts, build), build.constant(border, F32))


@lowering("concatenation", Exactness.ROUNDING)
def joined_constants_as_sum(op: Operation, build: Builder) -> Value:
    """concatenation(a, x, b) = pad(x) + concatenation(a, zeros, b), for constant a and b"""
    _require_small_floats(op)
    require(op.get("fused_activation_function") == "NONE", "it has a fused activation")
    places = [at for at, part in enumerate(op.operands) if not is_fixed(part)]
    require(0 < len(places) < len(op.operands), "it joins no constant to a computed tensor")
    require(places[-1] - places[0] < len(places), "a constant stands between computed parts")
    shape = shape_of(op.result)
    axis = normal_axis(op.get("axis"), len(shape))
    parts = [
        np.zeros(static_shape(part)) if at in places else constant_array(unwidened(part), "parts")
        for at, part in enumerate(op.operands)
    ]
    border = np.concatenate(parts, axis)
    require(np.isfinite(border).all(), "the CPU's ADD would clamp an infinity")
    middle = [op.operands[at] for at in places]
    value = build.again(op, *middle) if len(middle) > 1 else middle[0]
    amounts, before = [(0, 0)] * len(shape), sum(part.shape[axis] for part in parts[: places[0]])
    amounts[axis] = before, shape[axis] - before - shape_of(value)[axis]
    return build.op("tfl.add", padded(value, amounts, build), build.constant(border, F32))


@lowering(
    "batch_matmul conv_2d fully_connected pad padv2 softmax transpose_conv", Exactness.BITWISE
)
def shift_channels_first(op: Operation, build: Builder) -> Value:
    """f(x) = f(x with one channel put before it and cut off again), which clears spare lanes"""
    operands, at = list(op.operands), spec_of(op).data
    shape = shape_of(operands[at])
    require(spare_lane(operands[at]) != 0, "its input's spare lanes are zero")
    require(shape[-1] != DYNAMIC, "its channels are dynamic")
    image = build.reshape(operands[at], (shape[0], *[1] * (4 - len(shape)), *shape[1:]))
    last = len(shape_of(image)) - 1
    wider = padded(image, [(0, 0)] * last + [(1, 0)], build)
    operands[at] = build.reshape(sliced(wider, {last: range(1, shape[-1] + 1)}, build), shape)
    return build.again(op, *operands, like=op.result)


# These keep an op on the CPU, and add no other op to it.


@lowering("gather", Exactness.BITWISE)
def as_embedding_lookup(op: Operation, build: Builder) -> Value:
    """gather(x, i) = embedding_lookup(i, x), for rows of float32"""
    table, indices = op.operands
    is_plain = table.type.element is F32 and indices.type.element is I32
    require(is_plain and len(shape_of(table)) > 1 == indices.type.rank, "it picks no float rows")
    require(op.get("axis") == setting(op, "batch_dims") == 0, "it is not along the first axis")
    return build.op("tfl.embedding_lookup", indices, table, like=op.result)


@lowering("reshape", Exactness.BITWISE)
def as_view(op: Operation, build: Builder) -> Value:
    """reshape(x) = squeeze(x) or expand_dims(x), where leading sizes of 1 go, or one comes"""
    value = op.operands[0]
    before, after = static_shape(value), static_shape(op.result)
    require(is_fixed(op.operands[1]) and not is_fixed(value), "it is not a plain reshape")
    if after == (1, *before):
        return build.op("tfl.expand_dims", value, build.integers(0), like=op.result)
    count = len(before) - len(after)
    require(count > 0 and before == (1,) * count + after, "it changes more than leading sizes")
    return build.op("tfl.squeeze", value, like=op.result, squeeze_dims=list(range(count)))
