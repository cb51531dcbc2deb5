import io
import json
import shutil
import subprocess

import pytest

from tacopt.text import parse
from tacopt.tflite import runtime_metadata
from tacopt.tflite.writer import write_model

SCHEMA = """
table HardwareMetadata { hardware_name: [string]; }
table OpMetadata { index: int; hardware: ubyte; op_costs: [float]; }
table SubgraphMetadata { op_metadata: [OpMetadata]; }
table RuntimeMetadata { hardwares: HardwareMetadata; subgraph_metadata: [SubgraphMetadata]; }
root_type RuntimeMetadata;
"""
MODULE = """
func.func @other() { return }
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %k = arith.constant dense<1.0> : tensor<2xf32>
  %0 = tfl.pow %x, %k : tensor<2xf32>
  %1 = "tfl.neg"(%0) : (tensor<2xf32>) -> tensor<2xf32>
  %2 = "tfl.floor"(%1) : (tensor<2xf32>) -> tensor<2xf32>
  return %2 : tensor<2xf32>
}"""
PLACES = {"tfl.pow": ("GPU", {"GPU": 0.5, "CPU": 2.0}), "tfl.floor": ("CPU", {"CPU": 8.0})}


@pytest.mark.skipif(shutil.which("flatc") is None, reason="flatc is not installed")
def test_flatc_decodes_it_when_the_first_op_is_on_the_gpu(tmp_path):
    subgraphs = write_model(parse(MODULE), io.BytesIO(), pytest.fail)
    data = runtime_metadata.encode(subgraphs, ["GPU", "CPU"], lambda op: PLACES.get(op.name))
    (tmp_path / "model.rtmeta").write_bytes(data)
    (tmp_path / "schema.fbs").write_text(SCHEMA)
    flags = ["--json", "--strict-json", "--defaults-json", "--raw-binary"]
    subprocess.run(["flatc", *flags, "schema.fbs", "--", "model.rtmeta"], cwd=tmp_path, check=True)
    main = [
        {"index": 0, "hardware": 1, "op_costs": [2, 0.5]},
        {"index": 2, "hardware": 0, "op_costs": [8, -1]},
    ]
    assert json.loads((tmp_path / "model.json").read_text()) == {
        "hardwares": {"hardware_name": ["CPU", "GPU"]},
        "subgraph_metadata": [{"op_metadata": main}, {"op_metadata": []}],
    }
