"""The commands, `load_plan`, and real models on the real accelerator."""

import json
import subprocess
import sys

import numpy as np
import pytest
from support.delegation import delegate
from support.models import run_model
from support.needs import CORPUS, corpus_files, needs_corpus, needs_gpu
from support.splitting import SANDWICH, T, add, cpu, from_x_to_y, gpu, saved

import tacopt

X = np.linspace(-2, 2, 16, dtype=np.float32).reshape(1, 2, 2, 4)


def command(*words):
    return subprocess.run(["tacopt", *words], capture_output=True, text=True, check=True).stdout


@pytest.fixture
def model(tmp_path):
    return saved(SANDWICH, tmp_path)


@pytest.fixture
def plan(model, tmp_path):
    tacopt.split(model, tmp_path / "plan", verify=False)
    return tmp_path / "plan"


def test_the_commands(model, tmp_path):
    lines = command("split", model, "-o", tmp_path / "plan").splitlines()
    assert lines[0] == "50.0% of the arithmetic is on the GPU; the stock runtime gives it 25.0%."
    assert lines[1].startswith("On the GPU the parts are not tried: LiteRT finds no GPU")
    assert lines[5].split() == ["part-1.tflite", "CPU", "2", "50.0%", "1"]
    assert "Verified identical" in lines[-1]
    assert command("verify", model, tmp_path / "plan").startswith("identical")
    report = json.loads(command("split", model, "-o", tmp_path / "plan", "--json", "--no-verify"))
    assert [part["device"] for part in report["parts"]] == ["GPU", "CPU", "GPU"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Vulkan's drivers can be hidden")
def test_without_a_gpu_the_parts_run_on_the_cpu(model, plan, monkeypatch):
    monkeypatch.setenv("VK_ICD_FILENAMES", str(plan / "no driver.json"))
    with pytest.warns(
        RuntimeWarning, match="no GPU here.*the GPU's parts run on the CPU"
    ) as caught:
        loaded = tacopt.load_plan(plan)
    assert [each.filename for each in caught] == [__file__]
    with loaded:
        assert loaded.devices == ("CPU",) * 3
        (expected,) = run_model(model.read_bytes(), [X])
        np.testing.assert_allclose(loaded.run({"x": X})["y"], expected, atol=1e-5)
    with pytest.raises(tacopt.TacoptError, match="the plan is closed"):
        loaded.run({"x": X})


def test_parts_for_another_accelerator_run_on_the_cpu(plan):
    manifest = plan / "plan.json"
    manifest.write_text(manifest.read_text().replace('"GPU"', '"NPU"'))
    with (
        pytest.warns(RuntimeWarning, match="no backend for the NPU") as caught,
        tacopt.load_plan(plan) as loaded,
    ):
        assert loaded.devices == ("CPU",) * 3
    assert [each.filename for each in caught] == [__file__]


def test_wrong_calls_are_explained(tmp_path):
    text = "".join(from_x_to_y(cpu("y", "x"), name=key, key=key) for key in ("one", "two"))
    tacopt.split(saved(text, tmp_path), tmp_path / "plan", verify=False)
    with tacopt.load_plan(tmp_path / "plan") as loaded:
        for inputs, signature, message in [
            ({"x": X}, None, "name one of the signatures"),
            ({"x": X}, "tow", "did you mean 'two'"),
            ({"z": X}, "one", "unknown input 'z'"),
            ({"x": X[0, 0]}, "one", "'x' has shape"),
            ({"x": X.astype(np.uint8)}, "one", "'x' is uint8"),
        ]:
            with pytest.raises(tacopt.TacoptError, match=message):
                loaded.run(inputs, signature)
        assert loaded.run({"x": X}, "two")["y"].shape == X.shape


@needs_gpu
def test_a_program_that_uses_the_gpu_ends_quietly(plan):
    script = """if True:
        import sys, numpy, tacopt
        plan = tacopt.load_plan(sys.argv[1])
        print(*plan.devices, plan.run({"x": numpy.ones((1, 2, 2, 4), "float32")})["y"].size)"""
    done = subprocess.run([sys.executable, "-c", script, plan], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "GPU CPU GPU 16\n", "")


@needs_gpu
def test_gpu_parts_follow_a_dynamic_batch(tmp_path):
    type = "tensor<?x2x2x4xf32>"
    text = from_x_to_y(gpu("a", "x", type) + cpu("b", "a", type) + gpu("y", "b", type), type)
    model = saved(text, tmp_path)
    tacopt.split(model, tmp_path / "plan", verify=False)
    result = tacopt.verify(model, tmp_path / "plan", on="GPU")
    assert (result.verdict, result.notes[-1]) == ("close", "the second size was 'x' [2, 2, 2, 4]")


@pytest.mark.parametrize("on", ["CPU", pytest.param("GPU", marks=needs_gpu)])
def test_a_cut_does_not_expose_a_tensor_that_the_accelerator_fuses_away(tmp_path, on):
    body = f"""
        %w = arith.constant dense<0.25> : tensor<4x1x1x4xf32>
        %bias = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
        %a = "tfl.conv_2d"(%x, %w, %bias) {{padding = "SAME", fused_activation_function = "NONE",
            stride_h = 1 : i32, stride_w = 1 : i32,
            dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32}}
            : ({T}, tensor<4x1x1x4xf32>, tensor<4xf32>) -> {T}
        %b = "tfl.add"(%a, %bias) {{fused_activation_function = "NONE"}}
            : ({T}, tensor<4xf32>) -> {T}
        {cpu("c", "a")}{add("y", "b", "c")}"""
    model = saved(from_x_to_y(body), tmp_path)
    parts = tacopt.split(model, tmp_path / "plan", verify=False).report.parts
    assert [(part.device, part.ops) for part in parts] == [("GPU", 2), ("CPU", 2), ("GPU", 1)]
    result = tacopt.verify(model, tmp_path / "plan", on=on, precision="float32")
    assert result.same and not any("left" in note for note in result.notes)
    assert result.outputs[0].error < 1e-5


#: The least share of the arithmetic for the GPU, in models that the stock runtime serves badly.
SHARES = {"yamnet_int8": 0.99, "lyra_soundstream_encoder_mixed": 0.98, "basic_pitch_f32": 0.99}


@pytest.mark.parametrize("path", corpus_files("models/*.tflite"))
def test_real_models_are_split_faithfully(path, tmp_path):
    result = tacopt.split(path, tmp_path)
    assert result.verification.same or result.verification.reason.startswith("the original does")
    least = SHARES.get(path.stem, result.report.before.delegated_arithmetic - 0.002)
    assert result.report.delegated_arithmetic >= least


@needs_corpus
@needs_gpu
@pytest.mark.parametrize(
    "name",
    [
        "captcha_ocr_while_hybrid",
        "lyra_quantizer_multisig_f32",
        "lyra_soundstream_encoder_mixed",
        "micro_dtln_lstm_int8",
        "wakeword_okay_nabu_streaming_int8",
        "yamnet_int8",
    ],
)
def test_the_accelerator_takes_its_parts_whole(name, tmp_path):
    parts = tacopt.split(CORPUS / f"models/{name}.tflite", tmp_path, verify=False).report.parts
    found = delegate(tmp_path / part.file for part in parts if part.device == "GPU")
    assert {each.status for each in found} == {"full"}, found
