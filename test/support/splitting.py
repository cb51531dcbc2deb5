"""Small models to split, as MLIR text."""

import json

import tacopt
from support.models import compile_mlir

T = "tensor<1x2x2x4xf32>"
HANDLE = "tensor<!tf_type.resource>"


def gpu(result, value, type=T):
    return f'%{result} = "tfl.tanh"(%{value}) : ({type}) -> {type}\n'


def cpu(result, value, type=T):
    """ABS by way of complex numbers, which no GPU has: two ops."""
    wide = type.replace("f32", "complex<f32>")
    return f"""%{result}_ = "tfl.cast"(%{value}) : ({type}) -> {wide}
        %{result} = "tfl.complex_abs"(%{result}_) : ({wide}) -> {type}\n"""


def add(result, first, second, type=T):
    attributes = '{fused_activation_function = "NONE"}'
    return f'%{result} = "tfl.add"(%{first}, %{second}) {attributes} : ({type}, {type}) -> {type}\n'


def function(body, inputs, outputs, name="main", key=None):
    """`inputs` leads from names to types, and `outputs` from names to values and types."""

    def path(port):
        return f' {{tf_saved_model.index_path = ["{port}"]}}' if key else ""

    arguments = ", ".join(f"%{port}: {type}{path(port)}" for port, type in inputs.items())
    results = ", ".join(f"{type}{path(port)}" for port, (_, type) in outputs.items())
    values = ", ".join(f"%{value}" for value, _ in outputs.values())
    types = ", ".join(type for _, type in outputs.values())
    names = f'inputs = "{",".join(inputs)}", outputs = "{",".join(outputs)}"'
    exported = f', tf_saved_model.exported_names = ["{key}"]' if key else ""
    return f"""func.func @{name}({arguments}) -> ({results})
        attributes {{tf.entry_function = {{{names}}}{exported}}} {{
      {body}
      return {values} : {types}
    }}\n"""


def from_x_to_y(body, type=T, **keywords):
    return function(body, {"x": type}, {"y": ("y", type)}, **keywords)


SANDWICH = from_x_to_y(gpu("a", "x") + cpu("b", "a") + gpu("y", "b"), key="serve")


def saved(text, folder):
    path = folder / "my model.tflite"
    path.write_bytes(compile_mlir(text))
    return path


def split_exactly(text, folder, **options):
    """The plan for a model, whose parts are shown to give the same bits."""
    result = tacopt.split(saved(text, folder), folder / "plan", **options)
    assert result.verification.verdict == "identical", result.verification
    return json.loads((folder / "plan/plan.json").read_text())


def devices(plan, key=None):
    """The device of each step, as in "CPU GPU"."""
    signature = plan["signatures"][next(iter(plan["signatures"])) if key is None else key]
    return " ".join(plan["parts"][step["part"]]["device"] for step in signature["steps"])
