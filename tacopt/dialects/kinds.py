"""The kinds of inherent attribute, and the attributes of the `tfl` dialect."""

import re
from types import UnionType

from tacopt.dialects.spec import AttributeKind, AttributeSpec
from tacopt.ir import (
    F32,
    I1,
    I32,
    I64,
    UNIT,
    ArrayAttr,
    Attribute,
    DictAttr,
    ElementsAttr,
    FloatAttr,
    FunctionType,
    IntegerAttr,
    OpaqueAttr,
    StringAttr,
    SymbolAttr,
    TensorType,
    Type,
    attribute,
)

_ENUM = re.compile(r"#tfl<\w+ (\w+)>")
_CONST_BYTES = re.compile(r'#tfl<const_bytes : "0x([0-9A-F]*)">')


def const_bytes(data: bytes) -> OpaqueAttr:
    return OpaqueAttr(f'#tfl<const_bytes : "0x{data.hex().upper()}">')


def bytes_of(value: Attribute) -> bytes | None:
    """The content of a `#tfl<const_bytes>`."""
    found = _CONST_BYTES.fullmatch(value.spelling) if isinstance(value, OpaqueAttr) else None
    return bytes.fromhex(found[1]) if found and len(found[1]) % 2 == 0 else None


def case_of(value: Attribute) -> str | None:
    """The case of an enumeration, whether it is spelled as a string or as `#tfl<kind CASE>`."""
    if isinstance(value, StringAttr):
        return value.value
    found = _ENUM.fullmatch(value.spelling) if isinstance(value, OpaqueAttr) else None
    return found[1] if found else None


def _instance(description: str, of: type | UnionType) -> AttributeKind:
    return AttributeKind(description, lambda value: isinstance(value, of), attribute)


def _integer(description: str, type: Type) -> AttributeKind:
    return AttributeKind(
        description,
        lambda value: isinstance(value, IntegerAttr) and value.type is type,
        lambda number: IntegerAttr(int(number), type),
    )


def _array(description: str, item: AttributeKind) -> AttributeKind:
    return AttributeKind(
        description,
        lambda value: isinstance(value, ArrayAttr) and all(map(item.accepts, value.items)),
        lambda items: ArrayAttr(tuple(map(item.make, items))),
    )


def _strings(*cases: str) -> AttributeKind:
    return AttributeKind(
        f"string attribute whose value is {', or '.join(cases)}",
        lambda value: isinstance(value, StringAttr) and value.value in cases,
        StringAttr,
    )


def _enumeration(name: str, *cases: str) -> AttributeKind:
    def make(case: str) -> OpaqueAttr:
        return OpaqueAttr(f"#tfl<{name} {case}>")

    return AttributeKind(f"{name}, {' or '.join(cases)}", set(map(make, cases)).__contains__, make)


def _opaque(prefix: str) -> AttributeKind:
    return AttributeKind(
        f"{prefix}<...>",
        lambda value: isinstance(value, OpaqueAttr) and value.spelling.startswith(prefix),
        attribute,
    )


def _is_elements(value: Attribute) -> bool:
    if isinstance(value, OpaqueAttr):
        return isinstance(value.type, TensorType)
    return isinstance(value, ElementsAttr)


ANY = _instance("any attribute", Attribute)
BOOL = _integer("bool attribute", I1)
INT = _integer("32-bit signless integer attribute", I32)
LONG = _integer("64-bit signless integer attribute", I64)
FLOAT = AttributeKind(
    "32-bit float attribute",
    lambda value: isinstance(value, FloatAttr) and value.type is F32,
    FloatAttr.of,
)
FLOATS = _array("32-bit float array attribute", FLOAT)
LONGS = _array("64-bit integer array attribute", LONG)
DICTIONARY = _instance("dictionary", DictAttr)
DICTIONARIES = _array("Array of dictionary attributes", DICTIONARY)
STRING = _instance("string attribute", StringAttr)
SYMBOL = AttributeKind(
    "flat symbol reference attribute",
    lambda value: isinstance(value, SymbolAttr) and not value.nested,
    SymbolAttr,
)
FLAG = AttributeKind("unit attribute", lambda value: value is UNIT, lambda _: UNIT)
TYPE = _instance("any type attribute", Type)
TENSOR_TYPE = _instance("Tensor type attribute", TensorType)
FUNCTION_TYPE = _instance("type attribute of function type", FunctionType)
ELEMENTS = AttributeKind("constant vector/tensor attribute", _is_elements, attribute)
VISIBILITY = _strings("public", "private", "nested")

ACTIVATION = _strings("NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT")
PADDING = _strings("SAME", "VALID")
WEIGHTS_FORMAT = _strings("DEFAULT", "SHUFFLED4x16INT8")
LSTM_KERNEL = _enumeration("lstm_kernel_type_attr", "FULL", "BASIC")
MIRROR_MODE = _enumeration("mirror_pad_attr", "REFLECT", "SYMMETRIC")
BYTES = AttributeKind("#tfl<const_bytes>", lambda value: bytes_of(value) is not None, const_bytes)
SPARSITY = _opaque("#tfl.sparsity_parameter")
EXTERNAL_BUFFER = _opaque("#tfl.external_buffer")


def optional(kind: AttributeKind, default: object = None) -> AttributeSpec:
    return AttributeSpec(kind, False, None if default is None else kind.make(default))


def filled(kind: AttributeKind, default: object) -> AttributeSpec:
    """An attribute that MLIR adds when it is left out."""
    return AttributeSpec(kind, True, kind.make(default))


def attribute_specs(**kinds: AttributeKind | AttributeSpec) -> dict[str, AttributeSpec]:
    """Inherent attributes by name; a bare kind is a required attribute."""
    return {
        name: kind if isinstance(kind, AttributeSpec) else AttributeSpec(kind)
        for name, kind in kinds.items()
    }
