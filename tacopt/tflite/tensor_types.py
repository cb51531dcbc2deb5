"""A tensor's record to its type in the IR, and back."""

import math
import re

from tacopt.dialects.guests import RESOURCE_TYPE, STRING_TYPE, VARIANT_TYPE
from tacopt.ir import (
    DYNAMIC,
    F16,
    F32,
    F64,
    I1,
    ComplexType,
    FloatType,
    IntegerType,
    NamedType,
    QuantizedType,
    Shape,
    Storage,
    TensorType,
    Type,
)
from tacopt.ir.floats import LARGEST_F32
from tacopt.limits import MAX_ELEMENTS, MAX_RANK
from tacopt.tflite.errors import ModelError
from tacopt.tflite.schema import Record, cases, numbers

_WIDTHS = (2, 4, 8, 16, 32, 64)
_ELEMENTS: dict[str, Type] = {
    **{f"INT{width}": IntegerType(width) for width in _WIDTHS},
    **{f"UINT{width}": IntegerType(width, "u") for width in _WIDTHS[1:]},
    "BOOL": I1,
    "FLOAT16": F16,
    "FLOAT32": F32,
    "FLOAT64": F64,
    "BFLOAT16": FloatType("bf16"),
    "FLOAT8_E4M3FN": FloatType("f8E4M3FN"),
    "FLOAT8_E5M2": FloatType("f8E5M2"),
    "COMPLEX64": ComplexType(F32),
    "COMPLEX128": ComplexType(F64),
    "STRING": STRING_TYPE,
    "RESOURCE": RESOURCE_TYPE,
    "VARIANT": VARIANT_TYPE,
}
_CASES = {element: case for case, element in _ELEMENTS.items()}
_CALIBRATED = re.compile(r"!quant\.calibrated<f32<(\S+?) ?: ?(\S+?)>>")


def element_of(code: int) -> Type:
    element = _ELEMENTS.get(cases("TensorType").get(code, ""))
    if element is None:
        raise ModelError(f"unknown tensor type {code}")
    return element


def code_of(element: Type) -> int:
    if quantization := element.quantization:
        element = IntegerType(quantization.bits, "" if quantization.storage.signed else "u")
    elif isinstance(element, IntegerType) and element.signedness == "s":
        element = IntegerType(element.width)
    elif isinstance(element, NamedType):
        element = F32 if _CALIBRATED.fullmatch(element.name) else NamedType(element.name)
    code = numbers("TensorType").get(_CASES.get(element, ""))
    if code is None:
        raise ModelError(f"a .tflite file has no element type {element}")
    return code


def read_type(record: Record, *, constant: bool, narrow: bool = False) -> TensorType:
    """`narrow` says that 8-bit values leave out the lowest one, as weights do."""
    element, shape = element_of(record["type"]), _read_shape(record, constant)
    if element is VARIANT_TYPE and record.get("variant_tensors"):
        parts = (read_type(part, constant=False) for part in record["variant_tensors"])
        element = NamedType(VARIANT_TYPE.name, tuple(parts))
    parameters = record.get("quantization")
    if isinstance(element, IntegerType) and element is not I1 and _is_affine(parameters):
        element = _read_quantization(record["quantization"], element, shape, narrow)
    return TensorType(shape, element, None)


def _read_shape(record: Record, constant: bool) -> Shape | None:
    shape: Shape = record["shape"] or ()
    signature = None if constant else record.get("shape_signature")
    if signature and len(signature) == len(shape):
        shape = tuple([DYNAMIC if free < 0 else size for size, free in zip(shape, signature)])
    elif signature and not shape:
        shape = signature
    if len(shape) > MAX_RANK:
        raise ModelError(f"its rank, {len(shape)}, is over the limit of {MAX_RANK}")
    if min(shape, default=0) < (0 if constant else DYNAMIC):
        raise ModelError(f"its shape {list(shape)} has a negative size")
    if abs(math.prod(shape)) > MAX_ELEMENTS:
        raise ModelError(f"its shape {list(shape)} has too many elements")
    return shape if shape or constant or record["has_rank"] else None


def _is_affine(parameters: Record | None) -> bool:
    """Old converters give a tensor that is not quantized a scale of 0."""
    return bool(parameters and parameters["zero_point"] and any(parameters["scale"] or ()))


def _read_quantization(
    parameters: Record, stored: IntegerType, shape: Shape | None, narrow: bool
) -> QuantizedType:
    scales, zero_points = parameters["scale"], parameters["zero_point"]
    if len(zero_points) == 1:
        zero_points *= len(scales)
    if len(zero_points) != len(scales):
        raise ModelError(f"it has {len(scales)} scales and {len(zero_points)} zero points")
    if not math.isfinite(sum(scales)):
        raise ModelError("its scale is not a finite number")
    if min(scales) < 0:
        raise ModelError("its scale is negative")
    storage = Storage.of(stored.width, signed=stored.signedness != "u")
    if narrow and stored.width == 8:
        storage = storage.limited_to((storage.range[0] + 1, storage.range[1]))
    if len(scales) == 1:
        return QuantizedType(storage, F32, scales, zero_points)
    # Old converters give a bias the axis of its weights.
    axis = 0 if shape and len(shape) == 1 else parameters["quantized_dimension"]
    _check_axis(len(scales), axis, shape)
    return QuantizedType(storage, F32, scales, zero_points, axis)


def _check_axis(scales: int, axis: int, shape: Shape | None) -> None:
    if axis < 0 or (shape is not None and shape[axis : axis + 1] not in [(scales,), (DYNAMIC,)]):
        raise ModelError(f"its {scales} scales do not fit axis {axis} of its shape")


def tensor_record(type: Type) -> Record:
    """A tensor of `type`, whose dynamic dimensions start at 1."""
    if not isinstance(type, TensorType):
        raise ModelError(f"a .tflite file holds only tensors, not {type}")
    shape, element = type.shape or (), type.element
    if max(shape, default=0) >= 2**31:
        raise ModelError(f"a dimension of {type} does not fit in 32 bits")
    record = {"shape": shape, "type": code_of(element), "has_rank": type.shape is not None}
    if DYNAMIC in shape:
        record |= {"shape": tuple(map(abs, shape)), "shape_signature": shape}
    if isinstance(element, NamedType) and element.name == VARIANT_TYPE.name:
        record["variant_tensors"] = [_variant_record(part) for part in element.parameters or ()]
    if (affine := type.quantization) and affine.axis is not None and len(affine.scales) > 1:
        _check_axis(len(affine.scales), affine.axis, type.shape)
    record["quantization"] = _quantization_record(element)
    return record


def _variant_record(part: Type) -> Record:
    ranked = part.shape is not None
    return {"shape": part.shape or (), "type": code_of(part.element), "has_rank": ranked}


def _quantization_record(element: Type) -> Record | None:
    if isinstance(element, NamedType) and (found := _CALIBRATED.fullmatch(element.name)):
        return {"min": [float(found[1])], "max": [float(found[2])]}
    quantization = element.quantization
    if quantization is None or quantization.blocks is not None:
        return None
    if not all(scale <= LARGEST_F32 for scale in quantization.scales):
        raise ModelError(f"a scale of {element} does not fit float32")
    return {
        "scale": quantization.scales,
        "zero_point": quantization.zero_points,
        "quantized_dimension": quantization.axis or 0,
    }
