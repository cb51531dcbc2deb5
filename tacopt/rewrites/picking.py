"""Picking elements by constant indices without a gather: with slices, joins and products."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from tacopt.analysis.declining import Declined, require
from tacopt.analysis.operands import static_shape
from tacopt.ir import F32, QuantizedType, Storage, Value
from tacopt.ir.floats import round_to_f32
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.movements import require_listable

#: XNNPACK joins no more tensors than this at a time, and TensorFlow Lite Micro no more than 10.
_MOST_PARTS = 5
#: Each run of indices costs an op.
_MOST_RUNS = 256


def concatenated(parts: Sequence[Value], axis: int, build: Builder) -> Value:
    """A concatenation of any number of parts."""
    if len(parts) > _MOST_PARTS:
        groups = [tuple(parts[at : at + _MOST_PARTS]) for at in range(0, len(parts), _MOST_PARTS)]
        joins = {group: concatenated(group, axis, build) for group in dict.fromkeys(groups)}
        return concatenated([joins[group] for group in groups], axis, build)
    return build.op("tfl.concatenation", *parts, axis=axis) if len(parts) > 1 else parts[0]


def taken(value: Value, axis: int, indices: Sequence[int], build: Builder) -> Value:
    """Any `indices` along one axis, as slices that are joined."""
    shape = static_shape(value)
    require_listable(len(indices))
    require(0 not in shape, "the tensor is empty")
    require(0 <= min(indices) <= max(indices) < shape[axis], "an index is out of range")
    if list(indices) == list(range(shape[axis])):
        return value
    outer, inner = math.prod(shape[:axis]), math.prod(shape[axis + 1 :])
    runs = _runs(indices)
    factors = _factors(indices, shape[axis]) if len(runs) > _MOST_PARTS else ()
    best = min(factors, key=_cost, default=None)
    if best and _cost(best) < len(runs):
        block, among, within = best
        blocks = build.reshape(value, (outer, shape[axis] // block, block, inner))
        result = taken(taken(blocks, 2, within, build), 1, among, build)
    else:
        require(len(runs) <= _MOST_RUNS, "its indices are too scattered")
        rows = build.reshape(value, (1, outer, shape[axis], inner))
        parts = {run: _columns(rows, run, build) for run in dict.fromkeys(runs)}
        result = concatenated([parts[run] for run in runs], 2, build)
    return build.reshape(result, (*shape[:axis], len(indices), *shape[axis + 1 :]))


def _columns(image: Value, run: range, build: Builder) -> Value:
    _, rows, columns, depth = static_shape(image)
    if len(run) == columns:
        return image
    begin = build.integers([0, 0, run.start, 0])
    if run.step == 1:
        return build.op("tfl.slice", image, begin, build.integers([1, rows, len(run), depth]))
    end, steps = [1, rows, run[-1] + 1, depth], [1, 1, run.step, 1]
    return build.op("tfl.strided_slice", image, begin, build.integers(end), build.integers(steps))


def _runs(indices: Sequence[int]) -> list[range]:
    """The indices as rising ranges."""
    runs: list[range] = []
    for index in indices:
        step = index - runs[-1][-1] if runs else 0
        if step > 0 and (len(runs[-1]) == 1 or step == runs[-1].step):
            runs[-1] = range(runs[-1].start, index + 1, step)
        else:
            runs.append(range(index, index + 1))
    return runs


#: The size of a block, the blocks to take, and what to take within each.
_Factors = tuple[int, list[int], list[int]]


def _factors(indices: Sequence[int], size: int) -> Iterator[_Factors]:
    """The ways to see the indices as one pattern in many blocks, as those of a repeat are."""
    for count in divisors(len(indices)):
        table = np.reshape(indices, (-1, count))
        for block in divisors(size):
            among, within = table[:, :1] // block, table[:1] % block
            if np.array_equal(among * block + within, table):
                yield block, among.ravel().tolist(), within.ravel().tolist()


def _cost(factors: _Factors) -> int:
    return len(_runs(factors[1])) + len(_runs(factors[2]))


def divisors(number: int) -> list[int]:
    small = [each for each in range(1, math.isqrt(number) + 1) if not number % each]
    return sorted({*small, *(number // each for each in small)})


def quantization_of(value: Value) -> QuantizedType:
    """That of a tensor with one scale."""
    quantization = value.type.quantization
    if not (quantization and quantization.is_per_tensor and quantization.scales[0] > 0):
        raise Declined("it is not quantized with one scale")
    return quantization


def quantized_type(bits: int, scale: float, zero: int = 0, *, signed: bool = True) -> QuantizedType:
    require(0 < (rounded := round_to_f32(scale)) < math.inf, "a scale is out of range")
    return QuantizedType(Storage.of(bits, signed=signed), F32, (rounded,), (zero,))


def finer(element: QuantizedType) -> QuantizedType:
    """The int16 with the finest steps that holds every value of an 8-bit type."""
    return quantized_type(16, element.scales[0] / 128)


def mixed(
    image: Value,
    weights: ArrayLike,
    bias: ArrayLike,
    element: QuantizedType,
    build: Builder,
    gain: int = 1,
    **attributes: object,
) -> Value:
    """`gain * (weights @ x + bias)` for each pixel `x`, all counted in steps, and so exact."""
    source, matrix = quantization_of(image), np.asarray(weights)
    require(source.bits in (8, 16), "it has neither 8 bits nor 16")
    ratio = gain * element.scales[0] / source.scales[0]
    factor = quantized_type(8, ratio, signed=source.storage.signed)
    offset = quantized_type(4 * source.bits, source.scales[0] * factor.scales[0])
    filters = build.constant(matrix[:, None, None, :], factor)
    biases = build.constant(np.broadcast_to(bias, matrix.shape[:1]).copy(), offset)
    return build.ops("tfl.conv_2d", [image, filters, biases], [None], element, **attributes)[0]
