"""Building small models of random sizes, in one kind of arithmetic."""

import math
import random
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tacopt.dialects import func, is_absent, tac
from tacopt.ir import F32, Block, Operation, QuantizedType, Storage, Type, Value, tensor
from tacopt.rewrites.builder import Builder


def quantized(bits: int, scale: float, zero: int = 0, *, signed: bool = True) -> QuantizedType:
    return QuantizedType(Storage.of(bits, signed=signed), F32, (scale,), (zero,))


class Precision(NamedTuple):
    """A kind of arithmetic: the element types that it takes, and how a target file tells it."""

    name: str
    data: Type
    weights: Type
    bias: Type
    when: dict[str, Any]


_DATA, _WEIGHT = 2**-4, 2**-10
#: No power of two: for those, LiteRT adds 16-bit values by another kernel, which can abort.
_FINE = 3 * 2**-13
_I8_WEIGHTS, _I32_BIAS = quantized(8, _WEIGHT), quantized(32, _DATA * _WEIGHT)

# The last cost that is about an op counts. So a family's costs are written in this order, and
# each stands in for the later ones that the family lacks and that it does not rule out.
FLOAT = Precision("float", F32, F32, F32, {})
HYBRID = Precision("hybrid", F32, _I8_WEIGHTS, F32, {"inference_type": [tac.HYBRID]})
INT8 = Precision(
    "int8", quantized(8, _DATA), _I8_WEIGHTS, _I32_BIAS, {"inference_type": [tac.INT8, tac.UINT8]}
)
UINT8 = Precision(
    "uint8",
    quantized(8, _DATA, 128, signed=False),
    quantized(8, _WEIGHT, 128, signed=False),
    _I32_BIAS,
    {"inference_type": [tac.UINT8]},
)
INT16 = Precision(
    "int16",
    quantized(16, _FINE),
    _I8_WEIGHTS,
    quantized(64, _FINE * _WEIGHT),
    {"some_tensor": {"type": ["qi16"]}},
)


class Sketch(Builder):
    """A model in the making. Its outputs are the results that nothing uses."""

    def __init__(self, precision: Precision) -> None:
        super().__init__(Operation("sketch"))
        self.precision = precision
        self.random = random.Random(0)
        self._body = Block()

    def size(self, low: int, high: int) -> int:
        """Small sizes are as common as large ones: it is uniform in the logarithm."""
        return round(math.exp(self.random.uniform(math.log(low), math.log(max(low, high)))))

    def channels(self, low: int = 8, high: int = 512) -> int:
        """Mostly a multiple of 8, as designers of networks choose them."""
        size = self.size(low, high)
        return size if size < 8 or self.random.random() < 0.1 else size + -size % 8

    def image(self, channels: int, most_pixels: float) -> tuple[int, int, int, int]:
        pixels = self.size(4, int(min(most_pixels, 2**15)))
        width = round(math.sqrt(pixels))
        return 1, max(pixels // width, 2), width, channels

    def activation(self) -> tuple[int, int, int, int]:
        """A shape from a few dozen elements to a few hundred thousand."""
        channels = self.channels(2, 256)
        return self.image(channels, 2**18 / channels)

    def input(self, shape: Sequence[int], element: Type | None = None) -> Value:
        return self._body.add_argument(tensor(shape, element or self.precision.data))

    def weights(self, shape: Sequence[int], channel_axis: int | None = None) -> Value:
        """Signed 8-bit weights have a scale for each channel, as converters make them."""
        return self.filled(shape, self.precision.weights, channel_axis)

    def bias(self, size: int, *, per_channel: bool = False) -> Value:
        return self.filled([size], self.precision.bias, 0 if per_channel else None)

    def values(self, shape: Sequence[int], element: Type) -> NDArray[np.integer[Any]]:
        """What a constant stores, or for floats, multiples of a small step."""
        return np.random.default_rng(self.random.getrandbits(32)).integers(1, 100, shape, np.int8)

    def filled(self, shape: Sequence[int], element: Type, axis: int | None = None) -> Value:
        values = self.values(shape, element)
        if not (type := element.quantization):
            return self.constant(values * np.float32(_WEIGHT), element)
        if axis is not None and self.precision is not UINT8:
            count = shape[axis]
            type = QuantizedType(type.storage, F32, type.scales * count, (0,) * count, axis)
        return self.constant(values, type)

    def module(self) -> Operation:
        """This uses the sketch up."""
        for op in self.built:
            self._body.append(op)
        made = (value for op in self.built for value in op.results if not is_absent(value))
        results = [value for value in made if not value.uses]
        module = func.new_module()
        module.body.append(func.new_function("main", self._body, results))
        return module
