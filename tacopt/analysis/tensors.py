"""What is known of a tensor before the model runs."""

from tacopt.dialects import is_constant
from tacopt.ir import F16, IntegerType, Operation, Shape, Type, Value, shapes_agree
from tacopt.ir.interning import remembered
from tacopt.tflite.notes import StoredShape


def is_weight(op: Operation) -> bool:
    """Whether `op` widens a float16 constant, which an accelerator reads in its result's place."""
    if op.name != "tfl.dequantize":
        return False
    stored = op.operands[0]
    return stored.type.element is F16 and is_constant(stored)


def is_fixed(value: Value) -> bool:
    """Whether an accelerator sees `value` as a constant."""
    return is_constant(value) or (value.op is not None and is_weight(value.op))


@remembered
def type_name(type: Type) -> str:
    """An element type in a target file: `f32`, `i32`, `u8`, `bool`, and `qi8` if quantized."""
    if quantization := type.quantization:
        return f"q{'i' if quantization.storage.signed else 'u'}{quantization.bits}"
    element = type.element
    if isinstance(element, IntegerType):
        sign = "u" if element.signedness == "u" else "i"
        return "bool" if element.width == 1 else f"{sign}{element.width}"
    return str(element).removeprefix("!tf_type.").partition("<")[0]


def likely_shape(value: Value) -> Shape:
    """The shape, with dynamic dimensions at the sizes that the file stores, or else at 1."""
    if value.type.is_static:
        return value.type.shape or ()
    shape, stored = value.type.shape, value.note(StoredShape)
    if stored and shapes_agree(stored.shape, shape):
        shape = stored.shape
    return tuple(1 if size < 0 else size for size in shape or ())
