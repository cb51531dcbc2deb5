"""Builtin attributes other than elements, and those of other dialects."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from tacopt.ir.floats import spell_float
from tacopt.ir.interning import Attribute, Interned
from tacopt.ir.types import F32, F64, I1, I32, I64, FloatType, Type, joined

_BARE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$.]*")
_ESCAPES = {byte: f"\\{byte:02X}" for byte in (*range(0x20), ord('"'), *range(0x7F, 0x100))}
_ESCAPES[ord("\\")] = "\\\\"


def quote(text: str | bytes) -> str:
    data = text.encode(errors="surrogateescape") if isinstance(text, str) else text
    return '"' + data.decode("latin-1").translate(_ESCAPES) + '"'


def spell_name(name: str) -> str:
    return name if _BARE_NAME.fullmatch(name) else quote(name)


class ValueAttr(Interned):
    """An attribute that stands for a plain Python value."""

    def plain(self) -> Any:
        raise NotImplementedError


@dataclass(frozen=True, eq=False, repr=False)
class UnitAttr(ValueAttr):
    def plain(self) -> bool:
        return True

    def spell(self) -> str:
        return "unit"


@dataclass(frozen=True, eq=False, repr=False)
class IntegerAttr(ValueAttr):
    """An integer; one of type `i1` is a boolean."""

    value: int
    type: Type = I64

    def plain(self) -> int:
        return bool(self.value) if self.type is I1 else int(self.value)

    @property
    def literal(self) -> str:
        return str(self.plain()).lower()

    def spell(self) -> str:
        return self.literal if self.type is I1 else f"{self.literal} : {self.type}"


@dataclass(frozen=True, eq=False, repr=False)
class FloatAttr(ValueAttr):
    """A float, kept as bits so that -0.0 and every NaN stay themselves. See `FloatAttr.of`."""

    bits: int
    type: FloatType

    @staticmethod
    def of(value: float, type: FloatType = F32) -> "FloatAttr":
        return FloatAttr(type.format.to_bits(value), type)

    def plain(self) -> float:
        return self.type.format.from_bits(self.bits)

    @property
    def literal(self) -> str:
        return spell_float(self.bits, self.type.format)

    def spell(self) -> str:
        return f"{self.literal} : {self.type}"


@dataclass(frozen=True, eq=False, repr=False)
class StringAttr(ValueAttr):
    """Any bytes; those that are not UTF-8 are held as surrogate escapes."""

    value: str
    type: Type | None = None

    @staticmethod
    def of_bytes(data: bytes) -> "StringAttr":
        return StringAttr(data.decode(errors="surrogateescape"))

    @property
    def data(self) -> bytes:
        return self.value.encode(errors="surrogateescape")

    def plain(self) -> str:
        return self.value

    def spell(self) -> str:
        return quote(self.value) + ("" if self.type is None else f" : {self.type}")


@dataclass(frozen=True, eq=False, repr=False)
class SymbolAttr(ValueAttr):
    name: str
    nested: tuple[str, ...] = ()

    def plain(self) -> str:
        return self.name

    def spell(self) -> str:
        return "::".join(f"@{spell_name(name)}" for name in (self.name, *self.nested))


@dataclass(frozen=True, eq=False, repr=False)
class ArrayAttr(ValueAttr):
    items: tuple[Attribute, ...]

    def plain(self) -> list[Any]:
        return [plain(item) for item in self.items]

    def spell(self) -> str:
        return f"[{joined(map(_without_default_type, self.items))}]"


@dataclass(frozen=True, eq=False, repr=False)
class DenseArrayAttr(ValueAttr):
    element: Type
    items: tuple[IntegerAttr | FloatAttr, ...]

    def plain(self) -> list[Any]:
        return [item.plain() for item in self.items]

    def spell(self) -> str:
        items = f": {joined(item.literal for item in self.items)}" if self.items else ""
        return f"array<{self.element}{items}>"


@dataclass(frozen=True, eq=False, repr=False)
class DictAttr(ValueAttr):
    """Named attributes, sorted by name. See `DictAttr.of`."""

    items: tuple[tuple[str, Attribute], ...]

    @staticmethod
    def of(entries: Mapping[str, Attribute]) -> "DictAttr":
        return DictAttr(tuple(sorted(entries.items())))

    @property
    def entries(self) -> dict[str, Attribute]:
        return dict(self.items)

    def plain(self) -> dict[str, Any]:
        return {name: plain(value) for name, value in self.items}

    def spell(self) -> str:
        return spell_entries(self.items)


@dataclass(frozen=True, eq=False, repr=False)
class OpaqueAttr(Interned):
    """An attribute that is carried as its spelling, such as `#tf_type.shape<?x2>`."""

    spelling: str
    type: Type | None = None

    def spell(self) -> str:
        return self.spelling + ("" if self.type is None else f" : {self.type}")


UNIT = UnitAttr()


def spell_entries(entries: Iterable[tuple[str, Attribute]]) -> str:
    spelled = (spell_name(name) + ("" if v is UNIT else f" = {v}") for name, v in entries)
    return f"{{{joined(spelled)}}}"


def _without_default_type(item: Attribute) -> str:
    if isinstance(item, IntegerAttr) and item.type is I64:
        return item.literal
    if isinstance(item, FloatAttr) and item.type is F64 and "x" not in item.literal:
        return item.literal
    return str(item)


def plain(attribute: Attribute) -> Any:
    """The Python value that an attribute stands for, or the attribute if there is none."""
    return attribute.plain() if isinstance(attribute, ValueAttr) else attribute


def attribute(value: object) -> Attribute:
    """The attribute for a Python value. Lone numbers get 32 bits, as `tfl` ops want them."""
    match value:
        case Attribute():
            return value
        case bool():
            return IntegerAttr(int(value), I1)
        case int():
            return IntegerAttr(value, I32)
        case float():
            return FloatAttr.of(value)
        case str():
            return StringAttr(value)
        case list() | tuple():
            items = (IntegerAttr(v, I64) if type(v) is int else attribute(v) for v in value)
            return ArrayAttr(tuple(items))
        case Mapping():
            return DictAttr.of({name: attribute(item) for name, item in value.items()})
    raise TypeError(f"no attribute stands for {value!r}")
