import os
import sys
from functools import partial

import pytest
from support.delegation import delegate
from support.needs import needs_gpu
from support.probes import mlir_of

from tacopt import verify
from tacopt.backends.hosting import ChildRunner
from tacopt.backends.protocol import UnavailableError

# Its output's shape is known only at run time, which the accelerator refuses.
DYNAMIC = """
    func.func @main(%x: tensor<2x8xf32>) -> tensor<?x?xf32>
        attributes {tf.entry_function = {inputs = "x", outputs = "y"}} {
      %size = "tfl.shape"(%x) : (tensor<2x8xf32>) -> tensor<2xi32>
      %shape = "tfl.abs"(%size) : (tensor<2xi32>) -> tensor<2xi32>
      %same = "tfl.reshape"(%x, %shape) : (tensor<2x8xf32>, tensor<2xi32>) -> tensor<?x?xf32>
      %y = "tfl.abs"(%same) : (tensor<?x?xf32>) -> tensor<?x?xf32>
      return %y : tensor<?x?xf32>
    }"""


@needs_gpu
def test_delegation_says_what_is_left_and_why(unary, save):
    models = [
        save(DYNAMIC),
        unary("exp", "tanh"),
        unary("exp", "tanh", "log_softmax", "abs"),
        unary("log_softmax"),
        save(DYNAMIC),
    ]
    found = delegate(models, measure_error=True)
    unsupported = ("LOG_SOFTMAX: Operation is not supported.",)
    refusal = ("refused", None, ("the accelerator takes no model with dynamic-sized tensors",))
    assert [(it.status, it.cpu_ops, it.reasons) for it in found] == [
        refusal,
        ("full", 0, ()),
        ("partial", 2, unsupported),
        ("partial", 1, unsupported),
        refusal,
    ]
    assert 0 < found[1].gpu_error < 1e-5


@needs_gpu
def test_delegation_goes_on_after_a_crash(unary, monkeypatch):
    fatal = unary("abs")

    def load_or_crash(child, load):
        return ChildRunner(child, partial(os._exit, 9) if load.args[0] == fatal else load)

    monkeypatch.setattr("support.delegation.ChildRunner", load_or_crash)
    crashed, after = delegate([fatal, unary("abs")])
    assert (crashed.status, crashed.reasons) == (
        "refused",
        ("the process crashed (exit status 9)",),
    )
    assert after.status == "full"


@needs_gpu
def test_outputs_are_compared_on_the_gpu(unary):
    original = unary("exp", "tanh", shape="?x8")
    result = verify(original, original, on="GPU")
    assert result.verdict == "close" and "under LiteRT 2." in result.notes[0]
    assert verify(original, unary("exp", "logistic", shape="?x8"), on="GPU").verdict == "different"


@needs_gpu
def test_a_fault_that_both_models_share_is_a_difference(save):
    refused = save(DYNAMIC)
    assert verify(refused, refused, on="GPU").verdict == "different"


@needs_gpu
def test_a_fault_at_a_second_size_is_found(save):
    model = save(mlir_of("softmax f32[?] -> f32[?] beta=1.0"))
    assert verify(model, model, on="GPU").verdict == "different"


@needs_gpu
def test_work_that_the_driver_throws_away_is_a_failure(save):
    """LiteRT reports success, and the zeros that it leaves are nearly right for this product."""
    valid = "reshape qi8[17] {[1,17]} -> qi8[1,17] ; mul $0 qi8[1,1] -> qi8[1,17]"
    invalid = save(mlir_of("mul qi8[17] qi8[1,1] -> qi8[1,17]"))
    result = verify(save(mlir_of(valid)), invalid, on="GPU")
    assert result.verdict == "different"
    assert "Validation error" in result.reason


@pytest.mark.skipif(sys.platform != "linux", reason="hides the GPU from the Vulkan loader")
def test_without_a_gpu(unary, monkeypatch, tmp_path):
    for variable in ("VK_ICD_FILENAMES", "VK_DRIVER_FILES"):
        monkeypatch.setenv(variable, str(tmp_path / "absent.json"))
    model = unary("abs")
    result = verify(model, model, on="GPU")
    assert result.verdict == "not verified"
    assert result.reason.startswith("LiteRT finds no GPU here")
    with pytest.raises(UnavailableError):
        delegate([model])
