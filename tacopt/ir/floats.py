"""Float formats: from numbers to bits and back, and the digits that MLIR prints."""

import math
import struct
from functools import lru_cache
from typing import Any, NamedTuple


class FloatFormat(NamedTuple):
    width: int
    #: Bits of significand, the implicit one included.
    precision: int
    #: The name that NumPy or `ml_dtypes` has for it; empty if neither can hold it.
    dtype_name: str = ""
    struct_code: str = ""

    @property
    def bytes(self) -> int:
        return (self.width + 7) // 8

    def dtype(self) -> Any:
        import numpy as np

        if not self.dtype_name:
            raise ValueError(f"values of {self.width}-bit floats are not supported")
        if not self.struct_code:
            import ml_dtypes  # noqa: F401  (teaches NumPy the narrow formats)
        return np.dtype(self.dtype_name)

    def to_bits(self, value: float) -> int:
        if not self.struct_code:
            return int.from_bytes(self.dtype().type(value).tobytes(), "little")
        try:
            return int.from_bytes(struct.pack("<" + self.struct_code, value), "little")
        except OverflowError:
            return self.to_bits(math.copysign(math.inf, value))

    def from_bits(self, bits: int) -> float:
        data = bits.to_bytes(self.bytes, "little")
        if self.struct_code:
            return float(struct.unpack("<" + self.struct_code, data)[0])
        import numpy as np

        return float(np.frombuffer(data, self.dtype())[0])


FORMATS = {
    "f16": FloatFormat(16, 11, "float16", "e"),
    "f32": FloatFormat(32, 24, "float32", "f"),
    "f64": FloatFormat(64, 53, "float64", "d"),
    "bf16": FloatFormat(16, 8, "bfloat16"),
    "f8E3M4": FloatFormat(8, 5, "float8_e3m4"),
    "f8E4M3": FloatFormat(8, 4, "float8_e4m3"),
    "f8E4M3FN": FloatFormat(8, 4, "float8_e4m3fn"),
    "f8E4M3FNUZ": FloatFormat(8, 4, "float8_e4m3fnuz"),
    "f8E4M3B11FNUZ": FloatFormat(8, 4, "float8_e4m3b11fnuz"),
    "f8E5M2": FloatFormat(8, 3, "float8_e5m2"),
    "f8E5M2FNUZ": FloatFormat(8, 3, "float8_e5m2fnuz"),
    "f8E8M0FNU": FloatFormat(8, 1, "float8_e8m0fnu"),
    "f6E2M3FN": FloatFormat(6, 4, "float6_e2m3fn"),
    "f6E3M2FN": FloatFormat(6, 3, "float6_e3m2fn"),
    "f4E2M1FN": FloatFormat(4, 2, "float4_e2m1fn"),
    "tf32": FloatFormat(19, 11),
    "f80": FloatFormat(80, 64),
    "f128": FloatFormat(128, 113),
}

_F32 = struct.Struct("<f")
LARGEST_F32 = 3.4028234663852886e38


def round_to_f32(value: float) -> float:
    """The nearest finite f32."""
    if abs(value) > LARGEST_F32:
        return LARGEST_F32 if value > 0 else -LARGEST_F32
    rounded: float = _F32.unpack(_F32.pack(value))[0]
    return rounded


@lru_cache(maxsize=4096)
def spell_float(bits: int, format: FloatFormat) -> str:
    """Six digits if they give the value back, else all that the format needs, else its bits."""
    value = format.from_bits(bits)
    if math.isfinite(value):
        sign = "-" if math.copysign(1, value) < 0 else ""
        digits, exponent = _decimal(abs(value), 6)
        short = f"{sign}{digits[0]}.{digits[1:]:0<6}e{exponent + len(digits) - 1:+03}"
        if format.to_bits(float(short)) == bits:
            return short
        full = _spell_in_full(abs(value), 2 + format.precision * 59 // 196)
        if "." in full:
            return sign + full
    return f"0x{bits:X}"


def spell_double(value: float) -> str:
    return spell_float(FORMATS["f64"].to_bits(value), FORMATS["f64"])


def _spell_in_full(value: float, precision: int) -> str:
    digits, exponent = _decimal(value, precision)
    point = exponent + len(digits)
    if exponent > 3 or point > precision or point < -2:
        return f"{digits[0]}.{digits[1:] or 0}E{point - 1:+}"
    if exponent >= 0:
        return digits + "0" * exponent
    if point > 0:
        return f"{digits[:point]}.{digits[point:]}"
    return f"0.{'0' * -point}{digits}"


def _decimal(value: float, precision: int) -> tuple[str, int]:
    """Digits and a power of ten, as LLVM finds them.

    LLVM first cuts off digits by an estimate in bits, and only then rounds. That is why 0.7 prints
    as 0.69999999999999996, and why Python's correctly rounded formatting will not do.
    """
    if not value:
        return "0", 0
    significand, denominator = value.as_integer_ratio()
    exponent = 1 - denominator.bit_length()
    significand *= 5**-exponent
    spare_bits = significand.bit_length() - (precision * 196 + 58) // 59
    cut = max(spare_bits, 0) * 59 // 196
    digits = str(significand // 10**cut)
    exponent += cut
    if len(digits) > precision:
        exponent += len(digits) - precision
        digits = str(int(digits[:precision]) + (digits[precision] >= "5"))
    stripped = digits.rstrip("0")
    return stripped, exponent + len(digits) - len(stripped)
