"""Activations, fused or on their own, and the transposed convolutions that they are taken from."""

from tacopt.analysis.declining import require
from tacopt.analysis.evaluation import CLAMPS
from tacopt.ir import F32, I32, Operation, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.lowerings.composites import as_float, as_result
from tacopt.rewrites.scaling import beside


def clamp_of(op: Operation) -> tuple[str, int, int | None]:
    """The op that computes the fused activation by itself, and its limits."""
    activation = op.get("fused_activation_function")
    require(activation in CLAMPS, "it has no clamp")
    return f"tfl.{activation.lower()}", *CLAMPS[activation]


@lowering("tfl.add tfl.sub tfl.mul tfl.div", Exactness.BITWISE)
def unfuse_integer_activation(op: Operation, build: Builder) -> Value:
    """op(x, y, activation) = minimum(maximum(op(x, y), low), high), for int32"""
    _, low, high = clamp_of(op)
    require(op.result.type.element is I32, "the arithmetic is not on int32")
    plain = build.again(op, *op.operands, fused_activation_function="NONE")
    clamped = build.op("tfl.maximum", plain, build.integers(low))
    return clamped if high is None else build.op("tfl.minimum", clamped, build.integers(high))


@lowering("tfl.relu_0_to_1", Exactness.ROUNDING)
def relu_0_to_1_as_relus(op: Operation, build: Builder) -> Value:
    """relu_0_to_1(x) = relu(relu_n1_to_1(x))"""
    clamped = build.op("tfl.relu_n1_to_1", as_float(op.operands[0], build))
    return as_result(build.op("tfl.relu", clamped), build)


@lowering("tfl.ceil", Exactness.BITWISE)
def ceil_as_floor(op: Operation, build: Builder) -> Value:
    """ceil(x) = -floor(-x)"""
    require(op.result.type.element is F32, "it is not float32")
    return build.op("tfl.neg", build.op("tfl.floor", build.op("tfl.neg", op.operands[0])))


@lowering("tfl.round", Exactness.ROUNDING)
def round_as_floors(op: Operation, build: Builder) -> Value:
    """round(x) = floor(x) + 1 where the rest is over a half, or is a half and floor(x) is odd"""
    require(op.result.type.element is F32, "it is not float32")
    whole = build.op("tfl.floor", op.operands[0])
    excess = beside("tfl.sub", build.op("tfl.sub", op.operands[0], whole), 0.5, build)
    is_over = build.op("tfl.neg", build.op("tfl.floor", build.op("tfl.neg", excess)))
    is_half_or_over = beside("tfl.add", build.op("tfl.floor", excess), 1, build)
    is_odd_half = build.op("tfl.mul", is_half_or_over, beside("tfl.floor_mod", whole, 2, build))
    return build.op("tfl.add", whole, build.op("tfl.maximum", is_over, is_odd_half))
