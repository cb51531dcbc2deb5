"""Ops that are kept on the CPU stay there, and compute what they did."""

import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import old_runtime
from support.delegation import delegate
from support.models import compile_mlir, run_model, save_probe
from support.needs import needs_gpu
from support.probes import mlir_of
from support.tflite_files import read, through_text, write

import tacopt
from tacopt.dialects import is_compute
from tacopt.models.interface import read_interface
from tacopt.planner.goal import Goal
from tacopt.planner.kept_names import mark_named_ops
from tacopt.planner.marks import Pin, take_marks
from tacopt.planner.pins import is_held_on_cpu
from tacopt.planner.search import Version, improve
from tacopt.targets import load_target

TARGET = load_target("litert")
GPU = TARGET.device("GPU")
GOAL = Goal(TARGET, [GPU])
OLD_PYTHON = os.environ.get("TACOPT_OLD_PYTHON")

HARDER = """
topk_v2 f32[2,7] {3} -> f32[2,3] i32[2,3]
mean qi8[2,7,7,8] {[1,2]} -> ri8[2,1,1,8] keep_dims=true
pow f32[2,40] f32{3.0} -> f32[2,40]
squared_difference qi8[?,7,4] ri8[?,7,1] -> ri8[?,7,4]
prelu f32[1,?,?,8] =f32[1,1,8] -> f32[1,?,?,8]
add f32[?,4] =w[4] -> f32[?,4]
fully_connected f32[?,3,16] =pi8[5,16] =f32[5] -> f32[?,3,5] keep_num_dims=true
conv_2d qu8[1,5,5,4] =qu8[8,3,3,4] =qi32[8] -> qu8[1,5,5,8]
conv_2d f32[1,2,6,4] =f32[5,2,2,4] f32[5] -> f32[1,2,6,5]
depth_to_space qi8[1,?,?,8] -> qi8[1,?,?,2] block_size=2
gather =qi8[9,4] i32[?] -> qi8[?,4]
embedding_lookup i32[3] =pi8[5,8] -> f32[3,8]
dequantize =pi8[5,4] -> f32[5,4] ; add f32[5,4] $0 -> f32[5,4]
split_v qi8[?,6] {[2,3,1]} {1} -> qi8[?,2] qi8[?,3] qi8[?,1] num_splits=3
transpose f32[?,?,3] {[0,-1,1]} -> f32[?,3,?]
shape f32[?,3] -> i32[2] ; mul $0 {[1,1]} -> i32[2] ; reshape %0 $1 -> f32[?,3]
"""

LOOP = """
!x = tensor<?x4xf32>
func.func @main(%x: !x, %n: tensor<i32>) -> !x {
  %0:2 = "tfl.while"(%x, %n) ({
  ^bb0(%a: !x, %i: tensor<i32>):
    %zero = arith.constant dense<0> : tensor<i32>
    %go = tfl.greater(%i, %zero) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "tfl.yield"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%a: !x, %i: tensor<i32>):
    %one = arith.constant dense<1> : tensor<i32>
    %b = "tfl.tanh"(%a) : (!x) -> !x
    %j = tfl.sub %i, %one {fused_activation_function = "NONE"} : tensor<i32>
    "tfl.yield"(%b, %j) : (!x, tensor<i32>) -> ()
  }) : (!x, tensor<i32>) -> (!x, tensor<i32>)
  return %0#0 : !x
}"""


def one_of_each_kind():
    """For each op, the first probe of it alone on an input that the accelerator takes whole."""
    found = {}
    for line in (Path(__file__).parents[1] / "targets/gpu_probes.txt").read_text().splitlines():
        verdict, *words = line.split() or [""]
        if verdict == "full" and ";" not in words and not words[1].startswith("="):
            found.setdefault(words[0], " ".join(words))
    found.pop("custom", None)
    return found


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    """For each model, its file, that of the version with every op pinned, and that version."""
    folder, found = tmp_path_factory.mktemp("kept"), {}
    probes = [*one_of_each_kind().values(), *HARDER.strip().splitlines()]
    texts = {probe: mlir_of(probe) for probe in probes} | {"loop": LOOP}
    for number, (name, text) in enumerate(texts.items()):
        original, kept = folder / f"{number}.tflite", folder / f"{number}-kept.tflite"
        original.write_bytes(compile_mlir(text))
        module = read(original.read_bytes())
        for op in filter(is_compute, module.walk()):
            op.add_note(Pin(".=CPU", "CPU"))
        version = improve(Version(module, GOAL))
        kept.write_bytes(write(version.module))
        found[name] = original, kept, version
    return found


def inputs_of(path):
    """Plain integers are ones, which serve as indices, divisors and counts."""
    rng, arrays = np.random.default_rng(0), []
    for port in read_interface(path).default.inputs:
        low, high = (0, 100) if port.quantization else (0, 2) if "int" not in port.type else (1, 1)
        values = rng.uniform(low, high, port.shape)
        arrays.append(np.array(values if "float" in port.type else values // 1, port.type))
    return arrays


def test_every_kind_of_op_has_a_case(pairs):
    untried = {*GPU.ops.included} - {f"tfl.{name.split()[0]}" for name in pairs}
    assert untried == {"tfl.custom", "stablehlo.composite"}  # Each has a test of its own.


def test_each_form_is_refused_and_computes_the_same(pairs):
    for name, (original, kept, version) in pairs.items():
        assert (version.outcome.status, version.outcome.partitions) == ("partial", []), name
        want, got = (run_model(path.read_bytes(), inputs_of(original)) for path in (original, kept))
        np.testing.assert_equal(got, want, name)


def test_a_later_conversion_knows_every_op_of_a_form(pairs):
    for name, (_, kept, _) in pairs.items():
        module = read(kept.read_bytes())
        mark_named_ops(module)
        take_marks(module)
        again = Version(module, GOAL)
        assert improve(again) is again, name
        assert all(is_held_on_cpu(op) for op in again.outcome.rejections if not op.regions), name


@needs_gpu
def test_the_accelerator_leaves_them_all_to_the_cpu(pairs):
    found = delegate(kept for _, kept, _ in pairs.values())
    expected = {name: version.outcome.cpu_ops for name, (_, _, version) in pairs.items()}
    assert {name: each.cpu_ops for name, each in zip(pairs, found)} == expected


@pytest.mark.skipif(not OLD_PYTHON, reason="TACOPT_OLD_PYTHON is not set")
@pytest.mark.parametrize("kind", ["conv_2d qu8", "prelu f32[1,?", "depth_to_space qi8"])
def test_an_older_runtime_computes_the_same(kind, pairs, tmp_path):
    original, kept, _ = next(pair for name, pair in pairs.items() if name.startswith(kind))
    job = [str(original), str(kept)], [("", dict(enumerate(inputs_of(original))))]
    command = [OLD_PYTHON, "-I", old_runtime.__file__, tmp_path / "outputs"]
    subprocess.run(command, input=pickle.dumps(job), check=True)
    want, got = pickle.loads((tmp_path / "outputs").read_bytes())
    assert not any(isinstance(runs, str) for runs in want.values())
    np.testing.assert_equal(got, want)


def test_a_later_version_survives_text(pairs):
    version = next(pair[2] for name, pair in pairs.items() if name.startswith("max_pool_2d"))
    assert not Version(through_text(version.module), GOAL).outcome.partitions


def test_a_guard_before_a_kept_op_stays_on_the_cpu_and_still_guards(tmp_path):
    probe = "abs f32[2,1,64] -> f32[2,1,64] ; squeeze $0 -> f32[2,64] ; exp $1 -> f32[2,64]"
    probe += " ; log_softmax $2 -> f32[2,64]"
    output = tmp_path / "out.tflite"
    plan = tacopt.convert(save_probe(probe, tmp_path), output, pins=["ABS=CPU"], verify=False).plan
    guards = [op for op in plan.ops if "guard_input_sizes" in op.lowerings]
    assert guards and {op.runtime_device for op in guards} == {"CPU"}
    assert plan.ops[-1].runtime_device == "GPU"
    with pytest.raises(RuntimeError):
        run_model(output.read_bytes(), [np.ones((64, 1, 2), np.float32)])
    assert not tacopt.plan(output).changed


def test_a_custom_op_is_cut_off_by_views(tmp_path):
    shape = "f32[1,4,4,4]"
    probe = f"abs {shape} -> {shape} ; exp $0 -> {shape} ; "
    probe += f"custom $1 f32[1,4,4,2] -> {shape} custom_code=Resampler ; neg $2 -> {shape}"
    plan = tacopt.plan(save_probe(probe, tmp_path), pins=["CUSTOM=CPU"])
    assert [op.op for op in plan.ops if op.runtime_device == "GPU"] == ["ABS", "EXP"]
    assert plan.lowerings == ("between_views",) and not plan.warnings
