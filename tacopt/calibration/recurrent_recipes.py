"""How to make recurrent ops, in the variants that their kernels have."""

from typing import Any, NamedTuple

from tacopt.calibration.sketch import INT8, UINT8, Sketch, quantized
from tacopt.dialects import OPS, tfl
from tacopt.ir import F32, DictAttr, Operation, Region, StringAttr, Type, Value, tensor

#: Multiplications in one op. These kernels are several times slower than XNNPACK's.
_MOST_WORK = 2**22
#: The integer kernels keep their memory in 16 bits, and an LSTM's scale must be a power of two.
_MEMORY = quantized(16, 2**-11)


class LstmDesign(NamedTuple):
    units: int
    #: The width that the output is projected to, if any.
    projected: int = 0
    has_norms: bool = False
    has_peepholes: bool = False
    #: Without one, the forget gate does its job too.
    has_input_gate: bool = True


def lstm(sketch: Sketch, name: str) -> None:
    def chance(odds: float) -> bool:
        return sketch.random.random() < odds

    inputs, units = sketch.channels(8, 256), sketch.channels(16, 384)
    projected = chance(0.3) * sketch.channels(8, units)
    design = LstmDesign(units, projected, chance(0.4), chance(0.15), chance(0.8))
    data, time_major = _sequence(sketch, name, inputs, 4 * units * (inputs + units))
    add_lstm(sketch, name, data, design, time_major=time_major)


def rnn(sketch: Sketch, name: str) -> None:
    inputs, units = sketch.channels(8, 256), sketch.channels(16, 512)
    data, time_major = _sequence(sketch, name, inputs, units * (inputs + units))
    add_rnn(sketch, data, units, time_major=time_major)


def svdf(sketch: Sketch, name: str) -> None:
    data = sketch.input([_batch(sketch), sketch.channels(16, 512)])
    rank = sketch.random.choice([1, 1, 2, 4])
    add_svdf(sketch, data, sketch.channels(16, 512 // rank), rank, sketch.size(4, 64))


def basic_lstm(sketch: Sketch, name: str) -> None:
    data = sketch.input([_batch(sketch), sketch.channels(8, 256)])
    add_basic_lstm(sketch, data, sketch.channels(16, 256))


def _batch(sketch: Sketch) -> int:
    return sketch.random.choice([1, sketch.size(2, 16)])


def _sequence(sketch: Sketch, name: str, inputs: int, weights: int) -> tuple[Value, bool]:
    """An input for the op `name`, and whether its steps come before its batch."""
    batch, time_major = _batch(sketch), sketch.random.random() < 0.6
    steps = sketch.size(1, min(_MOST_WORK // (batch * weights) or 1, 32))
    leading = [steps, batch] if time_major else [batch, steps]
    return sketch.input([*(leading if "sequence" in name else [batch]), inputs]), time_major


def _sizes(data: Value, *, time_major: bool = False) -> tuple[list[int], int, int]:
    """The dimensions before the features, the batch among them, and the features."""
    *leading, features = data.type.shape or ()
    return leading, leading[-1 if time_major else 0], features


def _state(sketch: Sketch, batch: int, size: int, element: Type) -> Value:
    state = sketch.constant([[0] * size] * batch, element)
    assert state.op
    state.op.set(tfl.IS_VARIABLE, True)
    return state


def _memory(sketch: Sketch) -> Type:
    return _MEMORY if sketch.precision in (INT8, UINT8) else F32


def add_lstm(
    sketch: Sketch, name: str, data: Value, design: LstmDesign, *, time_major: bool = False
) -> Value:
    """An LSTM of one step, or of a sequence in one direction or in both."""
    leading, batch, features = _sizes(data, time_major=time_major)
    width, absent = design.projected or design.units, sketch.absent()
    options: dict[str, Any] = {"fused_activation_function": "TANH"}
    options |= {"time_major": time_major} if "sequence" in name else {}

    def states() -> list[Value]:
        output = _state(sketch, batch, width, data.type.element)
        return [output, _state(sketch, batch, design.units, _memory(sketch))]

    operands = [data, *_lstm_weights(sketch, features, design)]
    result = data.type.with_shape([*leading, width])
    if name == "tfl.bidirectional_sequence_lstm":
        operands += [*_lstm_weights(sketch, features, design), *states(), *states(), *[absent] * 9]
        return sketch.ops(name, operands, [result] * 2, merge_outputs=False, **options)[0]
    operands += states()
    for has_gate in (design.has_input_gate, True, True, True):
        has_norm = has_gate and design.has_norms
        operands.append(sketch.filled([design.units], _memory(sketch)) if has_norm else absent)
    if sketch.precision is INT8:
        *gates, hidden = tfl.INTERMEDIATES
        options |= dict.fromkeys(gates, tensor([0], _MEMORY)) | {hidden: data.type.with_shape([0])}
    specs = OPS[name].attributes
    attributes = {key: specs[key].kind.make(value) for key, value in options.items()}
    regions = [Region() for _ in range(OPS[name].regions or 0)]
    return sketch.add(Operation(name, operands, [result], attributes, regions)).result


def _lstm_weights(sketch: Sketch, features: int, design: LstmDesign) -> list[Value]:
    units, absent = design.units, sketch.absent()
    gates, width = (design.has_input_gate, True, True, True), design.projected or units
    found = [
        sketch.weights([units, size]) if has_gate else absent
        for size in (features, width)
        for has_gate in gates
    ]
    peephole = _MEMORY if sketch.precision is INT8 else sketch.precision.weights
    for has_gate in gates[:3]:
        found.append(
            sketch.filled([units], peephole) if has_gate and design.has_peepholes else absent
        )
    found += [sketch.bias(units) if has_gate else absent for has_gate in gates]
    return [*found, sketch.weights([width, units]) if design.projected else absent, absent]


def add_basic_lstm(sketch: Sketch, data: Value, units: int) -> Value:
    _, batch, features = _sizes(data)
    memory, values = _memory(sketch), data.type.element
    output, cell = sketch.input([batch, units], values), sketch.input([batch, units], memory)
    weights, bias = sketch.weights([4 * units, features + units]), sketch.bias(4 * units)
    scratch = tensor([batch, features + units], values), tensor([batch, 4 * units], memory)
    operands = [data, output, weights, bias, cell]
    return sketch.ops("tfl.basic_lstm", operands, [output, cell, *scratch])[0]


def add_rnn(sketch: Sketch, data: Value, units: int, *, time_major: bool = False) -> Value:
    _, batch, features = _sizes(data, time_major=time_major)
    weights = [sketch.weights([units, size]) for size in (features, units)]
    operands = [data, *weights, sketch.bias(units), _state(sketch, batch, units, F32)]
    if data.type.rank == 3:
        name = "tfl.unidirectional_sequence_rnn"
        return sketch.op(name, *operands, fused_activation_function="TANH", time_major=time_major)
    # The RNN of one step has no row in the op table, so its options are as a file has them.
    options = DictAttr.of({"fused_activation_function": StringAttr("TANH")})
    attributes = {"options_type": StringAttr("RNNOptions"), "options": options}
    result = tensor([batch, units], F32)
    return sketch.add(Operation("tflite.rnn", operands, [result], attributes)).result


def add_svdf(sketch: Sketch, data: Value, units: int, rank: int, memory: int) -> Value:
    _, batch, features = _sizes(data)
    filters = units * rank
    over_time = _MEMORY if sketch.precision is INT8 else sketch.precision.weights
    weights = sketch.weights([filters, features]), sketch.filled([filters, memory], over_time)
    state = _state(sketch, batch, filters * memory, _memory(sketch))
    operands = [data, *weights, sketch.bias(units), state]
    return sketch.op("tfl.svdf", *operands, fused_activation_function="RELU", rank=rank)
