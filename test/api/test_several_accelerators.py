"""A system with a CPU, a GPU and an NPU, through plan, convert, split and both reports."""

import io
import re

import numpy as np
import pytest
from rich.console import Console
from support.plans import chain_file

import tacopt
from tacopt.report.html import render_page
from tacopt.report.terminal import show_plan

#: The GPU is offered a model first. Only the NPU has SIN, and neither has COS.
TARGET = """
format = 1
extends = "litert"
devices.GPU.except_ops = ["sin", "cos"]

[devices.NPU]
ops = ["sin", "abs", "reshape", "split_v"]
lowerings = ["squeeze_as_reshape"]
costs.other = { ops = ["*"], fixed = 1 }
"""


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    path = tmp_path_factory.mktemp("target") / "three.toml"
    path.write_text(TARGET)
    return path


def reports(plan):
    """What the terminal and the page say, as plain text."""
    console = Console(file=io.StringIO(), width=200)
    show_plan(plan, console)
    page = re.sub(r"<(style|script)>.*?</\1>", "", render_page(plan), flags=re.DOTALL)
    return console.file.getvalue(), " ".join(re.sub("<[^>]*>", " ", page).split())


@pytest.mark.parametrize(
    ("kinds", "where"),
    [(["ABS", "NEG"], "GPU"), (["SIN", "SIN"], "NPU"), (["NEG", "SIN"], "GPU and the NPU")],
)
def test_a_whole_model_is_on_the_accelerators_that_run_it(tmp_path, target, kinds, where):
    terminal, page = reports(tacopt.plan(chain_file(tmp_path / "m.tflite", kinds), target=target))
    assert f"all 2 ops on the {where};" in terminal
    assert f"already runs on the {where} Whole? full" in page
    assert f"All 2 ops on the {where}." in page


def test_what_is_left_has_a_reason_from_each_accelerator(tmp_path, target):
    model = chain_file(tmp_path / "m.tflite", ["NEG", "EXP", "SIN", "COS"])
    plan = tacopt.plan(model, target=target)
    assert [op.device for op in plan.ops] == ["GPU", "GPU", "NPU", "CPU"]
    assert plan.after.ops_by_device == {"CPU": 1, "GPU": 2, "NPU": 1}
    for text in reports(plan):
        assert "GPU has no such op; NPU has no such op" in text
        assert set(re.findall(r"\d+ of \d+", text)) == {"1 of 4"}


LOOP = """
func.func @main(%x: tensor<1xf32>) -> tensor<1xf32> {
  %r = "tfl.while"(%x) ({
  ^bb0(%y: tensor<1xf32>):
    %more = "tfl.less"(%y, %x) : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xi1>
    "tfl.yield"(%more) : (tensor<1xi1>) -> ()
  }, {
  ^bb0(%y: tensor<1xf32>):
    %a = "tfl.cos"(%y) : (tensor<1xf32>) -> tensor<1xf32>
    %b = "tfl.cos"(%a) : (tensor<1xf32>) -> tensor<1xf32>
    "tfl.yield"(%b) : (tensor<1xf32>) -> ()
  }) : (tensor<1xf32>) -> tensor<1xf32>
  return %r : tensor<1xf32>
}"""


@pytest.mark.parametrize(("devices", "left", "logged"), [(["NPU"], 4, 4), (["GPU", "NPU"], 3, 7)])
def test_a_report_counts_a_loop_body_once(tmp_path, target, devices, left, logged):
    (tmp_path / "m.mlir").write_text(LOOP)
    plan = tacopt.plan(tmp_path / "m.mlir", target=target, devices=devices)
    assert plan.after.cpu_ops == logged  # The GPU's runtime counts the body three times.
    for text in reports(plan):
        assert set(re.findall(r"\d+ of \d+", text)) == {f"{left} of 4"}


MIXED = """
func.func @main(%x: tensor<1x1x4xf32>) -> tensor<1x4xf32>
    attributes {tf.entry_function = {inputs = "x", outputs = "y"}} {
  %0 = "tfl.log_softmax"(%x) : (tensor<1x1x4xf32>) -> tensor<1x1x4xf32>
  %1 = "tfl.sin"(%0) : (tensor<1x1x4xf32>) -> tensor<1x1x4xf32>
  %2 = "tfl.squeeze"(%1) {squeeze_dims = [0]} : (tensor<1x1x4xf32>) -> tensor<1x4xf32>
  %3 = "tfl.cos"(%2) : (tensor<1x4xf32>) -> tensor<1x4xf32>
  return %3 : tensor<1x4xf32>
}"""


def test_converting_lowers_for_each_accelerator(tmp_path, target):
    (tmp_path / "m.mlir").write_text(MIXED)
    result = tacopt.convert(tmp_path / "m.mlir", tmp_path / "m.tflite", target=target)
    assert result.verification.same
    devices = {op.op: op.device for op in result.plan.ops}
    assert [devices[op] for op in ("EXP", "SIN", "RESHAPE", "COS")] == ["GPU", "NPU", "NPU", "CPU"]
    assert result.plan.after.cpu_ops == 1


def test_splitting_gives_each_device_a_part(tmp_path, target):
    model = chain_file(tmp_path / "m.tflite", ["SIN", "EXP", "SIN", "COS"])
    result = tacopt.split(model, tmp_path / "parts", target=target)
    assert result.verification.verdict == "identical"
    assert [part.device for part in result.report.parts] == ["NPU", "GPU", "NPU", "CPU"]
    with pytest.warns(RuntimeWarning) as caught, tacopt.load_plan(tmp_path / "parts") as plan:
        (found,) = plan.run({"x": np.ones((1, 4, 4, 4), np.float32)}).values()
    assert "no backend for the NPU, so the NPU's parts run on the CPU" in str(caught[0].message)
    assert found == pytest.approx(np.cos(np.sin(np.exp(np.sin(1)))), abs=1e-3)
