"""The Ethos-U targets against Vela and TensorFlow Lite Micro, on those of ethos_u_probes.txt."""

from pathlib import Path

import pytest
from support.ethos_u import ask_vela, run_on_micro
from support.models import compile_mlir
from support.needs import needs_micro, needs_vela
from support.probes import mlir_of

from tacopt.backends.child import Child
from tacopt.planner.delegation import simulate
from tacopt.targets import load_target
from tacopt.tflite.reader import read_model

LINES = Path(__file__).with_name("ethos_u_probes.txt").read_text().splitlines()
PROBES = [line.split(maxsplit=3) for line in LINES if not line.startswith("#")]
COLUMNS = {"ethos-u55": 0, "ethos-u65": 0, "ethos-u85": 1}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    paths = [tmp_path_factory.getbasetemp() / f"npu{at}.tflite" for at in range(len(PROBES))]
    for path, (*_, model) in zip(paths, PROBES):
        path.write_bytes(compile_mlir(mlir_of(model)))
    return paths


def outcomes(files, device):
    return [simulate(read_model(path.read_bytes(), "probe"), [device]) for path in files]


def differing(found, column):
    return [(given, probe) for given, probe in zip(found, PROBES) if given != probe[column]]


@pytest.mark.parametrize("name", COLUMNS)
def test_the_target_gives_each_verdict_and_every_rule_is_probed(name, files):
    npu = load_target(name).device("NPU")
    found = outcomes(files, npu)
    assert differing([str(each.cpu_ops or each.status) for each in found], COLUMNS[name]) == []
    broken = {why.rule for each in found for why in each.rejections.values()}
    assert [rule.name for rule in npu.rules if rule.name not in broken] == []
    assert [rule.name for rule in npu.rules if not rule.table.advice] == []


@needs_vela
@pytest.mark.parametrize("name", COLUMNS)
def test_vela_gives_each_verdict(name, files):
    npu = load_target(name).device("NPU")
    with Child() as child:
        assert differing([ask_vela(path, npu, child) for path in files], COLUMNS[name]) == []


@needs_micro
def test_the_cpu_has_the_kernels_that_the_target_says(files):
    cpu, npu = load_target("ethos-u55").devices.values()
    takes = [all(map(cpu.accepts, each.devices)) for each in outcomes(files, npu)]
    with Child() as child:
        for path, is_taken, (*_, verdict, model) in zip(files, takes, PROBES):
            if verdict != "-":
                runs = run_on_micro(path, None, child) is not None
                assert runs == is_taken == (verdict == "runs"), model
