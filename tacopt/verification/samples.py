"""Seeded inputs."""

from functools import partial
from itertools import cycle, islice

import numpy as np

from tacopt.backends.protocol import Array, Arrays
from tacopt.backends.slabs import made_in_slabs
from tacopt.errors import TacoptError
from tacopt.models.interface import Entry, Port, Shape
from tacopt.verification.dataflow import SMALL, Hints
from tacopt.verification.patterns import shaped
from tacopt.verification.roles import Role, Use

#: The floats of each step: typical ones; positive ones, for logarithms and roots; and ones large
#: enough to tell RELU6 from RELU.
_FLOAT_RANGES = [(-1.0, 1.0), (0.0, 1.0), (-8.0, 8.0), (-1.0, 1.0)]
#: What to try for plain integers, in order, until the model runs. None takes the graph's hints.
INTEGER_RANGES = [None, SMALL, range(2), range(1)]

#: For a model that did not run at first. It may compute an index from a float.
_TAME_FLOATS = (0.0, 1.0)
_WORDS = (b"the", b"a", b"good", b"Not so good!", b"42", "naïve".encode(), b"")


def sample_steps(
    entry: Entry,
    shapes: tuple[Shape, ...],
    hints: Hints,
    integers: range | None = None,
    runs: int | None = None,
) -> list[Arrays]:
    """Inputs for several runs of an entry, always the same for the same arguments."""
    rng = np.random.default_rng(0)
    ranges = cycle([_TAME_FLOATS] if integers else _FLOAT_RANGES)

    def noise(port: Port, shape: Shape, floats: tuple[float, float]) -> Array:
        if port.type == "string":
            return np.asarray(rng.choice(np.array(hints.words + _WORDS), shape))
        dtype = numpy_type(port)
        if dtype.kind == "b":
            return np.asarray(rng.random(shape) < 0.5)
        hinted = hints.integers.get((entry.key, port.name))
        values = hinted and (integers or hinted)
        if dtype.kind in "iu":
            return _integers(rng, dtype, shape, values)
        if values:
            return np.asarray(rng.integers(values.start, values.stop, shape), dtype)
        real = rng.uniform(*floats, shape)
        return np.asarray(
            real + 1j * rng.uniform(*floats, shape) if dtype.kind == "c" else real, dtype
        )

    def sample(port: Port, step: int, floats: tuple[float, float], shape: Shape) -> Array:
        array, use = noise(port, shape, floats), hints.uses[entry.key, port.name]
        if array.dtype.kind in "cS":
            return array
        if integers:  # The usual values did not run, so only masks keep theirs.
            is_mask = use.role in (Role.MASK, Role.WEIGHTS, Role.SWITCH) and len(integers) > 1
            use = Use(Role.MASK if is_mask else Role.DATA)
        return np.asarray(shaped(rng, array, port, use, step), order="C")

    return [
        {
            port.name: made_in_slabs(shape, partial(sample, port, step, floats))
            for port, shape in zip(entry.inputs, shapes)
        }
        for step, floats in enumerate(islice(ranges, runs or run_count(hints)))
    ]


def run_count(hints: Hints, most: int | None = None) -> int:
    """A streaming model needs many runs before an input has passed through all its buffers."""
    return 64 if hints.has_state else len(_FLOAT_RANGES[:most])


def numpy_type(port: Port) -> np.dtype[np.generic]:
    if port.type not in np.sctypeDict:
        import ml_dtypes  # noqa: F401  (teaches NumPy the narrow types, and is slow to load)
    try:
        return np.dtype(port.type)
    except TypeError:
        raise TacoptError(f"no array can hold {port.name!r}, of type {port.type}") from None


def _integers(
    rng: np.random.Generator, dtype: np.dtype[np.generic], shape: Shape, values: range | None
) -> Array:
    limits = np.iinfo(dtype.name)
    low, high = limits.min, limits.max
    if values:
        low, high = max(low, values[0]), min(high, values[-1])
    return np.asarray(rng.integers(low, high, shape, endpoint=True, dtype=dtype.name))
