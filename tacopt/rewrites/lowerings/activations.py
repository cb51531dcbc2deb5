"""Activations, fused or on their own."""

from tacopt.ir import F32, I32, Operation, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering, require
from tacopt.rewrites.lowerings.composites import as_float, as_result

#: Each clamp's own op and limits. The CPU kernels ignore the other activations, or refuse them.
_CLAMPS = {
    "RELU": ("tfl.relu", 0, None),
    "RELU6": ("tfl.relu6", 0, 6),
    "RELU_N1_TO_1": ("tfl.relu_n1_to_1", -1, 1),
}


@lowering("tfl.transpose_conv tfl.add tfl.sub tfl.mul tfl.div", Exactness.BITWISE)
def unfuse_activation(op: Operation, build: Builder) -> Value:
    """op(x, activation) = activation(op(x)), for a transposed convolution or int32 arithmetic"""
    activation, type = op.get("fused_activation_function"), op.result.type
    require(activation in _CLAMPS, "it has no clamp")
    name, low, high = _CLAMPS[activation]
    plain = build.again(op, *op.operands, like=op.result, fused_activation_function="NONE")
    if op.name == "tfl.transpose_conv":
        is_8_bit = type.quantization and type.bits == 8
        require(type.element is F32 or is_8_bit, "it is neither float32 nor 8-bit quantized")
        return build.op(name, plain, like=op.result)
    require(type.element is I32, "the arithmetic is not on int32")
    clamped = build.op("tfl.maximum", plain, build.integers(low))
    return clamped if high is None else build.op("tfl.minimum", clamped, build.integers(high))


@lowering("tfl.relu_0_to_1", Exactness.ROUNDING)
def relu_0_to_1_as_relus(op: Operation, build: Builder) -> Value:
    """relu_0_to_1(x) = relu(relu_n1_to_1(x))"""
    clamped = build.op("tfl.relu_n1_to_1", as_float(op.operands[0], build))
    return as_result(build.op("tfl.relu", clamped), build)
