"""The `tflite-gpu` target against the classic delegate, on the models in classic_probes.txt."""

import math
import warnings
from pathlib import Path

import pytest
from support.classic_judge import TOLERANCE, ask_classic
from support.models import compile_mlir, save_probe
from support.needs import CORPUS, needs_classic, needs_gpu
from support.probes import Probe, mlir_of, read_probes

import tacopt.targets
from tacopt.planner.goal import Goal
from tacopt.planner.search import Version, improve
from tacopt.targets import load_target
from tacopt.tflite.reader import read_model
from tacopt.tflite.writer import write_model

TARGET = load_target("tflite-gpu").at("float32")
GOAL = Goal(TARGET, [TARGET.device("GPU")])
SHARED = Path(tacopt.targets.__file__).parent / "rules" / "both_gpus.toml"
PROBES = read_probes(Path(__file__).with_name("classic_probes.txt"))
ALL = [probe for probes in PROBES.values() for probe in probes]


def version_of(model):
    return Version(read_model(compile_mlir(mlir_of(model)), "probe"), GOAL)


def predict(version):
    """The verdict, and the rules behind it."""
    outcome = version.outcome
    if outcome.status != "full":
        return str(outcome.cpu_ops or "refused"), {why.rule for why in outcome.rejections.values()}
    reasons = (*version.hazards.values(), *version.fallen_back.outcome.rejections.values())
    verdict = "opencl" if not version.runs_everywhere else "wrong" if version.hazards else "full"
    return verdict, {why.rule for why in reasons} or {""}


def verdict_of(cpu_ops, error):
    if cpu_ops != 0:
        return str(cpu_ops or "refused")
    return "opencl" if error is None else "full" if error <= TOLERANCE else "wrong"


def test_the_target_gives_each_verdict():
    for rule, probes in PROBES.items():
        for verdict, model in probes:
            predicted, rules = predict(version_of(model))
            assert predicted == verdict and rule in rules, model


def test_every_rule_has_a_probe_and_advice():
    shared = {rule.name for rule in load_target(SHARED).device("GPU").rules}
    rules = TARGET.device("GPU").rules
    # The delegate runs here at float32 only. classic-gpu.mlir tests the rules for float16.
    probed = [rule for rule in rules if rule.table.precision != "float16"]
    assert [rule.name for rule in probed if rule.name not in {*PROBES, *shared}] == []
    assert [rule.name for rule in rules if not rule.table.advice] == []


def _written(models, folder):
    paths = [folder / f"{number}.tflite" for number in range(len(models))]
    for path, model in zip(paths, models):
        path.write_bytes(compile_mlir(mlir_of(model)))
    return paths


@needs_classic
def test_the_delegate_gives_each_verdict(tmp_path):
    paths = _written([model for _, model in ALL], tmp_path)
    answers = ask_classic(zip(paths, paths), CORPUS.parent / "judges")
    assert [Probe(verdict_of(**found), each.model) for found, each in zip(answers, ALL)] == ALL


@needs_classic
def test_what_the_delegate_gets_wrong_is_right_once_converted(tmp_path):
    models = [model for verdict, model in ALL if verdict == "wrong"]
    pairs = [(path, path.with_suffix(".new")) for path in _written(models, tmp_path)]
    for model, (_, path) in zip(models, pairs):
        with path.open("wb") as stream:
            write_model(improve(version_of(model)).module, stream, warnings.warn)
    answers = ask_classic(pairs, CORPUS.parent / "judges")
    errors = (math.inf if found["error"] is None else found["error"] for found in answers)
    assert [model for model, error in zip(models, errors) if error > TOLERANCE] == []


#: Models that `litert` must rewrite, where one form would make the classic delegate fail.
SHARED_FORMS = [
    "gather =f32[5,4] i32[1,6] -> f32[1,6,4] ; tanh $0 -> f32[1,6,4]",
    "batch_matmul =f32[4,4] f32[1,4,3] -> f32[1,4,3]",
    "padv2 f32[1,4,4] {[[0,0],[1,1],[0,0]]} f32{-Infinity} -> f32[1,6,4] ; tanh $0 -> f32[1,6,4]",
    "tanh f32[3,10] -> f32[3,10] ; topk_v2 $0 {2} -> f32[3,2] i32[3,2]",
    "depthwise_conv_2d qi8[1,4,4,4] =qi8[1,1,1,8] =qi32[8] -> qi8[1,4,4,8] depth_multiplier=2",
    *(
        f"reshape f32[1,96] {{[1,2,4,3,4]}} -> f32[1,2,4,3,4] ; {op} -> f32[1,2,4,3,4]"
        " ; reshape $1 {[1,96]} -> f32[1,96]"
        for op in ("mul $0 =f32[3,4]", "batch_matmul $0 =f32[4,4]")
    ),
]


@pytest.mark.parametrize("model", SHARED_FORMS, ids=lambda model: model.split()[0])
def test_litert_chooses_a_form_that_the_classic_delegate_survives(model):
    litert = load_target("litert").at("float32")
    converted = improve(Version(version_of(model).module, Goal(litert, [litert.device("GPU")])))
    classic = Version(converted.module, GOAL)
    assert converted.lowerings and converted.is_done
    assert classic.outcome.status != "refused" and not classic.hazards


@needs_gpu
@pytest.mark.parametrize("model", SHARED_FORMS, ids=lambda model: model.split()[0])
def test_that_form_is_whole_and_right_on_the_accelerator(model, tmp_path):
    path = save_probe(model, tmp_path)
    seen = tacopt.convert(path, tmp_path / "out.tflite", precision="float32").plan.on_device
    assert (seen.verdict, seen.cpu_ops, seen.faults) == ("right", 0, ())
