"""The command, with a made-up machine in the child process's place."""

import argparse
import math
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tacopt.backends.child import Child, ChildError, Failure
from tacopt.backends.litert.log import adapter_in, missing_gpu
from tacopt.calibration import calibrate, probes
from tacopt.calibration.families import KINDS
from tacopt.calibration.fitting import Sample
from tacopt.cli import calibrate as command
from tacopt.errors import TacoptError
from tacopt.targets import load_target
from tacopt.targets.measures import arithmetic

SOFTWARE = "Selected adapter: llvmpipe, arch=software, adapterType=CPU / Software"
NO_GPU = "Failed to initialize WebGPU environment"
CPU = {"fixed": 0.5, "arithmetic": 0.002, "launch": 1, "ports": 0.25, "port_bytes": 0, "bytes": 0}
GPU = {
    "fixed": 9,
    "arithmetic": 1e-4,
    "launch": 200,
    "ports": 30,
    "port_bytes": 0.01,
    "bytes": 0.003,
}


@pytest.fixture
def calibrated(monkeypatch, tmp_path):
    def run(log=NO_GPU, broken=(), seconds=5000):
        now = [0]

        def call(child, function, path=None, *which, gpu=False):
            if path is None:
                return missing_gpu(log) or adapter_in(log)
            now[0] += 1
            seed = which[-1]
            if which[0] in broken:
                raise ChildError(Failure.RAISED, "no such kernel")
            counts = {
                "fixed": 1 + seed % 5,
                "arithmetic": 10 ** (seed % 7),
                "bytes": 7 ** (seed % 6),
            }
            counts |= {"launch": 1, "ports": 2 + seed % 3, "port_bytes": 10 ** (seed % 4)}
            if function is probes.time_chains:
                del counts["arithmetic"]
            prices = GPU if gpu else CPU
            return Sample(counts, sum(prices[name] * counts[name] for name in counts))

        monkeypatch.setattr(Child, "call", call)
        monkeypatch.setattr(time, "monotonic", lambda: now[0])
        monkeypatch.setattr(calibrate, "CPU_SECONDS", seconds)
        monkeypatch.setattr(calibrate, "GPU_SECONDS", 200)
        path = tmp_path / "this machine.toml"
        assert command.run(argparse.Namespace(o=str(path))) == 0
        return load_target(path)

    return run


@pytest.mark.parametrize("log", [NO_GPU, SOFTWARE])
def test_the_target_has_the_machines_cpu_costs_and_nothing_of_the_built_in_ones(calibrated, log):
    target = calibrated(log)
    for kind in KINDS.values():
        op = kind.generate(0, repeat=False).op
        assert target.cpu.cost(op) == pytest.approx(0.5 + 0.002 * arithmetic(op), rel=1e-5)
    assert target.calibration["CPU"]["skipped"] == []


def test_without_a_gpu_its_costs_stay_estimates(calibrated, capsys):
    target = calibrated()
    assert target.device("GPU").table == load_target("litert").device("GPU").table
    assert target.device("GPU").table.costs_are_estimates
    assert "finds no GPU" in target.calibration["GPU"]["not_measured"]
    shown = capsys.readouterr().err
    assert "Timing the CPU: 40%\n" in shown
    assert "GPU: not measured" in shown


def test_a_software_gpu_is_measured_and_named(calibrated, capsys):
    target = calibrated(SOFTWARE)
    gpu = target.device("GPU")
    assert (gpu.table.launch, target.transfer.fixed, target.transfer.per_byte) == (200, 30, 0.01)
    assert gpu.costs[-1].table.fixed == 9
    assert gpu.costs[-1].table.per["arithmetic"] == 1e-4
    assert not gpu.table.costs_are_estimates
    assert target.calibration["GPU"]["software"] is True
    assert "llvmpipe, a software device" in gpu.table.description
    assert "warning: the GPU is llvmpipe, a software device" in capsys.readouterr().err


def test_a_kind_that_does_not_run_is_reported(calibrated, capsys):
    target = calibrated(broken=["conv_int16"])
    assert target.calibration["CPU"]["skipped"] == ["conv_int16: no such kernel"]
    assert "warning: conv_int16 was not measured" in capsys.readouterr().err


def test_only_its_own_unedited_target_is_replaced(calibrated, tmp_path):
    path = tmp_path / "this machine.toml"
    calibrated(), calibrated()
    own = path.read_text()
    assert str(tmp_path) not in own
    for text in ('format = 1\nextends = "litert"\n', "not TOML", own + "[devices.NPU]\n"):
        path.write_text(text)
        with pytest.raises(TacoptError, match="did not write this file"):
            calibrated()
        assert path.read_text() == text
    path.write_text(own.partition("\n")[2])  # The first release wrote no checksum.
    calibrated()


def test_too_few_timings_leave_no_file(calibrated, tmp_path):
    with pytest.raises(TacoptError, match="cannot time the CPU: too few models"):
        calibrated(seconds=100)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "message"), [("costs.txt", r"ends in \.toml"), ("/dev/null/c.toml", "Not a dir")]
)
def test_a_bad_path_is_refused_before_any_timing(name, message, tmp_path, monkeypatch):
    monkeypatch.setattr(command, "calibrate", None)
    with pytest.raises(TacoptError, match=message):
        command.run(argparse.Namespace(o=str(tmp_path / name)))


def test_an_interrupt_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "costs.toml"
    old = '[calibration]\ntacopt = "0.1"\nmethod = "old"\nCPU = {}\n'
    path.write_text(old)
    with subprocess.Popen(
        ["tacopt", "calibrate", "-o", path],
        stderr=subprocess.PIPE,
    ) as process:
        assert process.stderr.readline() == b"Timing the CPU: 0%\n"
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, b"")
    assert [each.read_text() for each in tmp_path.iterdir()] == [old]


def test_a_target_from_an_earlier_release_keeps_its_own_costs():
    cpu = load_target(Path(__file__).parent / "Inputs" / "earlier.toml").cpu
    for kind in KINDS.values():
        op = kind.generate(0, repeat=False).op
        about = (it for it in reversed(cpu.costs) if it.ops.covers(op.name) and not it.when)
        assert next(about).name.startswith("measured_")
        assert 0 <= cpu.cost(op) < math.inf
