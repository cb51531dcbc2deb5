"""Attributes that hold a tensor's elements.

NumPy is imported on first use, because reading and printing text does not need it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tacopt.ir.attributes import quote
from tacopt.ir.floats import spell_float
from tacopt.ir.interning import Attribute, Interned
from tacopt.ir.types import (
    I1,
    ComplexType,
    FloatType,
    IntegerType,
    TensorType,
    Type,
    nest,
    tensor,
)

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

#: With more elements than this, MLIR prints their bytes in hex.
_MOST_DECIMAL_ELEMENTS = 100


def storage_type(element: Type) -> Type:
    """The type of the numbers that a dense attribute holds for a tensor of `element`."""
    quantization = element.quantization
    return element if quantization is None else IntegerType(quantization.bits)


def item_bytes(element: Type) -> int:
    """Bytes per element in a dense attribute, where no two elements share a byte."""
    if isinstance(element, ComplexType):
        return 2 * item_bytes(element.part)
    return (element.bits + 7) // 8


def numpy_dtype(element: Type) -> Any:
    """The dtype that holds `element`; for a quantized type, that of its stored integers."""
    import numpy as np

    if isinstance(element, FloatType):
        return element.format.dtype()
    if isinstance(element, ComplexType) and element.part.is_float and element.bits in (64, 128):
        return np.dtype(f"<c{item_bytes(element)}")
    if isinstance(element, ComplexType) or item_bytes(element) not in (1, 2, 4, 8):
        raise ValueError(f"NumPy cannot hold elements of type {element}")
    if element is I1:
        return np.dtype(bool)
    return np.dtype(f"<{'u' if _is_unsigned(element) else 'i'}{item_bytes(element)}")


def has_numpy_dtype(element: Type) -> bool:
    try:
        numpy_dtype(element)
    except ValueError:
        return False
    return True


def _is_unsigned(element: Type) -> bool:
    if quantization := element.quantization:
        return not quantization.storage.signed
    return isinstance(element, IntegerType) and element.signedness == "u"


def spell_element(bits: int, element: Type) -> str:
    if isinstance(element, FloatType):
        return spell_float(bits, element.format)
    if isinstance(element, ComplexType):
        imaginary, real = divmod(bits, 1 << 8 * item_bytes(element.part))
        return f"({spell_element(real, element.part)},{spell_element(imaginary, element.part)})"
    if element is I1:
        return "true" if bits else "false"
    bits &= (1 << element.bits) - 1
    negative = bits >> (element.bits - 1) and not _is_unsigned(element)
    return str(bits - (1 << element.bits) if negative else bits)


class DenseAttr(Attribute):
    """Numbers, as a view of little-endian bytes: those of every element, or of one for a splat.

    It is not interned, so that weights are neither hashed nor copied.
    """

    def __init__(self, type: TensorType, data: bytes | memoryview) -> None:
        self.type = type
        self._data = data

    @staticmethod
    def of(values: "ArrayLike", element: Type) -> "DenseAttr":
        """Hold `values` as `element`. A broadcast of one number stays one number."""
        import numpy as np

        array = np.asarray(values)
        type = tensor(array.shape, storage_type(element))
        if array.size and not any(array.strides):
            array = np.asarray(array[(0,) * array.ndim])
        flat = np.ascontiguousarray(array, numpy_dtype(element)).reshape(-1).view(np.uint8)
        if 1 < element.bits < 8:
            flat = flat & np.uint8((1 << element.bits) - 1)
        return DenseAttr(type, flat.data.toreadonly())

    @property
    def data(self) -> memoryview:
        return memoryview(self._data)

    @cached_property
    def is_splat(self) -> bool:
        data, step = self.data, item_bytes(self.type.element)
        return len(data) > 0 and data[step:] == data[:-step]

    @property
    def _distinct_data(self) -> memoryview:
        return self.data[: item_bytes(self.type.element)] if self.is_splat else self.data

    @cached_property
    def fits_numpy(self) -> bool:
        """Whether `array` works, which it does not for odd elements and vast shapes."""
        return has_numpy_dtype(self.type.element) and self.type.has_numpy_shape

    def array(self) -> "NDArray[Any]":
        """A read-only view of the elements. A splat is broadcast, not expanded."""
        import numpy as np

        element = self.type.element
        flat = np.frombuffer(self.data, numpy_dtype(element))
        if 1 < element.bits < 8 and flat.dtype.kind == "i":
            flat = flat << (8 - element.bits) >> (8 - element.bits)
        shape = self.type.shape or ()
        return flat.reshape(shape) if flat.size == self.type.size else np.broadcast_to(flat, shape)

    @cached_property
    def integers(self) -> tuple[int, ...]:
        """Every element, in row-major order. It is kept, as shapes and axes are read often."""
        return tuple(map(int, self.array().flat))

    def reshaped(self, shape: Sequence[int]) -> "DenseAttr":
        return DenseAttr(self.type.with_shape(shape), self.data)

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, DenseAttr)
            and self.type is other.type
            and self._distinct_data == other._distinct_data
        )

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        data = self._distinct_data
        return hash((self.type, bytes(data[:256]), bytes(data[-256:])))

    def literal(self, *, allow_hex: bool = True) -> str:
        if not self.data:
            return ""
        data, element = self._distinct_data, self.type.element
        if allow_hex and not self.is_splat and (self.type.size or 0) > _MOST_DECIMAL_ELEMENTS:
            return f'"0x{data.hex().upper()}"'
        step = item_bytes(element)
        items = [
            spell_element(int.from_bytes(data[start : start + step], "little"), element)
            for start in range(0, len(data), step)
        ]
        return items[0] if self.is_splat else nest(items, self.type.shape or ())

    def __str__(self) -> str:  # Not cached, as it is twice the size of the weights.
        return f"dense<{self.literal()}> : {self.type}"


@dataclass(frozen=True, eq=False, repr=False)
class DenseStringsAttr(Interned):
    """Strings: every element, or one for a splat. See `DenseStringsAttr.of`."""

    type: TensorType
    values: tuple[bytes, ...]

    @staticmethod
    def of(type: TensorType, values: Sequence[bytes]) -> "DenseStringsAttr":
        return DenseStringsAttr(type, tuple(values[:1] if len(set(values)) == 1 else values))

    @property
    def is_splat(self) -> bool:
        return len(self.values) == 1

    def literal(self) -> str:
        items = [quote(value) for value in self.values]
        return nest(items, self.type.shape or ()) if len(items) > 1 else "".join(items)

    def spell(self) -> str:
        return f"dense<{self.literal()}> : {self.type}"


@dataclass(frozen=True, eq=False, repr=False)
class SparseAttr(Interned):
    type: TensorType
    indices: DenseAttr
    values: DenseAttr | DenseStringsAttr

    def spell(self) -> str:
        if not self.indices.type.size:
            return f"sparse<> : {self.type}"
        indices = self.indices.literal(allow_hex=False)
        if self.indices.is_splat and not self.values.is_splat:
            # A lone index stands for one value. MLIR prints it all the same, and cannot read it.
            indices = nest([indices] * self.indices.type.size, self.indices.type.shape or ())
        return f"sparse<{indices}, {self.values.literal()}> : {self.type}"


ElementsAttr = DenseAttr | DenseStringsAttr | SparseAttr
