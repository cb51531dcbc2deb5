"""Tuning, with the clock replaced: what is kept must not depend on this machine's speed."""

import itertools
import json
import re

import numpy as np
import pytest
from support.models import compile_mlir, cpu_runner, run_model, save_probe
from support.probes import mlir_of

import tacopt
from tacopt.backends.protocol import Compiled, Runner, Settings
from tacopt.backends.timing import heat
from tacopt.cli.main import main
from tacopt.rewrites.catalog import LOWERINGS
from tacopt.verification.racing import Racetrack
from tacopt.verification.speeds import Speed

REPEATS = "broadcast_to f32[2,1,8] {[2,3,8]} -> f32[2,3,8] ; abs $0 -> f32[2,3,8]"


@pytest.fixture
def clock(monkeypatch):
    def set_to(*speedups, spread=0.01):
        """Each race gives the next of these, and the last one stays."""
        results = itertools.chain(speedups, itertools.repeat(speedups[-1]))

        def race(track, *_):
            speedup = next(results)
            times = {"before_us": 100 * speedup, "after_us": 100, "threads": track.threads}
            return Speed(speedup=speedup, spread=spread, processor="Z80", release="R", **times)

        monkeypatch.setattr(Racetrack, "race", race)

    return set_to


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["tacopt", *map(str, arguments)])
        assert main() == 0
        return capsys.readouterr().out

    return run


def test_a_faster_rewrite_is_kept_and_reported(tmp_path, clock, command):
    clock(1.5)
    model, output = save_probe(REPEATS, tmp_path), tmp_path / "out.tflite"
    text = command("convert", model, "-o", output, "--target", "xnnpack", "--threads", "2")
    assert (
        "faster   1.50 times as fast (+/- 0.01): 100 us, from 150 us, on 2 threads of Z80" in text
    )
    assert re.search(r"Converted: +full +all \d+ ops on XNNPACK", text)
    x = np.arange(16, dtype=np.float32).reshape(2, 1, 8)
    np.testing.assert_array_equal(run_model(output.read_bytes(), [x])[0], np.repeat(x, 3, 1))


def test_a_gain_within_the_noise_leaves_the_file_as_it_is(tmp_path, clock, command):
    clock(1.1, spread=0.09)
    model, output = save_probe(REPEATS, tmp_path), tmp_path / "out.tflite"
    text = command("convert", model, "-o", output, "--target", "xnnpack")
    assert "no rewrite made it faster by more than the noise" in text
    assert "repeats: dropped, 1.10 times as fast" in text
    assert output.read_bytes() == model.read_bytes()


@pytest.mark.parametrize("at_first", [1.08, 1.15])
@pytest.mark.parametrize(("again", "outcome"), [(1.3, "kept"), (0.95, "not_faster")])
def test_a_gain_that_is_in_doubt_is_timed_again(clock, at_first, again, outcome):
    clock(at_first, again, spread=0.1)
    plan = tacopt.convert(compile_mlir(mlir_of(REPEATS)), target="xnnpack").plan
    first = plan.tuning.attempts[0]
    assert (first.name, first.outcome, first.speedup) == ("repeats", outcome, again)


def test_a_row_that_is_wholly_masked_is_even_on_xnnpack_too(clock):
    clock(2)
    probe = "tile f32[1,4] {[2,1]} -> f32[2,4] ; add $0 f32[2,4] -> f32[2,4]"
    text = mlir_of(f"{probe} ; softmax $1 -> f32[2,4]")
    inputs = [np.ones((1, 4), np.float32), np.float32([[-np.inf] * 4, [0, 0, -np.inf, -np.inf]])]
    named = {f"arg{at}": array for at, array in enumerate(inputs)}
    result = tacopt.convert(compile_mlir(text), target="xnnpack", inputs=named)
    assert (result.plan.on_device.verdict, result.plan.after.status) == ("right", "full")
    assert {"repeat_by_concatenation", "saturate_logits"} <= set(result.plan.lowerings)
    assert run_model(result.data, inputs)[0].tolist() == [[0.25] * 4, [0.5, 0.5, 0, 0]]


def test_only_the_ops_whose_rewrite_moves_the_outputs_are_spared(tmp_path, clock, monkeypatch):
    clock(2)
    sound = LOWERINGS["repeat_by_concatenation"]

    def flawed(op, build):
        value = sound.build(op, build)
        return build.op("tfl.neg", value) if op.result.type.shape == (2, 2, 64) else value

    monkeypatch.setitem(LOWERINGS._built_in, sound.name, sound._replace(build=flawed))
    probe = "broadcast_to f32[2,1,64] {[2,2,64]} -> f32[2,2,64] ; tile $0 {[3,1,1]} -> f32[6,2,64]"
    (target := tmp_path / "repeats.toml").write_text(
        'format = 1\nextends = "xnnpack"\ntuning.layout_ops.enabled = false'
    )
    plan = tacopt.convert(compile_mlir(mlir_of(probe)), target=target).plan
    assert [each.outcome for each in plan.tuning.attempts] == ["kept"]
    assert [each.op for each in plan.blockers] == ["BROADCAST_TO"]


def test_a_change_of_types_needs_leave_and_is_measured(clock):
    clock(2)
    model = compile_mlir(mlir_of("add qi16[64] =qi16[64] -> qi16[64]"))
    assert not tacopt.convert(model, target="xnnpack").plan.changed
    found = tacopt.convert(model, target="xnnpack", allow=["retype"])
    assert found.plan.changed
    assert "change of types" in found.verification.reason


@pytest.mark.parametrize(("speedup", "is_told"), [(0.4, True), (0.99, False)])
def test_any_target_says_when_the_cpu_has_become_slower(tmp_path, clock, command, speedup, is_told):
    clock(speedup)
    text = command("convert", save_probe(REPEATS, tmp_path), "-o", tmp_path / "out.tflite")
    assert ("slower     0.40 times as fast" in text) == is_told
    assert ("On the CPU:" in text) == is_told


def test_the_real_clock_times_every_signature_at_the_threads_given():
    speed = tacopt.convert(compile_mlir(mlir_of(REPEATS)), threads=2).plan.cpu_speed
    assert speed.threads == 2
    assert min(speed.speedup, speed.before_us, speed.after_us) > 0


@pytest.mark.parametrize("swap", [False, True])
def test_a_heat_adds_up_the_entries_and_keeps_the_models_in_order(swap):
    class Ticking(Runner):
        def __init__(self, costs):
            self.costs, self.now = costs, 0

        def clock(self):
            return self.now

        def run(self, key, inputs):
            self.now += self.costs[key]

    def load(**costs):
        return lambda: Compiled("full", runner=Ticking(costs))

    found = heat(load(a=1e-3, b=5e-3), load(a=1e-3, b=1e-3), {"a": {}, "b": {}}, 0, swap=swap)
    assert found == pytest.approx((3, 6000, 2000))


def test_no_threads_is_an_error():
    with pytest.raises(tacopt.TacoptError, match="threads must be from 1 to 256, not 0"):
        tacopt.convert(compile_mlir(mlir_of(REPEATS)), threads=0)


def test_every_real_target_gets_a_row_and_a_command(tmp_path, command):
    model = save_probe(REPEATS, tmp_path).rename(tmp_path / "my model.tflite")
    text = command("plan", model, "--target", "all", "--static-shapes", "--json")
    rows = {row["plan"]["target"]: row for row in json.loads(text)["targets"]}
    assert {"litert", "xnnpack"} <= rows.keys()
    assert "tac" not in rows
    output = tmp_path / "my model-xnnpack.tflite"
    expected = f"tacopt convert '{model}' -o '{output}' --target xnnpack --static-shapes"
    assert rows["xnnpack"]["command"] == expected
    text = command("plan", model, "--target", "all")
    assert re.search(r"litert +1 of 2 ops +all of \d+ ops", text)
    assert f"For litert:\n  tacopt convert '{model}' -o " in text


@pytest.mark.parametrize("shape", [(2, 1, 16), (4, 1, 8), (1, 2, 8), (2, 3, 8)])
def test_xnnpack_gives_no_wrong_result_at_another_size(tmp_path, shape):
    """The ops that check a size must do so within the delegate too."""
    probe = "strided_slice f32[2,1,8] {[0,0,1]} {[0,1,0]} {[1,1,1]} -> f32[2,7] "
    probe += "begin_mask=1 end_mask=5 shrink_axis_mask=2 ; tile $0 {[1,3125]} -> f32[2,21875]"
    model, output = save_probe(probe, tmp_path), tmp_path / "out.tflite"
    plan = tacopt.convert(model, output, target="xnnpack", verify=False).plan
    assert "guard_input_sizes" in plan.lowerings
    assert plan.after.status == "full"
    with pytest.raises(tacopt.TacoptError):
        cpu_runner(output, Settings()).run("", {"arg0": np.ones(shape, np.float32)})


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        (
            'lowerings = ["pad_whole_row"]',
            "tuning.mine.lowerings: unknown lowering 'pad_whole_row'",
        ),
        ('passes = ["tac-simplfy"]', "tuning.mine.passes: unknown pass 'tac-simplfy'"),
        ("retypes = true", "tuning.mine: a rewrite needs `passes` or `lowerings`"),
    ],
)
def test_a_mistake_in_a_rewrite_is_named(tmp_path, table, problem):
    target = tmp_path / "mine.toml"
    target.write_text(f'format = 1\nextends = "xnnpack"\n[tuning.mine]\n{table}')
    with pytest.raises(tacopt.TacoptError, match=problem):
        tacopt.plan(compile_mlir(mlir_of(REPEATS)), target=target)
