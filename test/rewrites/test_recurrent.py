"""Unrolled recurrent ops against LiteRT's fused kernels, with the state fed back."""

import io
import warnings

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from support.models import compile_mlir, run_model
from support.needs import samples

from tacopt.dialects import func
from tacopt.dialects.verifier import verify
from tacopt.ir import numpy_dtype
from tacopt.rewrites import recurrent
from tacopt.rewrites.state_in_place import unroll_in_place
from tacopt.text import parse, print_ir
from tacopt.tflite.writer import write_model

ACTIVATIONS = ["TANH", "RELU", "RELU6", "RELU_N1_TO_1", "NONE"]
HIDDEN = "!quant.uniform<i8:f32, 0.0075:-4>"


def tensor(shape, element="f32"):
    return f"tensor<{'x'.join(map(str, shape))}x{element}>"


def qualified(name):
    return "tflite.rnn" if name == "rnn" else f"tfl.{name}"


class Layer:
    """The text of a model that is one recurrent op."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.lines, self.types = (
            ['%none = "tfl.no_value"() {value} : () -> none'],
            {"%none": "none"},
        )

    def flip(self):
        return bool(self.random.integers(2))

    def sizes(self, count):
        return self.random.integers(1, 5, count).tolist()

    def constant(self, values, element="f32", storage="f32", more=""):
        name, type = f"%{len(self.lines)}", tensor(values.shape, element)
        value = f"value = dense<{values.tolist()}> : {tensor(values.shape, storage)}{more}"
        kind, value = (
            ("const", value) if element == "f32" else ("qconst", f"qtype = {type}, {value}")
        )
        self.lines.append(f'{name} = "tfl.pseudo_{kind}"() {{{value}}} : () -> {type}')
        self.types[name] = type
        return name

    def floats(self, *shape, present=True):
        return self.constant(self.random.integers(-64, 65, shape) / 64) if present else "%none"

    def integers(self, *shape, storage="i8", scale=0.01):
        element = f"!quant.uniform<{storage}:f32, {scale:f}>"
        return self.constant(self.random.integers(-127, 128, shape), element, storage)

    def state(self, *shape, element="f32", storage="f32"):
        zeros = np.zeros(shape, float if storage == "f32" else int)
        return self.constant(zeros, element, storage, ", tfl.is_variable")

    def text(self, name, input, operands, result, attributes):
        types = ", ".join([input, *map(self.types.get, operands)])
        region = " ({})" if name == "lstm" else ""
        if name == "rnn":
            attributes = f'options_type = "RNNOptions", options = {{{attributes}}}'
        call = f'"{qualified(name)}"(%x, {", ".join(operands)}){region} {{{attributes}}}'
        body = "\n".join([*self.lines, f"%y = {call} : ({types}) -> {result}"])
        return f"func.func @main(%x: {input}) -> {result} {{\n{body}\nreturn %y : {result}\n}}"

    def leading(self, name, batch, steps):
        """The dimensions before the features, and the attribute that orders them."""
        if "sequence" not in name:
            return [batch], ""
        if self.flip():
            return [steps, batch], ", time_major = true"
        return [batch, steps], ", time_major = false"

    def activation(self, among=ACTIVATIONS):
        return f'fused_activation_function = "{self.random.choice(among)}"'


def lstm(it, name, is_diagonal=False):
    batch, steps, features, units, width = it.sizes(5)
    has_input, peeps, projects, norms = (it.flip() for _ in range(4))
    units += 2 * norms  # The norm of one or two values is all rounding.
    width = width if projects and not is_diagonal else units
    gates = [has_input, True, True, True]
    shapes = (units, features), (units,) if is_diagonal else (units, width)
    operands = [it.floats(*shape, present=p) for shape in shapes for p in gates]
    operands += [it.floats(units, present=peeps and p) for p in gates[:3]]
    operands += [it.floats(units, present=p) for p in gates]
    operands += [it.floats(width, units, present=projects)]
    operands += [it.floats(width, present=projects and it.flip())]
    operands += [it.state(batch, width), it.state(batch, units)]
    operands += [it.floats(units, present=norms and p) for p in gates]
    leading, order = it.leading(name, batch, steps)
    clips = f"cell_clip = {it.flip() * 0.5} : f32, proj_clip = {it.flip() * 0.25} : f32"
    attributes = f"{it.activation(ACTIVATIONS[:-1])}, {clips}{order}"
    attributes += ", diagonal_recurrent_tensors = true" * is_diagonal
    return it.text(
        name, tensor([*leading, features]), operands, tensor([*leading, width]), attributes
    )


def diagonal_lstm(it, name):
    return lstm(it, name, is_diagonal=True)


def hybrid_lstm(it, name):
    batch, steps, features, units = it.sizes(4)
    operands = [it.integers(units, size) for size in (features, units) for _ in range(4)]
    operands += ["%none"] * 3 + [it.floats(units) for _ in range(4)] + ["%none"] * 2
    operands += [it.state(batch, units), it.state(batch, units), *["%none"] * 4]
    leading, order = it.leading(name, batch, steps)
    input, result = tensor([*leading, features]), tensor([*leading, units])
    return it.text(name, input, operands, result, it.activation(["TANH"]) + order)


def integer_lstm(it, name):
    batch, steps, features, units = it.sizes(4)
    operands = [it.integers(units, size) for size in (features, units) for _ in range(4)]
    operands += ["%none"] * 3 + [it.integers(units, storage="i32", scale=5e-4) for _ in range(4)]
    operands += ["%none"] * 2 + [it.state(batch, units, element=HIDDEN, storage="i8")]
    memory = f"!quant.uniform<i16:f32, {2.0**-12}>"
    operands += [it.state(batch, units, element=memory, storage="i16"), *["%none"] * 4]
    leading, order = it.leading(name, batch, steps)
    gates = ("input", "forget", "cell", "output")
    attributes = ", ".join(f"input_to_{gate}_intermediate = tensor<0xf32>" for gate in gates)
    attributes += f", effective_hidden_scale_intermediate = {tensor([0], HIDDEN)}"
    attributes += f', fused_activation_function = "TANH", cell_clip = 10.0 : f32{order}'
    input = tensor([*leading, features], "!quant.uniform<i8:f32, 0.05:3>")
    return it.text(name, input, operands, tensor([*leading, units], HIDDEN), attributes)


def rnn(it, name, weights=Layer.floats):
    batch, steps, features, units = it.sizes(4)
    operands = [weights(it, units, features), weights(it, units, units), it.floats(units)]
    operands.append(it.state(batch, units))
    leading, order = it.leading(name, batch, steps)
    input, result = tensor([*leading, features]), tensor([*leading, units])
    return it.text(name, input, operands, result, it.activation() + order)


def hybrid_rnn(it, name):
    return rnn(it, name, lambda it, *shape: it.integers(*shape, scale=0.003))


def svdf(it, name):
    batch, features, units, rank, ages = it.sizes(5)
    operands = [it.floats(units * rank, features), it.floats(units * rank, ages)]
    operands += [it.floats(units, present=it.flip()), it.state(batch, units * rank * ages)]
    attributes = f"{it.activation()}, rank = {rank} : i32"
    return it.text(name, tensor([batch, features]), operands, tensor([batch, units]), attributes)


def integer_svdf(it, name):
    batch, features, units, rank, ages = it.sizes(5)
    operands = [it.integers(units * rank, features), it.integers(units * rank, ages, storage="i16")]
    operands.append(it.integers(units, storage="i32", scale=2e-6))
    memory = "!quant.uniform<i16:f32, 0.0002>"
    operands.append(it.state(batch, units * rank * ages, element=memory, storage="i16"))
    input = tensor([batch, features], "!quant.uniform<i8:f32, 0.05:3>")
    result = tensor([batch, units], "!quant.uniform<i8:f32, 0.1:-9>")
    return it.text(name, input, operands, result, f"{it.activation(['RELU'])}, rank = {rank} : i32")


def with_state_as_ports(module, finals):
    """The file in which the variables follow the input, and their new values the output."""
    (main,) = func.functions(module)
    end = list(main.body)[-1]
    end.insert_before(type(end)(end.name, [*end.operands, *finals.values()], []))
    end.erase()
    for variable in finals:
        variable.op.replace_with([main.body.add_argument(variable.type)])
    func.refresh_signature(main)
    verify(module)
    stream = io.BytesIO()
    write_model(module, stream, warnings.warn)
    return stream.getvalue()


def at_rest(type):
    zero = type.quantization.zero_points[0] if type.quantization else 0
    return np.full(type.shape, zero, numpy_dtype(type.element))


@pytest.mark.parametrize(
    ("make", "name", "tolerance"),
    [
        (lstm, "unidirectional_sequence_lstm", 0),
        (lstm, "lstm", 0),
        (rnn, "unidirectional_sequence_rnn", 0),
        (rnn, "rnn", 0),
        (svdf, "svdf", 0),
        (diagonal_lstm, "unidirectional_sequence_lstm", 0),
        (hybrid_lstm, "unidirectional_sequence_lstm", 0.02),
        (integer_svdf, "svdf", 1),
        (hybrid_rnn, "unidirectional_sequence_rnn", 0.05),
        (integer_lstm, "unidirectional_sequence_lstm", 3),
    ],
)
def test_unrolled_ops_follow_the_fused_ones_over_several_runs(make, name, tolerance):
    for seed in range(samples(12)):
        layer = Layer(seed)
        text = make(layer, name)
        kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        fused = Interpreter(model_content=compile_mlir(text), experimental_op_resolver_type=kernels)
        fused.allocate_tensors()
        (input,), (output,) = fused.get_input_details(), fused.get_output_details()
        module = parse(text)
        if tolerance:
            assert not recurrent.unroll_recurrent(module)
        finals = recurrent.unroll_recurrent(module, approximate=bool(tolerance))
        assert finals, seed
        assert qualified(name) not in {op.name for op in module.walk()}
        state = [at_rest(variable.type) for variable in finals]
        unrolled = with_state_as_ports(module, finals)
        for _ in range(5):
            most = 127 if input["dtype"] is np.int8 else 1
            x = layer.random.uniform(-most, most, input["shape"]).astype(input["dtype"])
            fused.set_tensor(input["index"], x)
            fused.invoke()
            y, *state = run_model(unrolled, [x, *state])
            expected = fused.get_tensor(output["index"]).astype(float)
            np.testing.assert_allclose(y, expected, 1e-3, tolerance or 1e-4, err_msg=str(seed))


def test_an_op_that_would_pass_the_limit_stays_as_it_is(monkeypatch):
    monkeypatch.setattr(recurrent, "MAX_UNROLLED_OPS", 10)
    module = parse(lstm(Layer(0), "unidirectional_sequence_lstm"))
    before = [(op, list(op.operands)) for op in module.walk()]
    assert not recurrent.unroll_recurrent(module)
    assert [(op, list(op.operands)) for op in module.walk()] == before


@pytest.mark.parametrize(
    ("make", "name", "tolerance"),
    [
        (lstm, "unidirectional_sequence_lstm", 0),
        (lstm, "lstm", 0),
        (rnn, "rnn", 0),
        (hybrid_lstm, "unidirectional_sequence_lstm", 0.02),
        (integer_lstm, "unidirectional_sequence_lstm", 3),
    ],
)
def test_state_that_stays_in_place_carries_over_and_can_be_reset(make, name, tolerance):
    for seed in range(6):
        layer = Layer(seed)
        text = make(layer, name)
        module = parse(text)
        assert not unroll_in_place(module, bool, quantized=not tolerance)
        assert unroll_in_place(module, bool, quantized=bool(tolerance)), seed
        models = [Interpreter(model_content=compile_mlir(it)) for it in (text, print_ir(module))]
        for run in range(6):
            x = layer.random.uniform(-1, 1, models[0].get_input_details()[0]["shape"])
            expected, actual = (_step(model, x, reset=run % 3 == 0) for model in models)
            np.testing.assert_allclose(actual, expected, 1e-3, tolerance or 1e-4, err_msg=str(seed))


def _step(model, x, *, reset):
    model.allocate_tensors()
    if reset:
        model.reset_all_variables()
    (input,) = model.get_input_details()
    most = 127 if input["dtype"] is np.int8 else 1
    model.set_tensor(input["index"], (most * x).astype(input["dtype"]))
    model.invoke()
    return model.get_tensor(model.get_output_details()[0]["index"]).astype(float)
