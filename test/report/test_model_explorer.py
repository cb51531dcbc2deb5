"""The overlay, and the flags that ask for pictures."""

import json
import sys

import pytest
from ai_edge_litert.schema_py_generated import SignatureDefT
from support.models import compile_mlir
from support.plans import chain_file
from support.tflite_files import unpack

from tacopt.cli.main import main
from tacopt.errors import TacoptError

LOWERED = """
func.func @main(%x: tensor<1x4x4x4xf32>) -> tensor<1x4x4xi32> {
  %axis = arith.constant dense<3> : tensor<i32>
  %0 = "tfl.arg_min"(%x, %axis) : (tensor<1x4x4x4xf32>, tensor<i32>) -> tensor<1x4x4xi32>
  return %0 : tensor<1x4x4xi32>
}
"""


@pytest.fixture
def run(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def command(*words):
        monkeypatch.setattr(sys, "argv", ["tacopt", *map(str, words)])
        return main()

    return command


@pytest.fixture
def overlay(run, tmp_path):
    def devices(*words):
        assert run(*words, "--model-explorer", "overlay.json") == 0
        graphs = json.loads((tmp_path / "overlay.json").read_bytes())
        return {
            g: {k: v["value"] for k, v in each["results"].items()} for g, each in graphs.items()
        }

    return devices


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["<script>", "b", "c"], {"<script>": "CPU", "b": "GPU", "c": "GPU"}),
        (["", "b", "b"], {"0": "CPU", "1": "GPU", "2": "GPU"}),
        (["x", b"\xff", "c"], {"0": "CPU", "1": "GPU", "c": "GPU"}),
        (["", "0", "c"], {"0": "GPU", "c": "GPU"}),
    ],
)
def test_keys_are_unique_names_or_else_node_ids(overlay, tmp_path, names, expected):
    model = chain_file(tmp_path / "m.tflite", ["MATRIX_DIAG", "ABS", "ABS"], names)
    assert overlay("plan", model) == {"main": expected}


@pytest.mark.parametrize(
    ("name", "key", "expected"),
    [("net", None, ["net"]), ("", None, ["main"]), ("net", "go", ["go", "net"])],
)
def test_graph_names(overlay, tmp_path, name, key, expected):
    signatures = [SignatureDefT([], [], key, 0)] if key else None
    model = chain_file(tmp_path / "m.tflite", ["ABS"], graph=name, signatureDefs=signatures)
    assert overlay("plan", model) == {graph: {"t0": "GPU"} for graph in expected}


def test_plan_describes_the_model_as_it_stands_and_convert_its_output(overlay, tmp_path):
    (tmp_path / "m.mlir").write_text(LOWERED)
    (tmp_path / "m.tflite").write_bytes(compile_mlir(LOWERED))
    before = overlay("plan", "m.tflite")
    assert list(before["main"].values()) == ["CPU"]
    assert overlay("plan", "m.mlir") == before
    after = overlay("convert", "m.tflite", "-o", "new.tflite", "--no-verify", "--html", "p.html")
    (graph,) = unpack((tmp_path / "new.tflite").read_bytes()).subgraphs
    names = [graph.tensors[each.outputs[0]].name.decode() for each in graph.operators]
    assert len(names) > 1
    assert after == {"main": dict.fromkeys(names, "GPU")}
    assert "Once converted, the whole model runs" in (tmp_path / "p.html").read_text("utf-8")


def test_the_page_is_written_though_nobody_reads_the_report(run, tmp_path, monkeypatch):
    def closed(*_):
        raise TacoptError("<stdout>: closed")

    monkeypatch.setattr("tacopt.report.terminal.show_plan", closed)
    assert run("plan", chain_file(tmp_path / "m.tflite", ["ABS"]), "--html", "p.html") != 0
    assert (tmp_path / "p.html").read_text("utf-8").endswith("</html>")


def test_a_model_that_is_not_written_gets_a_page_but_no_overlay(run, tmp_path):
    model = chain_file(tmp_path / "m.tflite", ["MATRIX_DIAG"])
    pictures = ["--html", "p.html", "--model-explorer", "o.json"]
    assert run("convert", model, "-o", "new.tflite", "--require-full", *pictures) == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.tflite", "p.html"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("plan m.tflite --html ./m.tflite", "--html would overwrite"),
        ("convert m.tflite -o n --model-explorer n", "n: the output would overwrite"),
        ("plan m.tflite --html n --model-explorer n", "--model-explorer would overwrite"),
        ("plan m.tflite --html -", "needs the name of a file"),
        ("convert m.tflite -o - --model-explorer n", "not one in a pipe"),
        ("convert m.tflite -o n --html m.tflite/a/n", "Not a directory"),
    ],
)
def test_bad_paths_lose_nothing(run, tmp_path, capsys, words, message):
    before = chain_file(tmp_path / "m.tflite", ["ABS"]).read_bytes()
    assert run(*words.split()) != 0
    assert message in capsys.readouterr().err
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
