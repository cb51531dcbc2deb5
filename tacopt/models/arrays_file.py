"""Arrays by name, as an `.npz` file."""

from collections.abc import Mapping
from typing import BinaryIO
from zipfile import ZipFile

import numpy as np
from numpy.typing import ArrayLike


def write_arrays(stream: BinaryIO, arrays: Mapping[str, ArrayLike]) -> None:
    """`numpy.savez` keeps some names for its options, and which ones depends on its version."""
    with ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, np.asarray(array))
