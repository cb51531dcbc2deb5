"""A variable tensor changes as the model runs, so its readers must keep their moment."""

import pytest
from support.models import compile_mlir

import tacopt

STATE, STEPS, WEIGHTS = "tensor<1x3xf32>", "tensor<1x2x3xf32>", "tensor<3x3xf32>"
READERS = {
    "abs": f'%early = "tfl.abs"(%state) : ({STATE}) -> {STATE}',
    "idle cast": f'%early = "tfl.cast"(%state) : ({STATE}) -> {STATE}',
    "reshapes": f"""
      %flat = "tfl.reshape"(%state, %vector) : ({STATE}, tensor<1xi32>) -> tensor<3xf32>
      %early = "tfl.reshape"(%flat, %row) : (tensor<3xf32>, tensor<2xi32>) -> {STATE}""",
}


@pytest.fixture(params=READERS)
def model(request, tmp_path):
    """It reads the state before an RNN updates it, and again afterwards."""
    text = f"""
    func.func @main(%x: {STEPS}) -> ({STEPS}, {STATE}, {STATE}) {{
      %vector = arith.constant dense<3> : tensor<1xi32>
      %row = arith.constant dense<[1, 3]> : tensor<2xi32>
      %weights = arith.constant dense<0.25> : {WEIGHTS}
      %bias = arith.constant dense<0.5> : tensor<3xf32>
      %state = "tfl.pseudo_const"() {{value = dense<0.0> : {STATE}, tfl.is_variable}}
          : () -> {STATE}
      {READERS[request.param]}
      %y = "tfl.unidirectional_sequence_rnn"(%x, %weights, %weights, %bias, %state)
          {{fused_activation_function = "TANH", time_major = false}}
          : ({STEPS}, {WEIGHTS}, {WEIGHTS}, tensor<3xf32>, {STATE}) -> {STEPS}
      %old = "tfl.sin"(%early) : ({STATE}) -> {STATE}
      %new = "tfl.sin"(%state) : ({STATE}) -> {STATE}
      return %y, %old, %new : {STEPS}, {STATE}, {STATE}
    }}"""
    (tmp_path / "in.tflite").write_bytes(compile_mlir(text))
    return tmp_path / "in.tflite"


def test_through_the_tac_pipeline(model, tmp_path):
    tacopt.run_tac(model, ["GPU"], tmp_path / "out.tflite")
    assert tacopt.verify(model, tmp_path / "out.tflite").verdict == "identical"


def test_through_splitting(model, tmp_path):
    assert tacopt.split(model, tmp_path / "parts").verification.verdict == "identical"
