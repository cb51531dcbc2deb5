"""Unrolling fused recurrent ops into plain ones, which only read the variable tensors."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tacopt.analysis.declining import Declined, require
from tacopt.analysis.operands import as_stored, constant_array, real_values, static_shape
from tacopt.dialects import is_absent, setting, tfl
from tacopt.dialects.shapes import ShapeError
from tacopt.ir import F32, UNIT, Operation, Type, Value
from tacopt.limits import MAX_UNROLLED_OPS
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.driver import is_dead
from tacopt.rewrites.entry_points import entry_points
from tacopt.rewrites.extraction import is_variable

Array = NDArray[Any]

_ACTIVATIONS = ("RELU", "RELU6", "RELU_N1_TO_1", "TANH")
#: The integer LSTM sums a gate in 16 bits, of which 3 are before the point.
_GATE_LIMIT = 8.0
#: What the LSTM's kernel adds to a variance.
_EPSILON = 1e-8


def unroll_recurrent(
    module: Operation, approximate: bool = False, where: Callable[[Operation], bool] = bool
) -> dict[Value, Value]:
    """Unroll what can be, and return each variable tensor with its value after the run.

    Nothing writes those tensors any more, so the caller must carry the values to the next run.
    With `approximate`, hybrid and int8 ops are unrolled too, and then compute in float.
    """
    finals: dict[Value, Value] = {}
    room = MAX_UNROLLED_OPS
    # A function that others call may run any number of times in one run.
    for function in (entry.function for entry in entry_points(module)):
        for op in [op for op in function.body if op.name in _UNROLLERS and where(op)]:
            layer = _Layer(op, room, approximate)
            try:
                layer.finish(_UNROLLERS[op.name](layer))
            except (Declined, ShapeError):
                layer.discard()
                continue
            room -= len(layer.built)
            finals |= layer.finals
    return finals


class _Layer(Builder):
    """Builds the float ops for one recurrent op. Tensors of one step are batch by features."""

    def __init__(self, root: Operation, room: int, approximate: bool) -> None:
        super().__init__(root)
        self.room, self.approximate = room, approximate
        self.finals: dict[Value, Value] = {}

    def has(self, position: int) -> bool:
        return position < len(self.root.operands) and not is_absent(self.root.operands[position])

    def array(self, position: int, *shape: int) -> Array:
        """The real values of a constant operand, which must have this shape."""
        require(self.has(position), "an operand is missing")
        operand = self.root.operands[position]
        require(operand.type.element is F32 or self.approximate, "its weights are quantized")
        stored = as_stored(operand)
        values = constant_array(stored, "weights")
        require(values.shape == shape, "its weights do not fit")
        if quantization := stored.type.quantization:
            # The fused kernels take weights for signed and symmetric, whatever their type says.
            is_symmetric = quantization.storage.signed and not any(quantization.zero_points)
            require(is_symmetric or stored is not operand, "its weights are not symmetric")
            return real_values(values, quantization)
        require(stored.type.is_float, "its weights have no scale")
        return values.astype(np.float32)

    def floats(self, values: Array | float) -> Value:
        return self.constant(np.asarray(values, np.float32), F32)

    def weights(self, position: int, *shape: int) -> Value:
        return self.floats(self.array(position, *shape))

    def optional(self, position: int, *shape: int) -> Value | None:
        return self.weights(position, *shape) if self.has(position) else None

    def real(self, value: Value) -> Value:
        if value.type.element is F32:
            return value
        require(self.approximate and value.type.quantization, "it is not in float32")
        return self.op("tfl.dequantize", value, element=F32)

    def stored(self, value: Value, type: Type) -> Value:
        require(value.type.shape == type.shape, "its shapes do not fit")
        return value if type.element is F32 else self.op("tfl.quantize", value, like=type)

    def read(self, position: int, batch: int) -> Value:
        """The state before the run."""
        variable = self.root.operands[position]
        require(is_variable(variable) and len(variable.uses) == 1, "its state is not its own")
        require(variable.type.size and not variable.type.size % batch, "its state does not fit")
        return self.reshape(self.real(variable), (batch, (variable.type.size or 0) // batch))

    def write(self, position: int, value: Value) -> None:
        variable = self.root.operands[position]
        value = self.reshape(value, static_shape(variable))
        self.finals[variable] = self.stored(value, variable.type)

    def finish(self, result: Value) -> None:
        result = self.stored(result, self.root.result.type)
        sources = dict.fromkeys(self.root.operands)
        self.insert()
        result.notes = self.root.result.notes
        self.root.replace_with([result])
        for variable in self.finals:
            assert variable.op
            variable.op.attributes[tfl.IS_VARIABLE] = UNIT
        for value in dict.fromkeys([*sources, *map(as_stored, sources)]):
            if value.op and value.op.parent and is_dead(value.op):
                value.op.erase()

    def product(self, x: Value, weights: Value, bias: Value | None = None) -> Value:
        operands = (x, weights, bias or self.absent())
        return self.op("tfl.fully_connected", *operands, keep_num_dims=x.type.rank != 2)

    def columns(self, x: Value, start: int, count: int) -> Value:
        *others, width = static_shape(x)
        if count == width:
            return x
        begin = self.integers([0] * len(others) + [start])
        return self.op("tfl.slice", x, begin, self.integers([*others, count]))

    def clamp(self, x: Value, low: float, high: float) -> Value:
        below = self.op("tfl.minimum", x, self.floats(high))
        return self.op("tfl.maximum", below, self.floats(low))

    def clip(self, x: Value, limit: float) -> Value:
        return self.clamp(x, -limit, limit) if limit > 0 else x

    def saturate(self, x: Value, type: Type) -> Value:
        """`x` within what `type` can hold."""
        if not (it := type.quantization):
            return x
        half, (scale, *_), (zero, *_) = 1 << (it.bits - 1), it.scales, it.zero_points
        return self.clamp(x, (-half - zero) * scale, (half - 1 - zero) * scale)

    def activate(self, x: Value) -> Value:
        # RNN has no row in the op table, so its options are as the file has them.
        key = "fused_activation_function"
        name = self.root.get(key) or self.root.get("options", {}).get(key, "NONE")
        require(name == "NONE" or name in _ACTIVATIONS, "its activation is no op")
        return x if name == "NONE" else self.op(f"tfl.{name.lower()}", x)

    def sequence(self) -> Value:
        """The input, as batch by time by features."""
        x = self.real(self.root.operands[0])
        shape = static_shape(x)
        require(len(shape) == (3 if self._is_sequence else 2) and all(shape), "its input is odd")
        return self._swap(x) if self._is_sequence else self.reshape(x, (shape[0], 1, shape[1]))

    def steps(self, sequence: Value) -> Iterator[Value]:
        batch, count, width = static_shape(sequence)
        rows = self.reshape(sequence, (batch, count * width))
        for step in range(count):
            yield self.columns(rows, step * width, width)
            require(len(self.built) <= self.room, f"it would add over {MAX_UNROLLED_OPS} ops")

    def joined(self, steps: Sequence[Value]) -> Value:
        """The op's result, given that of each step."""
        if not self._is_sequence:
            return steps[0]
        batch, width = static_shape(steps[0])
        rows = steps[0] if len(steps) == 1 else self.op("tfl.concatenation", *steps, axis=1)
        return self._swap(self.reshape(rows, (batch, len(steps), width)))

    @property
    def _is_sequence(self) -> bool:
        return "sequence" in self.root.name

    def _swap(self, x: Value) -> Value:
        """From the op's order of time and batch to batch first, or back."""
        if not setting(self.root, "time_major"):
            return x
        first, second, width = static_shape(x)
        if 1 in (first, second):
            return self.reshape(x, (second, first, width))
        return self.op("tfl.transpose", x, self.integers([1, 0, 2]))


# An LSTM's gates, and the position of the first operand of each group.
_INPUT, _FORGET, _CELL, _OUTPUT = range(4)
_FROM_INPUT, _FROM_HIDDEN, _BIASES, _PROJECTION, _HIDDEN, _MEMORY, _NORMS = 1, 5, 12, 16, 18, 19, 20
_PEEPHOLES = {_INPUT: 9, _FORGET: 10, _OUTPUT: 11}


class _Cell:
    """The constants of an LSTM, and one step of it. The gates' sums lie side by side."""

    def __init__(self, layer: _Layer, units: int, width: int) -> None:
        self.layer, self.units = layer, units
        # Without an input gate, the forget gate decides for both.
        self.gates = range(_INPUT if layer.has(_FROM_INPUT) else _FORGET, _OUTPUT + 1)
        self.peepholes = {
            gate: layer.optional(_PEEPHOLES[gate], units) for gate in self.gates if gate != _CELL
        }
        self.norms = {
            gate: (layer.weights(_NORMS + gate, units), layer.weights(_BIASES + gate, units))
            for gate in self.gates
            if layer.has(_NORMS + _FORGET)
        }
        is_diagonal = layer.root.operands[_FROM_HIDDEN + _FORGET].type.rank == 1
        if is_diagonal:
            require(units == width, "its weights do not fit")
            rows = [np.diag(layer.array(_FROM_HIDDEN + gate, units)) for gate in self.gates]
            self.recurrent = layer.floats(np.concatenate(rows))
        else:
            self.recurrent = self.stacked(_FROM_HIDDEN, width)
        self.projection = layer.optional(_PROJECTION, width, units)
        self.offset = layer.optional(_PROJECTION + 1, width) if self.projection else None

    def stacked(self, first: int, *others: int) -> Value:
        arrays = [self.layer.array(first + gate, self.units, *others) for gate in self.gates]
        return self.layer.floats(np.concatenate(arrays))

    def step(self, fed: Value, hidden: Value, memory: Value) -> tuple[Value, Value]:
        layer, op = self.layer, self.layer.op
        sums = op("tfl.add", fed, layer.product(hidden, self.recurrent))
        kept = op("tfl.logistic", self._gate(_FORGET, sums, memory))
        if _INPUT in self.gates:
            taken = op("tfl.logistic", self._gate(_INPUT, sums, memory))
        else:
            taken = op("tfl.sub", layer.floats(1), kept)
        news = op("tfl.mul", taken, layer.activate(self._gate(_CELL, sums, memory)))
        memory = op("tfl.add", op("tfl.mul", kept, memory), news)
        memory = layer.clip(memory, setting(layer.root, "cell_clip"))
        memory = layer.saturate(memory, layer.root.operands[_MEMORY].type)
        shown = op("tfl.logistic", self._gate(_OUTPUT, sums, memory))
        hidden = op("tfl.mul", shown, layer.activate(memory))
        if self.projection:
            hidden = layer.product(hidden, self.projection, self.offset)
            hidden = layer.clip(hidden, setting(layer.root, "proj_clip"))
        return layer.saturate(hidden, layer.root.operands[_HIDDEN].type), memory

    def _gate(self, gate: int, sums: Value, memory: Value) -> Value:
        layer, op = self.layer, self.layer.op
        x = layer.columns(sums, self.gates.index(gate) * self.units, self.units)
        if peephole := self.peepholes.get(gate):
            x = op("tfl.add", x, op("tfl.mul", memory, peephole))
        if not self.norms:
            return x
        axis, (gain, bias) = layer.integers([1]), self.norms[gate]
        x = op("tfl.sub", x, op("tfl.mean", x, axis, keep_dims=True))
        variance = op("tfl.mean", op("tfl.mul", x, x), axis, keep_dims=True)
        x = op("tfl.mul", x, op("tfl.rsqrt", op("tfl.add", variance, layer.floats(_EPSILON))))
        return op("tfl.add", op("tfl.mul", x, gain), bias)


def _lstm(layer: _Layer) -> Value:
    # The kernel would then read a stale buffer in the place of the cell state.
    require(setting(layer.root, "fused_activation_function") != "NONE", "it has no activation")
    x = layer.sequence()
    batch, _, features = static_shape(x)
    hidden, memory = layer.read(_HIDDEN, batch), layer.read(_MEMORY, batch)
    cell = _Cell(layer, static_shape(memory)[1], static_shape(hidden)[1])
    bias = None if cell.norms else cell.stacked(_BIASES)
    fed = layer.product(x, cell.stacked(_FROM_INPUT, features), bias)
    if layer.root.operands[0].type.quantization:
        _require_plain_integers(layer.root, cell)
        fed = layer.clip(fed, _GATE_LIMIT)
    results = []
    for each in layer.steps(fed):
        hidden, memory = cell.step(each, hidden, memory)
        results.append(hidden)
    layer.write(_HIDDEN, hidden)
    layer.write(_MEMORY, memory)
    return layer.joined(results)


def _require_plain_integers(op: Operation, cell: _Cell) -> None:
    """Otherwise the integer kernel saturates elsewhere, or reads scales in its own way."""
    require(not (cell.norms or cell.projection or any(cell.peepholes.values())), "it is not plain")
    require(setting(op, "fused_activation_function") == "TANH", "its activation is not tanh")
    inner = setting(op, "effective_hidden_scale_intermediate")
    require(inner, "its hidden state has no scale")
    types = (inner, op.operands[_HIDDEN].type, op.result.type)
    scales = {it and (it.scales, it.zero_points) for it in (type.quantization for type in types)}
    require(len(scales) == 1, "its hidden state has several scales")
    require(op.operands[0].type.bits == 8 and op.operands[_MEMORY].type.bits == 16, "it is not 8x8")


def _rnn(layer: _Layer) -> Value:
    require(layer.root.operands[0].type.element is F32, "it is not in float32")
    x = layer.sequence()
    batch, _, features = static_shape(x)
    hidden = layer.read(4, batch)
    units = static_shape(hidden)[1]
    fed = layer.product(x, layer.weights(1, units, features), layer.weights(3, units))
    recurrent, results = layer.weights(2, units, units), []
    for each in layer.steps(fed):
        hidden = layer.activate(layer.op("tfl.add", each, layer.product(hidden, recurrent)))
        results.append(hidden)
    layer.write(4, hidden)
    return layer.joined(results)


def _svdf(layer: _Layer) -> Value:
    """Each filter keeps its last few responses, and weighs them by their age."""
    x, _, by_age, _, state = layer.root.operands
    require(x.type.rank == by_age.type.rank == 2, "its input is odd")
    (batch, features), (filters, ages) = static_shape(x), static_shape(by_age)
    rank = setting(layer.root, "rank")
    require(batch and filters and rank > 0 and not filters % rank, "its rank does not fit")
    past = layer.reshape(layer.read(4, batch), (batch, filters, ages))
    responses = layer.product(layer.real(x), layer.weights(1, filters, features))
    responses = layer.reshape(layer.saturate(responses, state.type), (batch, filters, 1))
    if ages > 1:
        responses = layer.op(
            "tfl.concatenation", layer.columns(past, 1, ages - 1), responses, axis=2
        )
    layer.write(4, responses)
    weighed = layer.op("tfl.mul", responses, layer.weights(2, filters, ages))
    grouped = layer.reshape(weighed, (batch, filters // rank, rank * ages))
    total = layer.op("tfl.sum", grouped, layer.integers([2]), keep_dims=False)
    bias = layer.optional(3, filters // rank)
    total = layer.op("tfl.add", total, bias) if bias else total
    # The integer kernel leaves the activation to the range of its result.
    return total if x.type.quantization else layer.activate(total)


_UNROLLERS: dict[str, Callable[[_Layer], Value]] = {
    "tfl.unidirectional_sequence_lstm": _lstm,
    "tfl.lstm": _lstm,
    "tfl.unidirectional_sequence_rnn": _rnn,
    "tflite.rnn": _rnn,
    "tfl.svdf": _svdf,
}
