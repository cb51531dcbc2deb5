"""Extra ops that keep the accelerator from a fusion or a shortcut that it gets wrong."""

from tacopt.analysis.declining import Declined, require
from tacopt.analysis.gpu_lanes import spoiled_operands
from tacopt.analysis.operands import constant_integers, shape_of
from tacopt.analysis.padding import float_padding
from tacopt.backends.litert.fused_sums import is_fused_wrongly
from tacopt.dialects.shapes.rules import normal_axis, replaced
from tacopt.ir import DYNAMIC, F32, I32, Operation, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.lowerings.broadcasts import _BROADCASTING, stretched
from tacopt.rewrites.movements import require_listable, require_movable
from tacopt.rewrites.regrouping import result_shape, weights_of


@lowering(
    "batch_matmul conv_2d fully_connected mean reduce_prod sum transpose_conv",
    Exactness.BITWISE,
)
def gather_channels_first(op: Operation, build: Builder) -> Value:
    """f(x) = f(gather(x, every channel)), which leaves a GPU's spare lanes behind"""
    operands, spoiled = list(op.operands), spoiled_operands(op)
    require(spoiled, "its input's spare lanes are finite")
    for at in spoiled:
        shape = shape_of(operands[at])
        require(shape, "a scalar has no channels to gather")
        require_listable(shape[-1])
        indices = build.integers(range(shape[-1]))
        operands[at] = build.op("tfl.gather", operands[at], indices, axis=len(shape) - 1)
    return build.again(op, *operands, like=op.result)


# A concatenated -0 becomes 0.
@lowering("tfl.pad tfl.padv2 tfl.concatenation", Exactness.ROUNDING)
def pad_then_slice(op: Operation, build: Builder) -> Value:
    """pad(x) = slice(pad(x) by one more), which no later op can absorb"""
    padding = float_padding(op)
    if padding is None or not padding.axes or op.result.type.element is not F32:
        raise Declined("it adds no constant border to float32")
    is_sliced = all(user.name == "tfl.strided_slice" for user in op.result.users)
    require(not is_sliced, "it is sliced already")
    value, amounts, filler = padding
    axis, rank = max(padding.axes), len(amounts)
    amounts[axis] = amounts[axis][0], amounts[axis][1] + 1
    if op.name == "tfl.padv2":
        wider = build.op("tfl.padv2", value, build.integers(amounts), build.constant(filler, F32))
    else:
        wider = build.op("tfl.pad", value, build.integers(amounts))
    bounds = [0] * rank, replaced((0,) * rank, axis, -1), [1] * rank
    others = (1 << rank) - 1 - (1 << axis)
    return build.op("tfl.strided_slice", wider, *map(build.integers, bounds), end_mask=others)


@lowering(_BROADCASTING, Exactness.BITWISE)
def repeat_integer_constant(op: Operation, build: Builder) -> Value:
    """f(x, c) = f(x, c repeated along the shortest axis of x), for a single int32 c"""
    shape = result_shape(op)
    singles = [x for x in op.operands if weights_of(x) and x.type.size == 1]
    require(len(singles) == 1 and singles[0].type.element is I32, "it has no single int32 constant")
    axes = [axis for axis, size in enumerate(shape) if size > 1]
    require(axes, "there is no axis to repeat it along")
    axis = min(reversed(axes), key=shape.__getitem__)
    repeated = stretched(singles[0], replaced((1,) * len(shape), axis, shape[axis]), build)
    return build.again(op, *(repeated if x in singles else x for x in op.operands), like=op.result)


@lowering("average_pool_2d mean reduce_max reduce_min reduce_prod sum", Exactness.BITWISE)
def reduce_finished_sum(op: Operation, build: Builder) -> Value:
    """reduce(x + y) = reduce((x + y) * 1), which keeps the sum out of the reduction's kernel"""
    values, *rest = op.operands
    require(is_fused_wrongly(op), "no ADD is fused into it wrongly")
    require(values.type.element in (F32, I32), "it is neither float32 nor int32")
    finished = build.op("tfl.mul", values, build.constant(1, values.type.element))
    return build.again(op, finished, *rest, like=op.result)


@lowering("tfl.reverse_v2", Exactness.BITWISE)
def reverse_off_channels(op: Operation, build: Builder) -> Value:
    """reverse(x, last axis) = transpose(reverse(transpose(x))), where that axis is dynamic"""
    value, shape = op.operands[0], shape_of(op.operands[0])
    axes = {normal_axis(axis, len(shape)) for axis in constant_integers(op.operands[1], "axes")}
    last = len(shape) - 1
    require(last > 0 and last in axes and shape[last] == DYNAMIC, "no dynamic last axis turns")
    require_movable(value)
    if others := sorted(axes - {last}):
        value = build.op(op.name, value, build.integers(others))
    swap = build.integers([*range(last - 1), last, last - 1])
    turned = build.op(op.name, build.op("tfl.transpose", value, swap), build.integers([last - 1]))
    return build.op("tfl.transpose", turned, swap)
