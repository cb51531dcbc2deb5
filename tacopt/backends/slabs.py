"""Working on a large array one slab at a time, while the whole of it waits in a temporary file.

Verifying holds the inputs and outputs of a dozen runs, and compares them in float64.
"""

import mmap
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from math import prod
from weakref import WeakSet

import numpy as np

from tacopt import files
from tacopt.backends.protocol import Array

#: An array of more than so many elements is worked on in slabs of at most so many.
_LARGE, _SLAB = 2**22, 2**18
#: Each mapping holds a file descriptor. Beyond this many, arrays stay in memory.
_MOST_MAPPINGS = 128
_mappings: WeakSet[mmap.mmap] = WeakSet()

SlabIndex = tuple[slice, ...]


def is_large(shape: Sequence[int]) -> bool:
    return prod(shape) > _LARGE


def slab_indices(shape: Sequence[int]) -> Iterator[SlabIndex]:
    """In row-major order. A slab keeps every axis, and the last ones whole if they fit."""
    if not is_large(shape):
        yield ()
        return
    axis = next(axis for axis in range(len(shape)) if prod(shape[axis + 1 :]) <= _SLAB)
    step = _SLAB // prod(shape[axis + 1 :])
    for outer in np.ndindex(*shape[:axis]):
        for start in range(0, shape[axis], step):
            yield *(slice(at, at + 1) for at in outer), slice(start, start + step)


def slab_of(array: Array, index: SlabIndex) -> Array:
    """The slabs that were read before this one leave memory."""
    if not index:
        return array
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap) and owner in _mappings and hasattr(mmap, "MADV_DONTNEED"):
        owner.madvise(mmap.MADV_DONTNEED)
    return array[index]


def slabs(*arrays: Array) -> Iterator[list[Array]]:
    """The same slab of each of `arrays`, which have one shape. A small array is its only slab."""
    for index in slab_indices(arrays[0].shape):
        yield [slab_of(array, index) for array in arrays]


def made_in_slabs(shape: tuple[int, ...], make: Callable[[tuple[int, ...]], Array]) -> Array:
    """`make` is given the shape of each slab in turn."""
    if not is_large(shape):
        return make(shape)
    blank = np.broadcast_to(False, shape)
    return joined_slabs(shape, (make(blank[index].shape) for index in slab_indices(shape)))


def joined_slabs(shape: tuple[int, ...], pieces: Iterable[Array]) -> Array:
    """The array of which these are the slabs. It may be read-only."""
    first = next(rest := iter(pieces))
    if not is_large(shape):
        return first
    if len(_mappings) >= _MOST_MAPPINGS:
        return np.concatenate([piece.ravel() for piece in chain([first], rest)]).reshape(shape)
    with files.naming(tempfile.gettempdir()), tempfile.TemporaryFile(prefix="tacopt-") as file:
        for piece in chain([first], rest):
            file.write(piece.tobytes())
        file.flush()
        _mappings.add(mapping := mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return np.ndarray(shape, first.dtype, mapping)
