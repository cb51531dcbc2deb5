import json
import subprocess
from pathlib import Path

import pytest
from support.delegation import delegate
from support.models import compile_mlir
from support.needs import corpus_files, needs_gpu

import tacopt
from tacopt.rewrites.lowering import Exactness, Lowering
from tacopt.targets import Device

EXAMPLE = Path(__file__).parents[2] / "examples" / "tagger.mlir"

BLOCKED = """
func.func @main(%x: tensor<1x8x8x4xf32>) -> tensor<1x8x8x4xf32> {
  %d = arith.constant dense<7.0> : tensor<1x8x4xf32>
  %0 = "tfl.tanh"(%x) : (tensor<1x8x8x4xf32>) -> tensor<1x8x8x4xf32> loc("first")
  %1 = "tfl.abs"(%0) : (tensor<1x8x8x4xf32>) -> tensor<1x8x8x4xf32> loc("second")
  %2 = "tfl.matrix_set_diag"(%1, %d)
      : (tensor<1x8x8x4xf32>, tensor<1x8x4xf32>) -> tensor<1x8x8x4xf32> loc("[bold]norm\\1B")
  %3 = "tfl.tanh"(%2) : (tensor<1x8x8x4xf32>) -> tensor<1x8x8x4xf32> loc("last")
  return %3 : tensor<1x8x8x4xf32>
}"""

DYNAMIC = """
func.func @main(%x: tensor<?x?xf32>) -> tensor<?x?xf32>
    attributes {tf.entry_function = {inputs = "x", outputs = "y"}} {
  %s = "tfl.shape"(%x) : (tensor<?x?xf32>) -> tensor<2xi32>
  %one = arith.constant dense<1.5> : tensor<f32>
  %0 = "tfl.fill"(%s, %one) : (tensor<2xi32>, tensor<f32>) -> tensor<?x?xf32>
  %1 = tfl.add %x, %0 {fused_activation_function = "NONE"} : tensor<?x?xf32>
  return %1 : tensor<?x?xf32>
}"""


@pytest.fixture
def save(tmp_path):
    def save(text):
        (tmp_path / "in.tflite").write_bytes(compile_mlir(text))
        return tmp_path / "in.tflite"

    return save


def command(*words):
    return subprocess.run(["tacopt", *words], capture_output=True, text=True)


def test_the_example_ends_full_and_verified(save, tmp_path):
    result = tacopt.convert(save(EXAMPLE.read_text()), tmp_path / "out.tflite")
    assert (result.plan.before.status, result.plan.after.status) == ("partial", "full")
    assert result.plan.optimal and result.verification.same
    assert tacopt.plan(tmp_path / "out.tflite").before == result.plan.after


def test_text_can_go_in_and_come_out(tmp_path):
    assert tacopt.convert(EXAMPLE, tmp_path / "out.mlir").verification.same
    assert "log_softmax" not in (tmp_path / "out.mlir").read_text()
    assert tacopt.plan(tmp_path / "out.mlir").before.status == "full"


def test_a_model_that_cannot_gain_is_copied(save, tmp_path):
    result = tacopt.convert(save(BLOCKED), tmp_path / "out.tflite")
    assert not result.plan.changed and result.verification is None
    assert (tmp_path / "out.tflite").read_bytes() == (tmp_path / "in.tflite").read_bytes()


def test_a_rewrite_whose_outputs_differ_is_never_written(save, tmp_path, monkeypatch):
    wrong = Lowering(
        "negate",
        ("tfl.matrix_set_diag",),
        Exactness.BITWISE,
        lambda op, build: build.op("tfl.neg", op.operands[0]),
    )
    monkeypatch.setattr(Device, "lowerings", [wrong])
    (tmp_path / "out.tflite").write_text("earlier")
    with pytest.raises(tacopt.TacoptError, match="differs, so nothing was written"):
        tacopt.convert(save(BLOCKED), tmp_path / "out.tflite", time_limit=0)
    assert (tmp_path / "out.tflite").read_text() == "earlier"
    assert not tacopt.convert(save(BLOCKED), tmp_path / "out.tflite").plan.changed


def test_a_blocker_is_explained_and_names_stay_text(save):
    done = command("plan", save(BLOCKED))
    assert done.returncode == 0 and done.stdout.startswith("Now:")
    assert "2 of 4 ops on the CPU" in done.stdout
    assert "1 x MATRIX_SET_DIAG" in done.stdout and "(cuts off 1 op)" in done.stdout
    assert "[bold]norm\\x1b" in done.stdout and "\x1b" not in done.stdout
    assert "the CPU alone is estimated to be faster" in done.stdout


def test_an_op_that_could_be_rewritten_is_not_blamed(save):
    source = BLOCKED.replace('"tfl.tanh"(%2)', '"tfl.log_softmax"(%2)')
    plan = tacopt.plan(save(source), pins=["last=CPU"])
    real, curable = plan.blockers
    assert (real.op, real.stranded) == ("MATRIX_SET_DIAG", 1)
    assert (curable.op, curable.stranded) == ("LOG_SOFTMAX", 0) and "nothing" in curable.advice


def test_json_and_require_full(save, tmp_path):
    done = command("plan", save(BLOCKED), "--json", "--require-full")
    plan = json.loads(done.stdout)
    assert done.returncode == 1 and plan["format"] == 1 and plan["optimal"]
    assert (plan["after"]["status"], plan["after"]["cpu_ops"]) == ("partial", 2)
    assert [op["device"] for op in plan["ops"]] == ["GPU", "GPU", "CPU", "CPU"]
    assert (
        command("convert", save(BLOCKED), "-o", tmp_path / "out", "--require-full").returncode == 1
    )
    assert not (tmp_path / "out").exists()
    assert command("plan", EXAMPLE, "--require-full").returncode == 0


def test_a_pin_to_the_cpu_binds_the_runtime(save):
    plan = tacopt.plan(save(BLOCKED), pins=["^first$=cpu"])
    (first,) = (op for op in plan.ops if op.tensor.startswith("first") and op.op == "TANH")
    assert (first.device, first.runtime_device) == ("CPU", "CPU") and not plan.warnings
    assert first.reason == "kept on the CPU: pinned by ^first$=cpu"


def test_a_pinned_op_is_not_lowered():
    plan = tacopt.plan(EXAMPLE, pins=["LOG_SOFTMAX=CPU"])
    assert (plan.after.cpu_ops, plan.ops[-1].op) == (1, "LOG_SOFTMAX")


def test_a_chain_between_rank_5_ends_leaves_no_arithmetic_on_the_cpu(save, tmp_path):
    t = "tensor<1x2x30x40x50xf32>"
    ops = "".join(f'%{n + 1} = "tfl.tanh"(%{n}) : ({t}) -> {t}\n' for n in range(4))
    source = save(f"func.func @main(%0: {t}) -> {t} {{ {ops} return %4 : {t} }}")
    result = tacopt.convert(source, tmp_path / "out.tflite")
    assert {op.device for op in result.plan.ops if op.op == "TANH"} == {"GPU"}
    assert result.plan.before.cpu_ops == 4 and result.verification.same


def test_pinning_shapes_is_offered_when_it_would_help(save, tmp_path):
    plan = tacopt.plan(save(DYNAMIC))
    assert plan.after.status != "full"
    assert any("--static-shapes" in hint for hint in plan.hints)
    pinned = tacopt.convert(save(DYNAMIC), tmp_path / "out.tflite", input_shapes={"x": [2, 8]})
    assert pinned.plan.after.status == "full" and pinned.verification.same
    assert pinned.plan.ops[-1].type == "2x8xf32"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--devices", "GPU, TPU"], "unknown device 'TPU'"),
        (["--target", "litter"], "did you mean 'litert'"),
        (["--pin", "first"], "expected PATTERN=DEVICE"),
        (["--pin", "*=CPU"], "not a regular expression"),
        (["--input-shape", "nope=1,2"], "nope"),
        (["--time-limit", "-1"], "0 seconds or more"),
    ],
)
def test_a_bad_option_gets_one_line(words, message, save):
    done = command("plan", save(BLOCKED), *words)
    assert done.returncode == 1 and message in done.stderr and done.stderr.count("\n") == 1


@needs_gpu
@pytest.mark.parametrize(
    "path", corpus_files("blockers/*.tflite") + corpus_files("models/*.tflite")
)
def test_the_accelerator_agrees_and_nothing_gets_worse(path, tmp_path):
    once = tmp_path / "once.tflite"
    plan = tacopt.convert(path, once, static_shapes=True, verify=False).plan
    assert plan.optimal and not tacopt.plan(once, static_shapes=True).changed
    assert not plan.changed or tacopt.verify(path, once).same
    (real,) = delegate([once])
    assert (real.status, real.cpu_ops) == (plan.after.status, plan.after.cpu_ops)
    assert plan.before.cpu_ops is None or real.cpu_ops <= plan.before.cpu_ops
    assert real.status == "full" or path.parent.name != "blockers"


def test_the_report_stays_out_of_a_model_sent_to_dev_stdout(tmp_path):
    tacopt.convert(EXAMPLE, tmp_path / "out.tflite", verify=False)
    words = ["tacopt", "convert", EXAMPLE, "--no-verify", "-o", "/dev/stdout"]
    done = subprocess.run(words, capture_output=True, check=True)
    assert done.stdout == (tmp_path / "out.tflite").read_bytes()
    assert b"Converted:" in done.stderr


@pytest.mark.parametrize(
    ("options", "advice"),
    [({"pins": ["squeeze=CPU"]}, "a pin"), ({"objective": "latency"}, "--objective coverage")],
)
def test_a_plan_says_why_it_leaves_an_op_that_it_could_rewrite(save, options, advice):
    model = save("""
    func.func @main(%x: tensor<1x4xf32>) -> tensor<4xf32> {
      %0 = "tfl.squeeze"(%x) {squeeze_dims = [0]} : (tensor<1x4xf32>) -> tensor<4xf32>
      return %0 : tensor<4xf32>
    }""")
    (blocker,) = tacopt.plan(model, **options).blockers
    assert advice in blocker.advice


def test_an_input_that_is_passed_through_is_counted_as_it_is_written(save, tmp_path):
    model = save("""
    !state = tensor<2x2x2x2x2xf32>
    func.func @main(%s: !state, %x: tensor<1x4xf32>) -> (!state, tensor<4xf32>) {
      %shape = arith.constant dense<2> : tensor<5xi32>
      %0 = "tfl.reshape"(%s, %shape) : (!state, tensor<5xi32>) -> !state
      %1 = "tfl.squeeze"(%x) {squeeze_dims = [0]} : (tensor<1x4xf32>) -> tensor<4xf32>
      return %0, %1 : !state, tensor<4xf32>
    }""")
    first = tacopt.convert(model, tmp_path / "out.tflite", verify=False).plan
    second = tacopt.plan(tmp_path / "out.tflite")
    assert first.changed and second.before == first.after and not second.changed


def test_text_without_names_keeps_those_that_it_would_be_written_with(tmp_path):
    row = "tensor<1x8xf32>"
    (tmp_path / "in.mlir").write_text(f"""
      func.func @main(%x: {row}) -> ({row}, {row}) {{
        %0 = "tfl.log_softmax"(%x) : ({row}) -> {row}
        %1 = "tfl.log_softmax"(%0) : ({row}) -> {row}
        %2 = "tfl.log_softmax"(%1) : ({row}) -> {row}
        return %2, %1 : {row}, {row}
      }}""")
    subprocess.run(["tac-translate", "in.mlir", "-o", "in.tflite"], cwd=tmp_path, check=True)
    assert tacopt.convert(tmp_path / "in.mlir", tmp_path / "out.tflite").plan.changed
    assert tacopt.verify(tmp_path / "in.tflite", tmp_path / "out.tflite").same
