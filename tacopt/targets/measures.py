"""The counts that a target file may price.

Those of TAC are None where a dynamic shape hides them. The others go by the likely sizes.
"""

import math
from collections.abc import Callable, Iterable, Sequence

from tacopt.analysis.tensors import is_fixed, likely_shape
from tacopt.dialects import integers_of, is_absent, is_state, spec_of
from tacopt.ir import DYNAMIC, Operation, Value
from tacopt.registry import Registry
from tacopt.targets.model import Measure

#: No memory holds more, and products of a few such counts still fit a float.
_MOST_ELEMENTS = 2**48


def tac_arithmetic(op: Operation) -> float | None:
    """Twice the weights for each position in the result, plus the result if there is a bias."""
    if len(op.operands) < 3 or not op.results:
        return None
    weights, bias, result = op.operands[1].type, op.operands[2].type, op.results[0].type
    if weights.size is None or result.shape is None or DYNAMIC in result.shape:
        return None
    additions = math.prod(result.shape) if bias.is_static else 0
    return 2 * weights.size * math.prod(result.shape[:-1]) + additions


def output_elements(op: Operation) -> float | None:
    """The elements of all results."""
    return _total([type.size for type in op.result_types])


def input_elements(op: Operation) -> float | None:
    """The elements of all operands, parameters such as a shape included."""
    return _total([type.size for type in op.operand_types])


def _total(sizes: list[int | None]) -> int | None:
    return None if None in sizes else sum(size or 0 for size in sizes)


def _product(sizes: Iterable[int]) -> int:
    return min(math.prod(sizes), _MOST_ELEMENTS)


def likely_size(value: Value) -> int:
    return _product(likely_shape(value))


def likely_bytes(value: Value) -> float:
    return likely_size(value) * value.type.bits / 8


def _dimension(value: Value, axis: int) -> int:
    """The size of an axis that is counted from the end; 1 if it is empty or missing."""
    return (1, 1, *likely_shape(value))[axis] or 1


def _leading(value: Value, count: int) -> int:
    return _product(likely_shape(value)[:count])


def elements(op: Operation) -> float:
    """The elements written."""
    return sum(map(likely_size, op.results))


def _filtering(op: Operation) -> float:
    return 2 * elements(op) * _product(likely_shape(op.operands[1])[1:])


#: Each recurrent op, with the positions of the weights that take its input to its gates.
_GATE_WEIGHTS = {
    "tfl.lstm": (1, 2, 3, 4),
    "tfl.unidirectional_sequence_lstm": (1, 2, 3, 4),
    "tfl.bidirectional_sequence_lstm": (1, 2, 3, 4, 18, 19, 20, 21),
    "tfl.basic_lstm": (2,),
    "tfl.unidirectional_sequence_rnn": (1,),
    "tflite.rnn": (1,),
    "tflite.bidirectional_sequence_rnn": (1, 5),
    "tfl.svdf": (1,),
}
_NORM_WEIGHTS = (20, 21, 22, 23)


def _operands_at(op: Operation, positions: Sequence[int]) -> list[Value]:
    return [each for at, each in enumerate(op.operands) if at in positions and not is_absent(each)]


def _matrices(op: Operation) -> list[Value]:
    """The weights by which a recurrent op multiplies, at each step. Other ops have none."""
    if op.name not in _GATE_WEIGHTS:
        return []
    operands = op.operands[2:3] if op.name == "tfl.basic_lstm" else op.operands[1:]
    return [each for each in operands if each.type.rank == 2 and not is_state(each)]


def _vectors(op: Operation) -> int:
    """The vectors in a recurrent op's input: its steps times its batch."""
    return sum(_leading(each, -1) for each in op.operands[:1])


def _passes(op: Operation) -> int:
    """How often it goes through its weights. If the batch comes first, each sequence goes alone."""
    if not op.operands or op.operands[0].type.rank != 3:
        return 1
    return _leading(op.operands[0], 1 if op.get("time_major") else 2)


def _recurrent(op: Operation) -> float:
    return 2 * _vectors(op) * sum(map(likely_size, _matrices(op)))


def gates(op: Operation) -> float:
    """The values of a recurrent op's gates or filters, over all steps."""
    weights = _operands_at(op, _GATE_WEIGHTS.get(op.name, ()))
    return _vectors(op) * sum(_leading(each, 1) for each in weights)


def normalized_gates(op: Operation) -> float:
    """Those of an LSTM's gates that go through a layer normalization."""
    has_norms = op.name in ("tfl.lstm", "tfl.unidirectional_sequence_lstm")
    return gates(op) if has_norms and _operands_at(op, _NORM_WEIGHTS) else 0


def products(op: Operation) -> float:
    """The matrix products that a recurrent op starts."""
    return _passes(op) * len(_matrices(op))


def batched_weights(op: Operation) -> float:
    """The weights that a recurrent op rearranges at each step, to multiply a whole batch."""
    is_batched = _vectors(op) > _passes(op)
    return _passes(op) * sum(map(likely_size, _matrices(op))) if is_batched else 0


def state_elements(op: Operation) -> float:
    """The elements of the variable tensors that it keeps from one run to the next."""
    return sum(map(likely_size, filter(is_state, op.operands)))


def _window(op: Operation) -> int:
    return _product(max(op.get(side), 0) for side in ("filter_height", "filter_width"))


def _fourier(op: Operation) -> float:
    return likely_size(op.operands[0]) * math.log2(_dimension(op.operands[0], -1))


_ARITHMETIC: dict[str, Callable[[Operation], float]] = {
    "tfl.conv_2d": _filtering,
    "tfl.fully_connected": _filtering,
    "tfl.depthwise_conv_2d": lambda op: 2 * elements(op) * _leading(op.operands[1], 3),
    "tfl.conv_3d": lambda op: 2 * elements(op) * _leading(op.operands[1], 4),
    "tfl.transpose_conv": lambda op: 2 * likely_size(op.operands[2]) * _leading(op.operands[1], 3),
    "tfl.batch_matmul": lambda op: (
        2 * elements(op) * _dimension(op.operands[0], -2 if op.get("adj_x") else -1)
    ),
    "tfl.average_pool_2d": lambda op: elements(op) * _window(op),
    "tfl.max_pool_2d": lambda op: elements(op) * _window(op),
    "tfl.rfft2d": _fourier,
    **dict.fromkeys(_GATE_WEIGHTS, _recurrent),
}


def arithmetic(op: Operation) -> float:
    """Additions and multiplications; for most ops, one for each element of the largest tensor."""
    if count := _ARITHMETIC.get(op.name):
        return count(op)
    is_move = spec_of(op).same_scale and not spec_of(op).elementwise and "reduce" not in op.name
    return 0 if is_move else max(map(likely_size, (*op.operands, *op.results)), default=0)


def _channels_per_group(op: Operation) -> int:
    """The channels of a result that a kernel can compute side by side."""
    channels = _dimension(op.results[0], -1)
    if op.name == "tfl.conv_2d":
        return channels * _dimension(op.operands[1], -1) // _dimension(op.operands[0], -1) or 1
    if op.name == "tfl.depthwise_conv_2d":
        multiplier = channels // _dimension(op.operands[0], -1)
        return multiplier if multiplier > 1 else channels
    return channels


def _padded_arithmetic(op: Operation, lanes: int) -> float:
    channels = _channels_per_group(op) if op.results else lanes
    return arithmetic(op) * ((channels + -channels % lanes) / channels)


def arithmetic_by_16(op: Operation) -> float:
    """The arithmetic of a kernel that computes 16 channels at a time, needed or not."""
    return _padded_arithmetic(op, 16)


def arithmetic_by_32(op: Operation) -> float:
    """The arithmetic of a kernel that computes 32 channels at a time, needed or not."""
    return _padded_arithmetic(op, 32)


def arithmetic_by_64(op: Operation) -> float:
    """The arithmetic of a kernel that computes 64 channels at a time, needed or not."""
    return _padded_arithmetic(op, 64)


def wide_arithmetic(op: Operation) -> float:
    """The arithmetic of a depthwise filter beyond 5x5, for which kernels are far slower."""
    is_wide = op.name == "tfl.depthwise_conv_2d" and _leading(op.operands[1], 3) > 25
    return arithmetic(op) if is_wide else 0


def bytes(op: Operation) -> float:
    """The bytes read and written. An op that only picks elements reads no more than it writes."""
    read, written = sum(map(likely_bytes, op.operands)), sum(map(likely_bytes, op.results))
    return written + (min(read, written) if op.name in _PICKING else read)


_PICKING = ("tfl.embedding_lookup", "tfl.gather", "tfl.gather_nd", "tfl.slice", "tfl.strided_slice")


def weight_bytes(op: Operation) -> float:
    """The bytes of the constant operands."""
    return sum(map(likely_bytes, filter(is_fixed, op.operands)))


def rescaled_elements(op: Operation) -> float:
    """The elements of the operands that are quantized otherwise than the result."""
    wanted = [type.quantization for type in op.result_types]
    quantized = (each for each in op.operands if each.type.quantization)
    return sum(likely_size(each) for each in quantized if each.type.quantization not in wanted)


def rows(op: Operation) -> float:
    """The rows written, along the last axis: for an image, its pixels."""
    return sum(_leading(result, -1) for result in op.results)


def _broadcast_loops(op: Operation) -> float:
    """An inner loop spans the last axes along which each operand either moves or stays."""
    shape = likely_shape(op.results[0])
    operands = [(1,) * len(shape) + likely_shape(each) for each in op.operands]
    patterns = set()
    for axis in range(-1, -len(shape) - 1, -1):
        if shape[axis] != 1:
            patterns.add(tuple(each[axis] == 1 for each in operands))
        if len(patterns) > 1:
            return _product(shape[: axis + 1])
    return 1


def _copies(whole: Value, pieces: Iterable[Value]) -> float:
    """A piece is contiguous from the last axis on which it differs from the whole."""
    total = 0
    for shape in map(likely_shape, pieces):
        pairs = enumerate(zip(reversed(shape), reversed(likely_shape(whole))), 1)
        depth = next((depth for depth, (own, other) in pairs if own != other), len(shape))
        total += _product(shape[: len(shape) - depth])
    return total


def _transpose_loops(op: Operation) -> float:
    """The last axes move as one piece if they stay in place. If not, each element moves alone."""
    shape = likely_shape(op.operands[0])
    order = integers_of(op.operands[1]) or ()
    order = [axis for axis in order if 0 <= axis < len(shape) and shape[axis] != 1]
    moved = (home for axis, home in zip(order, sorted(order)) if axis != home)
    return _product(shape[: max(moved, default=-1) + 1])


def _taps(op: Operation) -> float:
    return rows(op) * _product(likely_shape(op.operands[1])[1:3])


def _lookups(op: Operation) -> float:
    return _leading(op.operands[0], op.get("axis")) * likely_size(op.operands[1])


def _tiles(op: Operation) -> float:
    """Along each axis, the block that is written so far is copied until the axis is full."""
    given, shape = likely_shape(op.operands[0]), likely_shape(op.results[0])
    counts = (size // (own or 1) for own, size in zip(given, shape))
    return sum(_product([*given[:axis], count]) for axis, count in enumerate(counts))


def _searches(op: Operation) -> float:
    """A search along the last axis reads whole rows. Along another, it reads single elements."""
    last = len(likely_shape(op.operands[0])) - 1
    is_last = set(integers_of(op.operands[1]) or ()) <= {-1, last}
    return elements(op) if is_last else likely_size(op.operands[0])


_LOOPS: dict[str, Callable[[Operation], float]] = {
    "tfl.conv_2d": _taps,
    "tfl.depthwise_conv_2d": _taps,
    "tfl.transpose": _transpose_loops,
    "tfl.concatenation": lambda op: _copies(op.results[0], op.operands),
    "tfl.pack": lambda op: len(op.operands) * _leading(op.results[0], op.get("axis")),
    "tfl.unpack": lambda op: len(op.results) * _leading(op.operands[0], op.get("axis")),
    "tfl.gather": _lookups,
    # Its kernel goes through every axis to find where each element comes from.
    "tfl.broadcast_to": lambda op: elements(op) * len(likely_shape(op.results[0])),
    "tfl.tile": _tiles,
    "tfl.arg_max": _searches,
    "tfl.arg_min": _searches,
    "tfl.split": lambda op: _copies(op.operands[1], op.results),
    **dict.fromkeys(
        ["tfl.split_v", "tfl.slice", "tfl.strided_slice", "tfl.pad", "tfl.padv2"],
        lambda op: _copies(op.operands[0], op.results),
    ),
}


def loops(op: Operation) -> float:
    """How often a kernel starts its inner loop: for most ops, once for each row that it writes."""
    if count := _LOOPS.get(op.name):
        return count(op)
    if op.results and (spec_of(op).elementwise or spec_of(op).broadcasts):
        return _broadcast_loops(op)
    return rows(op)


_BUILT_IN: list[Measure] = [
    arithmetic, arithmetic_by_16, arithmetic_by_32, arithmetic_by_64, wide_arithmetic, bytes,
    weight_bytes, elements, rescaled_elements, rows, loops, gates, normalized_gates, products,
    batched_weights, state_elements, tac_arithmetic, output_elements, input_elements,
]  # fmt: skip

MEASURES = Registry("measure", {measure.__name__: measure for measure in _BUILT_IN})
