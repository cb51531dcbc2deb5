"""Dense and sparse attributes, from the text between their angle brackets."""

import binascii
import re
from itertools import accumulate

from tacopt.ir import (
    I64,
    INDEX,
    ComplexType,
    DenseAttr,
    DenseStringsAttr,
    SparseAttr,
    TensorType,
    Type,
    tensor,
)
from tacopt.ir.elements import item_bytes
from tacopt.text.literals import (
    NUMBER,
    STRING,
    BadLiteral,
    bits_reader,
    nested_list,
    unescape,
    without_comments,
)

_NUMBER = re.compile(NUMBER)
_ITEM = re.compile(rf"{NUMBER}|true|false|\(\s*{NUMBER}\s*,\s*{NUMBER}\s*\)|{STRING}")
#: From this many numbers on, converting them with NumPy saves more than importing it costs.
_MANY = 20_000


def static_type(type: Type) -> TensorType:
    if not isinstance(type, TensorType):
        raise BadLiteral("elements literal must be a shaped type")
    if not type.is_static:
        raise BadLiteral("elements literal type must have static shape")
    return type


def dense_elements(text: str, type: TensorType) -> DenseAttr | DenseStringsAttr:
    if text.startswith('"0x') and _holds_numbers(type):
        return DenseAttr(type, _hex_data(text, type))
    items, shape = nested_list(text, _ITEM) if text else ([], (0,))
    if not text and type.size:
        raise BadLiteral(f"parsed zero elements, but type ('{type}') expected at least 1")
    if text and shape and shape != type.shape:
        raise BadLiteral(
            f"inferred shape of elements literal ({list(shape)}) "
            f"does not match type ({list(type.shape or ())})"
        )
    if _holds_numbers(type):
        return DenseAttr(type, _pack(items, type.element))
    if not all(item.startswith('"') for item in items):
        raise BadLiteral(f"expected strings as elements of type '{type.element}'")
    return DenseStringsAttr.of(type, [unescape(item) for item in items])


def sparse_elements(text: str, type: TensorType) -> SparseAttr:
    rank = type.rank or 0
    indices_text, values_text = _split_sparse(without_comments(text)) if text else ("", "")
    shape = nested_list(indices_text, _ITEM)[1] if text else (0, rank)
    if shape and shape[1:] != (rank,) and not (rank == len(shape) == 1):
        raise BadLiteral(f"expected sparse indices of {rank} numbers each")
    shape = shape or (1, rank)
    indices = dense_elements(indices_text, tensor(shape, I64))
    assert isinstance(indices, DenseAttr)
    if shape[0] and not ((indices.array() >= 0) & (indices.array() < type.shape)).all():
        raise BadLiteral("a sparse index is not contained within the value shape")
    return SparseAttr(type, indices, dense_elements(values_text, type.with_shape(shape[:1])))


def _split_sparse(text: str) -> tuple[str, str]:
    depths = accumulate((character == "[") - (character == "]") for character in text)
    for index, depth in enumerate(depths):
        if depth == 0 and text[index] == ",":
            return text[:index], text[index + 1 :].strip()
    raise BadLiteral("expected indices, ',' and values")


def _holds_numbers(type: TensorType) -> bool:
    element = type.element
    return type.is_float or type.is_integer or element is INDEX or isinstance(element, ComplexType)


def _hex_data(text: str, type: TensorType) -> bytes:
    try:
        data = binascii.a2b_hex(text[3 : text.rindex('"')])
    except ValueError:
        raise BadLiteral("expected string containing hex digits starting with `0x`") from None
    step = item_bytes(type.element)
    if not step or len(data) not in (step, step * (type.size or 0)):
        raise BadLiteral(f"elements hex data size is invalid for provided type: '{type}'")
    return data


def _pack(items: list[str], element: Type) -> bytes | memoryview:
    if isinstance(element, ComplexType):
        if not all(item.startswith("(") for item in items):
            raise BadLiteral("expected complex elements, as in (1.0,2.0)")
        items, element = _NUMBER.findall(" ".join(items)), element.part
    read, step = bits_reader(element), item_bytes(element)
    if len(items) >= _MANY and element.is_float and all(map(_is_decimal_float, items)):
        return DenseAttr.of(list(map(float, items)), element).data
    return b"".join([read(item).to_bytes(step, "little") for item in items])


def _is_decimal_float(item: str) -> bool:
    return "." in item and item[0] not in '"('
