"""The `litert` target against the accelerator. Both must give the verdicts in gpu_probes.txt."""

from pathlib import Path

import pytest
from support.models import compile_mlir
from support.needs import needs_gpu
from support.probes import Probe, ask_gpu, mlir_of, read_probes

from tacopt.backends.child import Child
from tacopt.planner.delegation import simulate
from tacopt.targets import load_target
from tacopt.text import parse
from tacopt.tflite.reader import read_model

TARGET = load_target("litert")
GPU = TARGET.device("GPU")
#: A probe is tried at float32, unless its rule holds only at another precision.
PRECISIONS = {rule.name: rule.table.precision for rule in GPU.rules}


PROBES = read_probes(Path(__file__).with_name("gpu_probes.txt"))
each_rule = pytest.mark.parametrize("rule", PROBES, ids=lambda rule: rule or "accepted")


def predict(module, gpu):
    """The verdict, and the rules behind it."""
    outcome = simulate(module, [gpu])
    if outcome.status != "full":
        return str(outcome.cpu_ops or "refused"), {why.rule for why in outcome.rejections.values()}
    hazards = {why.rule for why in map(gpu.hazard, outcome.devices) if why}
    return ("wrong", hazards) if hazards else ("full", {""})


@each_rule
def test_the_target_gives_the_verdict_for_text_and_for_a_file(rule):
    gpu = TARGET.at(PRECISIONS.get(rule) or "float32").device("GPU")
    for verdict, model in PROBES[rule]:
        text = mlir_of(model)
        for module in (parse(text), read_model(compile_mlir(text), "probe")):
            predicted, rules = predict(module, gpu)
            assert predicted == verdict, model
            assert rule in rules, model


@pytest.fixture(scope="module")
def child():
    with Child() as process:
        yield process


@needs_gpu
@each_rule
def test_the_accelerator_gives_the_verdict(rule, child, tmp_path):
    found = []
    for number, (_, model) in enumerate(PROBES[rule]):
        path = tmp_path / f"{number}.tflite"
        path.write_bytes(compile_mlir(mlir_of(model)))
        found.append(Probe(ask_gpu(model, path, child, PRECISIONS.get(rule) or "float32"), model))
    assert found == PROBES[rule]


def test_every_rule_has_a_probe_and_advice():
    assert [rule.name for rule in GPU.rules if rule.name not in PROBES] == []
    assert [rule.name for rule in GPU.rules if not rule.table.advice] == []
