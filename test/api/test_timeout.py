"""`timeout` reaches every process that converting and splitting start."""

import pytest
from support.models import compile_mlir, save_probe

import tacopt
from tacopt.backends.child import Child

ENDLESS = """func.func @main(%x: tensor<64xf32>) -> tensor<64xf32> {
  %0 = "tfl.while"(%x) ({
  ^bb0(%a: tensor<64xf32>):
    %yes = arith.constant dense<true> : tensor<i1>
    "tfl.yield"(%yes) : (tensor<i1>) -> ()
  }, {
  ^bb0(%a: tensor<64xf32>):
    %b = "tfl.abs"(%a) : (tensor<64xf32>) -> tensor<64xf32>
    "tfl.yield"(%b) : (tensor<64xf32>) -> ()
  }) : (tensor<64xf32>) -> tensor<64xf32>
  %1 = "tfl.log_softmax"(%0) : (tensor<64xf32>) -> tensor<64xf32>
  return %1 : tensor<64xf32> }"""
#: It has a constant that only the CPU's backend can fold, and an op to lower.
FOLDED = (
    "matrix_diag =f32[1,4] -> f32[1,4,4] ; add f32[1,4,4] $0 -> f32[1,4,4] ; "
    "log_softmax $1 -> f32[1,4,4]"
)


@pytest.mark.parametrize(
    ("command", "target"), [("convert", "litert"), ("convert", "xnnpack"), ("split", "litert")]
)
def test_every_call_of_a_child_has_the_timeout(command, target, tmp_path, monkeypatch):
    timeouts, call = set(), Child.call

    def spy(child, *arguments, **options):
        timeouts.add(child.timeout)
        return call(child, *arguments, **options)

    monkeypatch.setattr(Child, "call", spy)
    monkeypatch.setattr("tacopt.planner.stopwatch._TRIAL", 0.001)
    run = getattr(tacopt, command)
    run(save_probe(FOLDED, tmp_path), tmp_path / "out", target=target, timeout=17)
    assert timeouts == {17}


def test_an_endless_loop_is_given_up_on():
    with pytest.raises(tacopt.TacoptError, match="no result within 2 s"):
        tacopt.convert(compile_mlir(ENDLESS), timeout=2)


def test_the_timeout_is_above_zero():
    with pytest.raises(tacopt.TacoptError, match="the timeout must be above 0, not 0"):
        tacopt.convert(compile_mlir(ENDLESS), timeout=0)
