"""A user's array in an input's type and shape, where that loses nothing but rounding."""

import numpy as np

from tacopt.backends.protocol import Array
from tacopt.errors import TacoptError
from tacopt.models.interface import Port, format_shape

#: The types that an array may be converted to and from, by their names in a model.
_NUMBERS = {np.dtype(code).name: np.dtype(code) for code in "?bBhHiIqQefdFD"}


def fitted(name: str, given: Array, port: Port) -> Array:
    array = np.asarray(given)
    if array.dtype.kind == "U":
        array = np.asarray(np.char.encode(array, "utf-8"))
    found = "string" if array.dtype.kind == "S" else array.dtype.name
    if found != port.type:
        array = _converted(array, port, f"{name!r} is {found}, but the model takes {port.type}")
    if not port.admits(array.shape):
        if not port.admits((1, *array.shape)):
            raise TacoptError(
                f"{name!r} has shape {format_shape(array.shape)}, "
                f"but the model takes {port.describe_shape()}"
            )
        array = array[np.newaxis]  # One sample, without its batch dimension.
    return array.astype(array.dtype.newbyteorder("="), order="C", copy=False)


def _converted(array: Array, port: Port, mismatch: str) -> Array:
    source, wanted = array.dtype, _NUMBERS.get(port.type)
    if wanted is None or source.name not in _NUMBERS or (source.kind == "c" != wanted.kind):
        raise TacoptError(mismatch)
    is_narrow = source.kind in "iu" and source.itemsize < 4
    if port.quantization and wanted.kind in "iu" and (is_narrow or source.kind not in "iu"):
        raise TacoptError(
            f"{mismatch} with {port.quantization}; "
            f"give round(value / scale) + zero point, as {port.type}"
        )
    if is_narrow and wanted.kind in "fc":  # Such as pixels or sound, of an unknown scale.
        raise TacoptError(f"{mismatch}; scale the values as the app does, and give them as floats")
    with np.errstate(all="ignore"):
        result = array.astype(wanted)
        lost = np.isinf(result) & ~np.isinf(array) if wanted.kind in "fc" else result != array
    if lost.any():
        raise TacoptError(f"{mismatch}, which cannot hold its value {array[lost][0]}")
    return result
