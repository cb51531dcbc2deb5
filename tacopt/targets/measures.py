"""The counts that a target file may price. Each is None where a dynamic shape hides it."""

import math
from collections.abc import Callable

from tacopt.dialects import spec_of
from tacopt.ir import DYNAMIC, Operation, Shape, Value, shapes_agree
from tacopt.registry import Registry
from tacopt.targets.model import Measure
from tacopt.tflite.notes import StoredShape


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


def likely_shape(value: Value) -> Shape:
    """The shape, with dynamic dimensions at the sizes that the file stores, or else at 1."""
    shape, stored = value.type.shape, value.note(StoredShape)
    if stored and shapes_agree(stored.shape, shape):
        return stored.shape
    return tuple(1 if size == DYNAMIC else size for size in shape or ())


def likely_size(value: Value) -> int:
    return value.type.size or math.prod(likely_shape(value))


def likely_bytes(value: Value) -> float:
    return likely_size(value) * value.type.bits / 8


def _per_filter(weights: Value, axis: int) -> float:
    return likely_size(weights) / max((*likely_shape(weights), 1)[axis], 1)


def _inner_size(op: Operation) -> float:
    return (1, 1, *likely_shape(op.operands[0]))[-2 if op.get("adj_x") else -1]


def _recurrent(op: Operation) -> float:
    steps = math.prod(likely_shape(op.operands[0])[:-1])
    return 2 * steps * sum(likely_size(each) for each in op.operands[1:] if each.type.rank == 2)


def _output(op: Operation) -> int:
    return sum(map(likely_size, op.results))


def _pool(op: Operation) -> float:
    return float(_output(op) * op.get("filter_height") * op.get("filter_width"))


_ARITHMETIC: dict[str, Callable[[Operation], float]] = {
    "tfl.conv_2d": lambda op: 2 * _output(op) * _per_filter(op.operands[1], 0),
    "tfl.fully_connected": lambda op: 2 * _output(op) * _per_filter(op.operands[1], 0),
    "tfl.depthwise_conv_2d": lambda op: (
        2 * _output(op) * math.prod(likely_shape(op.operands[1])[:3])
    ),
    "tfl.conv_3d": lambda op: 2 * _output(op) * math.prod(likely_shape(op.operands[1])[:4]),
    "tfl.transpose_conv": lambda op: (
        2 * likely_size(op.operands[2]) * math.prod(likely_shape(op.operands[1])[:3])
    ),
    "tfl.batch_matmul": lambda op: 2 * _output(op) * _inner_size(op),
    "tfl.average_pool_2d": _pool,
    "tfl.max_pool_2d": _pool,
    "tfl.lstm": _recurrent,
    "tfl.unidirectional_sequence_lstm": _recurrent,
    "tfl.bidirectional_sequence_lstm": _recurrent,
    "tfl.unidirectional_sequence_rnn": _recurrent,
}


def arithmetic(op: Operation) -> float:
    """Additions and multiplications; for most ops, one for each element of the largest tensor."""
    if count := _ARITHMETIC.get(op.name):
        return count(op)
    is_move = spec_of(op).same_scale and not spec_of(op).elementwise and "reduce" not in op.name
    return 0 if is_move else max(map(likely_size, (*op.operands, *op.results)), default=0)


def bytes(op: Operation) -> float:
    """The bytes read and written. An op that only picks elements reads no more than it writes."""
    read, written = sum(map(likely_bytes, op.operands)), sum(map(likely_bytes, op.results))
    return written + (min(read, written) if op.name in _PICKING else read)


_PICKING = ("tfl.embedding_lookup", "tfl.gather", "tfl.gather_nd", "tfl.slice", "tfl.strided_slice")

_BUILT_IN: list[Measure] = [arithmetic, bytes, tac_arithmetic, output_elements, input_elements]

MEASURES = Registry("measure", {measure.__name__: measure for measure in _BUILT_IN})
