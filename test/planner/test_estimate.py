import pytest
from support.models import compile_mlir

from tacopt.planner.delegation import simulate
from tacopt.planner.estimate import estimate, op_cost, transfer_cost
from tacopt.targets import load_target
from tacopt.text import parse
from tacopt.tflite.reader import read_model

TARGET = load_target("litert")
TANH = '"tfl.tanh"(%v) : (D) -> D'


def loop(stop, body=TANH, given="%x", at=""):
    """A loop that counts from 0 to `stop`, or else to the input `%n`."""
    value = f"%v{at}"
    return f""""tfl.while"(%zero, {f"%c{stop}" if stop is not None else "%n"}, {given}) ({{
      ^bb0(%i{at}: N, %n{at}_: N, {value}: D):
        %more = "tfl.less"(%i{at}, %n{at}_) : (N, N) -> tensor<i1>
        "tfl.yield"(%more) : (tensor<i1>) -> ()
      }}, {{
      ^bb0(%i{at}: N, %n{at}_: N, {value}: D):
        %w{at}{":3" * ("while" in body)} = {body.replace("(%v)", f"({value})")}
        %next{at} = "tfl.add"(%i{at}, %one) {{fused_activation_function = "none"}} : (N, N) -> N
        "tfl.yield"(%next{at}, %n{at}_, %w{at}{"#2" * ("while" in body)}) : (N, N, D) -> ()
      }}) : (N, N, D) -> (N, N, D)"""


def model(text):
    numbers = {"zero": 0, "one": 1} | {f"c{each}": each for each in (0, 3, 7, 10**9)}
    constants = "\n".join(f"%{k} = arith.constant dense<{v}> : N" for k, v in numbers.items())
    text = f"func.func @main(%x: D, %n: N) -> D {{\n{constants}\n%r:3 = {text}\nreturn %r#2 : D\n}}"
    return text.replace("N", "tensor<i32>").replace("D", "tensor<4x8xf32>").replace("none", "NONE")


def runs_of_tanh(module):
    devices = simulate(module, []).devices
    [op] = [each for each in devices if each.name == "tfl.tanh"]
    return estimate(devices, (), TARGET).ops[op] / op_cost(op, TARGET.cpu)


@pytest.mark.parametrize(
    ("text", "runs"),
    [
        (loop(7), 7),
        (loop(0), 0),
        (loop(None), 1),
        (loop(10**9), 1000),
        (loop(3, loop(7, given="%v", at="1")), 21),
    ],
    ids=["known", "empty", "unknown", "long", "nested"],
)
def test_a_body_counts_as_often_as_constants_make_it_run(text, runs):
    assert runs_of_tanh(parse(model(text))) == pytest.approx(runs)
    assert runs_of_tanh(read_model(compile_mlir(model(text)), "loop")) == pytest.approx(runs)


def test_each_trip_pays_for_its_launches_and_transfers():
    devices = simulate(parse(model(loop(7))), []).devices
    [op] = [each for each in devices if each.name == "tfl.tanh"]
    found = estimate(devices | {op: "GPU"}, [("GPU", [op])], TARGET)
    assert found.launches == 7 * TARGET.device("GPU").table.launch
    assert found.transfers == pytest.approx(7 * 2 * transfer_cost(op.result, TARGET))
