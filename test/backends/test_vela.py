"""Converting for an Ethos-U, with a backend that compiles and cannot run."""

import numpy as np
import pytest
from support import npu_kinds as kinds
from support.ethos_u import ask_vela, run_on_micro
from support.formulas import module_of
from support.models import compile_mlir
from support.needs import corpus_files, needs_micro, needs_vela
from support.probes import mlir_of

import tacopt
from tacopt.backends.child import Child
from tacopt.backends.ethos_u.vela import Vela
from tacopt.backends.protocol import Unavailable
from tacopt.passes import repair
from tacopt.targets import load_target

NPU = load_target("ethos-u55").device("NPU")
ROUNDING = (kinds.bilinear_resize, kinds.op_in_float, kinds.constants_in_float)
SHUFFLE = "depth_to_space qi8[1,2,2,4] -> qi8[1,4,4,1] block_size=2"
SPREAD = "broadcast_to qi8[1,1,3] {[1,4,3]} -> qi8[1,4,3]"
AS_TILE = '[devices.NPU]\nlowerings = ["broadcast_to_as_tile"]'
LONG_STRIDE = (
    "depthwise_conv_2d qi8[1,8,8,3] =qi8[1,4,4,3] =qi32[3] -> qi8[1,2,2,3] stride_h=4 stride_w=4"
)
PADDED = (
    "pad qi8[1,8,8,3] {[[0,0],[1,2],[1,2],[0,0]]} -> qi8[1,11,11,3] ; "
    "conv_2d $0 =qi8[4,7,7,3] =qi32[4] -> qi8[1,2,2,4] stride_h=4 stride_w=4 padding=VALID"
)


@pytest.fixture(scope="module")
def child():
    with Child() as process:
        yield process


@pytest.fixture
def convert(tmp_path):
    """Converts a probe for the Ethos-U55, with some changes to the target."""

    def run(model, changes=""):
        (tmp_path / "t.toml").write_text(f'format = 1\nextends = "ethos-u55"\n{changes}')
        return tacopt.convert(compile_mlir(mlir_of(model)), target=tmp_path / "t.toml").plan

    return run


@needs_vela
@needs_micro
@pytest.mark.parametrize("kind", kinds.KINDS, ids=lambda kind: kind.__name__)
def test_vela_takes_each_kind_whole_and_micro_runs_it(kind, child, tmp_path):
    old, new = tmp_path / "old.tflite", tmp_path / "new.tflite"
    body, given = kinds.draw_model(kind, 0)
    old.write_bytes(compile_mlir(module_of(body, given)))
    tacopt.convert(old, new, target="ethos-u55", verify=False)
    # No op that the NPU takes can check the size of an int32 input.
    assert ask_vela(new, NPU, child) == ("1" if kind is kinds.packed_indices else "full")
    if kind is not kinds.cast_bytes:  # TensorFlow Lite Micro cannot cast uint8.
        before, after = (run_on_micro(path, given.array, child) for path in (old, new))
        np.testing.assert_allclose(after.astype(int), before, 0, kind in ROUNDING)


@needs_vela
@pytest.mark.parametrize("path", corpus_files("npu_cases/*.tflite"))
def test_the_cases_of_the_corpus_end_whole(path):
    result = tacopt.convert(path, target="ethos-u55", require_full=True)
    # The kernel of a transposed convolution rounds by the number of channels.
    rounds = "transpose_conv_by_phases" in result.plan.lowerings
    assert max(output.error for output in result.verification.outputs) <= rounds
    assert (result.plan.on_device.verdict, result.plan.on_device.cpu_ops) == ("compiled", 0)


@needs_vela
def test_the_report_has_velas_count_and_reasons_and_says_what_was_compared(convert):
    seen = convert(f"{SHUFFLE} ; dequantize $0 -> f32[1,4,4,1]").on_device
    assert (seen.verdict, seen.cpu_ops) == ("compiled", 1)
    assert "and 2 of the original's. Outputs were compared on the CPU, not on" in seen.reason
    assert [note.partition(" leaves ")[2] for note in seen.notes] == [
        "DEQUANTIZE: Unsupported opType"
    ]


@needs_vela
def test_an_op_that_vela_leaves_against_the_rules_is_rewritten(convert):
    plan = convert(LONG_STRIDE, "[devices.NPU.rules.depthwise_stride]\nenabled = false")
    assert "subsample_after_window" in plan.lowerings
    assert plan.on_device.cpu_ops == 0
    assert "stride" in plan.on_device.faults[0].reason


@needs_vela
def test_one_that_cannot_be_is_reported_in_velas_words(convert):
    plan = convert(
        "gelu qi16[2,3] -> qi16[2,3]", "[devices.NPU.rules.table_width]\nenabled = false"
    )
    assert (plan.changed, plan.after.cpu_ops, plan.on_device.cpu_ops) == (False, 1, 1)
    assert [blocker.rule for blocker in plan.blockers] == ["observed"]


@needs_vela
def test_a_rewrite_that_vela_fails_on_is_undone(convert):
    wide = "conv_2d qi8[1,8,8,3] =qi8[4,7,7,3] =qi32[4] -> qi8[1,2,2,4] stride_h=4 stride_w=4"
    changes = """[devices.NPU]
        lowerings = ["depth_to_space_as_slices"]
        rules.folded_pad.enabled = false"""
    plan = convert(f"{wide} ; depth_to_space $0 -> qi8[1,4,4,1] block_size=2", changes)
    assert "depth_to_space_as_slices" in plan.lowerings
    assert "pad_before_window" not in plan.lowerings
    assert plan.on_device.cpu_ops == 1
    assert "fails on it" in plan.on_device.faults[0].reason


@needs_vela
def test_a_rewrite_that_micro_has_no_kernel_for_is_undone(convert):
    plan = convert(SPREAD, AS_TILE)
    assert not plan.changed
    assert "no kernel for TILE" in plan.on_device.faults[0].reason


@needs_vela
def test_a_model_that_vela_fails_on_is_not_written(convert):
    with pytest.raises(tacopt.TacoptError, match=r"Vela .* fails on it.*nothing was written"):
        convert(PADDED, "[devices.NPU]\nlowerings = []\nrules.folded_pad.lowerings = []")


def test_without_vela_the_rules_serve_and_the_report_says_so(convert, monkeypatch):
    def call(self, function, *args, **kwargs):
        is_vela = isinstance(getattr(function, "__self__", None), Vela)
        missing = Unavailable("Vela is not installed")
        return missing if is_vela else Child.call(self, function, *args, **kwargs)

    monkeypatch.setattr(repair, "Child", type("Bare", (Child,), {"call": call}))
    plan = convert(SHUFFLE)
    assert (plan.after.status, plan.on_device.verdict) == ("full", "not_run")
    assert plan.on_device.reason.endswith("installed, so the counts are the target's predictions")
    assert not convert(SPREAD, AS_TILE).changed


def test_nothing_is_verified_on_the_npu(tmp_path):
    (path := tmp_path / "model.tflite").write_bytes(compile_mlir(mlir_of(SHUFFLE)))
    found = tacopt.verify(path, path, on="NPU", target="ethos-u55")
    assert (found.verdict, found.reason[-10:]) == ("not verified", "cannot run")
