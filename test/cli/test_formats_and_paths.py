"""Every command takes a model in each format, and writes to a folder that is not there yet."""

import json
from functools import partialmethod
from pathlib import Path

import numpy as np
import pytest
from support.commands import run_here
from support.models import compile_mlir
from support.splitting import from_x_to_y, gpu

import tacopt
from tacopt.calibration.bench import Bench

TEXT = from_x_to_y(gpu("y", "x"))
TANH = {
    "version": 3,
    "operator_codes": [{"builtin_code": "TANH", "deprecated_builtin_code": 28}],
    "subgraphs": [
        {
            "tensors": [{"name": name, "shape": [1, 2, 2, 4]} for name in "xy"],
            "inputs": [0],
            "outputs": [1],
            "operators": [{"inputs": [0], "outputs": [1]}],
        }
    ],
    "buffers": [{}],
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.mlir").write_text(TEXT)
    Path("m.json").write_text(json.dumps(TANH))
    Path("m.tflite").write_bytes(compile_mlir(TEXT))


def run(line):
    return run_here(*line.split())


def test_any_two_formats_can_be_compared():
    assert run("tacopt verify m.json m.mlir").stdout.startswith("identical")
    other, sample = TEXT.replace("tanh", "abs").encode(), np.ones((2, 2, 4))
    result = tacopt.verify("m.tflite", other, inputs=sample)
    assert result.verdict == "different" and result.outputs[0].name == "y"


def test_text_is_compared_with_what_was_made_of_it():
    unnamed = TEXT.replace('tf.entry_function = {inputs = "x", outputs = "y"}', "")
    Path("m.mlir").write_text(unnamed)
    tacopt.split(unnamed.encode(), "parts", verify=False)
    assert tacopt.verify("m.mlir", "parts").same
    assert tacopt.verify("m.mlir", tacopt.convert("m.mlir", verify=False).data).same


def test_the_other_commands_take_json(monkeypatch):
    monkeypatch.setattr(Bench, "__init__", partialmethod(Bench.__init__, seconds=0.01))
    assert "\nm.json  CPU" in run("tacopt bench m.json --target xnnpack").stdout
    assert "tfl.tanh" in run("tacopt reduce m.json --test false").stdout
    assert "Wrote 1 part" in run("tacopt split m.json -o parts --no-verify").stdout


@pytest.mark.parametrize("command", ["convert", "reduce --test false"])
def test_a_json_file_is_not_given_another_format(command):
    done = run(f"tacopt {command} m.tflite -o m.json")
    assert "JSON is read, but not written" in done.stderr
    assert json.loads(Path("m.json").read_text()) == TANH


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("name", ["m.mlir", "m.json"])
def test_another_encoding_is_named_as_the_cause(name, encoding):
    Path(name).write_text(Path(name).read_text(), encoding)
    for line in (f"tacopt plan {name}", f"tacopt verify m.tflite {name}", f"tac-translate {name}"):
        assert f"{name}: not UTF-8 text; save it in the encoding UTF-8" in run(line).stderr
    with pytest.raises(tacopt.TacoptError, match="save it in the encoding UTF-8"):
        tacopt.plan(Path(name).read_bytes())


WRITERS = [
    ("tacopt split --no-verify {} -o a/b/c", "a/b/c/plan.json"),
    ("tacopt convert --no-verify {} -o a/b/c.mlir", "a/b/c.mlir"),
    ("tacopt convert --no-verify {} absent -o a/b", "a/b/m.tflite"),
    ("tacopt plan {} --html a/b/c", "a/b/c"),
    ("tacopt plan {} --model-explorer a/b/c", "a/b/c"),
    ("tacopt reduce {} --test false -o a/b/c", "a/b/c"),
    ("tac-translate {} -device-specs=GPU -export-runtime-metadata -o a/b/c", "a/b/c.rtmeta"),
    ("tac-opt-all-backends {} -o a/b/c", "a/b/c"),
]


@pytest.mark.parametrize(("line", "written"), WRITERS)
def test_parents_are_made_only_for_what_is_written(line, written):
    Path("bad.mlir").write_text("{")
    assert run(line.format("bad.mlir")).status == 1 and not Path("a").exists()
    run(line.format("m.mlir"))
    assert Path(written).is_file()


@pytest.mark.parametrize(
    ("output", "message"), [("m.json/a/b", "Not a directory"), ("a/", "Is a directory")]
)
def test_a_place_that_no_file_can_have_is_refused_before_the_model_is_read(output, message):
    assert f"{output}: {message}" in run(f"tacopt convert absent -o {output}").stderr
