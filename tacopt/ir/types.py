"""Builtin and quantized types, and those of other dialects."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from tacopt.ir.floats import FORMATS, FloatFormat, spell_double
from tacopt.ir.interning import Attribute, Interned

#: The size of a dimension that is only known at run time.
DYNAMIC = -1

Shape = tuple[int, ...]
Signedness = Literal["", "s", "u"]


class Type(Interned):
    """A type. Anything can be asked about its shape: a non-tensor answers as an unranked one."""

    @property
    def shape(self) -> Shape | None:
        return None

    @property
    def element(self) -> "Type":
        return self

    @property
    def bits(self) -> int:
        """The width of one element, or 0 if it has no fixed one."""
        return 0

    @cached_property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @cached_property
    def size(self) -> int | None:
        """The number of elements, if the shape is static."""
        return None if self.shape is None or DYNAMIC in self.shape else math.prod(self.shape)

    @property
    def byte_size(self) -> int | None:
        return None if self.size is None else (self.size * self.bits + 7) // 8

    @cached_property
    def span(self) -> int:
        """The product of the positive sizes. Walking even an empty array may take so many steps."""
        return math.prod(max(size, 1) for size in self.shape or ())

    @cached_property
    def has_numpy_shape(self) -> bool:
        """Whether NumPy can view and iterate over such an array, even an empty one, of any type."""
        return (self.rank or 0) <= 32 and self.span < 2**59

    @property
    def is_static(self) -> bool:
        return self.size is not None

    @cached_property
    def is_float(self) -> bool:
        return isinstance(self.element, FloatType)

    @cached_property
    def is_integer(self) -> bool:
        return isinstance(self.element, IntegerType)

    @cached_property
    def quantization(self) -> "QuantizedType | None":
        return self.element if isinstance(self.element, QuantizedType) else None

    def with_shape(self, shape: Iterable[int] | None) -> "TensorType":
        return tensor(shape, self.element)

    def with_element(self, element: "Type") -> "TensorType":
        return tensor(self.shape, element)


@dataclass(frozen=True, eq=False, repr=False)
class IntegerType(Type):
    width: int
    signedness: Signedness = ""

    @property
    def bits(self) -> int:
        return self.width

    def spell(self) -> str:
        return f"{self.signedness}i{self.width}"


@dataclass(frozen=True, eq=False, repr=False)
class FloatType(Type):
    name: str

    @property
    def format(self) -> FloatFormat:
        return FORMATS[self.name]

    @property
    def bits(self) -> int:
        return self.format.width

    def spell(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False, repr=False)
class ComplexType(Type):
    part: Type

    @property
    def bits(self) -> int:
        return 2 * self.part.bits

    def spell(self) -> str:
        return f"complex<{self.part}>"


@dataclass(frozen=True, eq=False, repr=False)
class NamedType(Type):
    """A type that is a name and perhaps other types: `none`, `tuple<i1>`, `!tf_type.resource`.

    A type that tacopt does not know is carried as one whose name is its whole spelling.
    """

    name: str
    parameters: tuple[Type, ...] | None = None

    @property
    def bits(self) -> int:
        return 64 if self is INDEX else 0

    def spell(self) -> str:
        return self.name if self.parameters is None else f"{self.name}<{joined(self.parameters)}>"


@dataclass(frozen=True, eq=False, repr=False)
class TensorType(Type):
    """A tensor; `dimensions` is None if it is unranked. `tensor()` is the short way to one."""

    dimensions: Shape | None
    element_type: Type
    encoding: Attribute | None = None

    @property
    def shape(self) -> Shape | None:
        return self.dimensions

    @property
    def element(self) -> Type:
        return self.element_type

    @property
    def bits(self) -> int:
        return self.element_type.bits

    def spell(self) -> str:
        sizes = ["*"] if self.shape is None else ["?" if n < 0 else n for n in self.shape]
        encoding = "" if self.encoding is None else f", {self.encoding}"
        return f"tensor<{''.join(f'{size}x' for size in sizes)}{self.element}{encoding}>"


@dataclass(frozen=True, eq=False, repr=False)
class VectorType(TensorType):
    """A vector of fixed size, which has a tensor's shape and can hold dense elements."""

    def spell(self) -> str:
        return "vector" + super().spell().removeprefix("tensor")


@dataclass(frozen=True, eq=False, repr=False)
class FunctionType(Type):
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]

    def spell(self) -> str:
        return spell_signature(self.inputs, self.results)


@dataclass(frozen=True, eq=False, repr=False)
class Storage(Interned):
    """How quantized values are stored: `i8`, `u4<1:15>`. Make one with `Storage.of`."""

    #: As spelled in a quantized type, where `u8` is allowed beside the builtin names.
    name: str
    width: int
    #: None for the whole range of the width.
    limits: tuple[int, int] | None = None

    @staticmethod
    def of(width: int, *, signed: bool = True) -> "Storage":
        return Storage(f"{'i' if signed else 'u'}{width}", width)

    @property
    def signed(self) -> bool:
        return not self.name.startswith("u")

    @property
    def range(self) -> tuple[int, int]:
        half = 1 << (self.width - 1)
        return self.limits or ((-half, half - 1) if self.signed else (0, 2 * half - 1))

    def limited_to(self, limits: tuple[int, int] | None) -> "Storage":
        whole = Storage(self.name, self.width)
        return whole if limits == whole.range else replace(self, limits=limits)

    def spell(self) -> str:
        return self.name if self.limits is None else "{}<{}:{}>".format(self.name, *self.limits)


@dataclass(frozen=True, eq=False, repr=False)
class QuantizedType(Type):
    """`!quant.uniform`: real = (stored - zero point) * scale.

    It is per tensor, per `axis`, or by `blocks`: pairs of an axis and a block size, with the
    scales then laid out in row-major order over `scale_shape`.
    """

    storage: Storage
    expressed: Type
    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int | None = None
    blocks: tuple[tuple[int, int], ...] | None = None
    scale_shape: Shape | None = None

    @property
    def bits(self) -> int:
        return self.storage.width

    @property
    def quantization(self) -> "QuantizedType":
        return self  # Not cached, since the cycle would keep its scales until a full collection.

    @property
    def is_per_tensor(self) -> bool:
        return self.axis is None and self.blocks is None

    def spell(self) -> str:
        pairs = [
            spell_double(scale) + (f":{zero}" if zero else "")
            for scale, zero in zip(self.scales, self.zero_points)
        ]
        if self.blocks is not None:
            blocks = ", ".join(f"{axis}:{size}" for axis, size in self.blocks)
            tail = f":{{{blocks}}}, {nest(pairs, self.scale_shape or (len(pairs),), '{}')}"
        elif self.axis is not None:
            tail = f":{self.axis}, {{{','.join(pairs)}}}"
        else:
            tail = f", {pairs[0]}"
        return f"!quant.uniform<{self.storage}:{self.expressed}{tail}>"


def tensor(shape: Iterable[int] | None, element: Type) -> TensorType:
    return TensorType(None if shape is None else tuple(map(int, shape)), element, None)


def shapes_agree(first: Shape | None, second: Shape | None) -> bool:
    """Whether one tensor could have both shapes."""
    if first is None or second is None or first == second:
        return True
    return len(first) == len(second) and all(
        a == b or DYNAMIC in (a, b) for a, b in zip(first, second)
    )


def joined(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def nest(items: Sequence[str], shape: Shape, brackets: str = "[]") -> str:
    """Bracket row-major `items` by `shape`."""
    left, right = brackets[0], brackets[1]
    for size in reversed(shape):
        items = [left + joined(items[i : i + size]) + right for i in range(0, len(items), size)]
    return items[0]


def spell_signature(inputs: Sequence[Type], results: Sequence[Type]) -> str:
    bare = len(results) == 1 and not isinstance(results[0], FunctionType)
    return f"({joined(inputs)}) -> {results[0] if bare else f'({joined(results)})'}"


I1, I8, I16, I32, I64 = (IntegerType(width) for width in (1, 8, 16, 32, 64))
UI8 = IntegerType(8, "u")
F16, F32, F64 = FloatType("f16"), FloatType("f32"), FloatType("f64")
INDEX = NamedType("index")
NONE = NamedType("none")
