"""What a plan says, apart from how the page shows it."""

import json
import shlex
import subprocess

import pytest
from msgspec.structs import replace
from support.flawed_device import chain_with_sine, flawed_target
from support.plans import WIDE_INPUT, chain_file, run_main, text_file
from support.probes import mlir_of

import tacopt
from tacopt.api.conversion import WithheldError
from tacopt.report import summary
from tacopt.report.command import convert_command, with_suggestion

LONG = "layer/" * 75 + "of a model " * 40 + "/its_end"


def test_a_plan_without_an_accelerator_is_not_called_partial(tmp_path, capsys):
    one, two = (chain_file(tmp_path / f"{name}.tflite", ["ABS", "SIN"]) for name in "ab")
    for command in (["plan", one], ["plan", one, two], ["convert", one, "-o", tmp_path / "c"]):
        assert run_main(*command, "--devices", "CPU") == 0
        text = capsys.readouterr().out
        assert "CPU only" in text and "partial" not in text
    plan = tacopt.plan(one, devices=["CPU"])
    assert "partial" not in repr(plan)
    assert json.loads(plan.to_json())["after"]["status"] == "partial"


@pytest.mark.parametrize(
    "kinds",
    [
        ["LOG_SOFTMAX", "SIN", "MATRIX_DIAG", *["ABS"] * 30],
        [*["ABS"] * 30, "MATRIX_DIAG", "SIN", "LOG_SOFTMAX"],
        # The nearer blocker is not the one between it and the GPU.
        ["UNIQUE", "LOG_SOFTMAX", "SIN", "SIN", "MATRIX_DIAG", *["ABS"] * 30],
    ],
)
def test_a_rewrite_that_gains_nothing_names_the_op_in_its_way(tmp_path, kinds):
    plan = tacopt.plan(chain_file(tmp_path / "m.tflite", kinds))
    curable = plan.blockers[-1]
    assert (curable.op, curable.rewritable) == ("LOG_SOFTMAX", True)
    assert [plan.blockers[at].op for at in curable.waits_for] == ["MATRIX_DIAG"]
    assert f"the MATRIX_DIAG at 't{kinds.index('MATRIX_DIAG')}' stands in the way" in curable.advice


def test_in_a_refused_model_the_op_that_refuses_it_is_in_the_way(tmp_path):
    plan = tacopt.plan(chain_file(tmp_path / "m.tflite", ["LOG_SOFTMAX", "ABS", "mine"]))
    assert "the CUSTOM mine at 't2' stands in the way" in plan.blockers[-1].advice


def test_the_counts_of_ops_on_the_cpu_add_up(tmp_path):
    kinds = ["SIN", "MATRIX_DIAG", "LOG_SOFTMAX", "SIN", "UNIQUE", *["ABS"] * 30]
    plan = tacopt.plan(chain_file(tmp_path / "m.tflite", kinds))
    assert plan.after.ops_by_device["CPU"] == 5
    assert summary.causes(plan) == "Of the ops on the CPU, 3 are blockers and 2 are cut off."
    effects = [summary.effect(each, plan) for each in plan.blockers]
    assert effects == ["cuts off 2 ops", "cuts off 1 of those 2 ops", ""]


def test_a_long_name_is_shortened_but_in_the_json(tmp_path, capsys):
    kinds, names = ["ABS", "ABS", "MATRIX_DIAG", "LOG_SOFTMAX"], ["a", "b", LONG, "c"]
    model = chain_file(tmp_path / "m.tflite", kinds, names)
    same, other = (chain_file(tmp_path / kind, [kind], [LONG]) for kind in ("ABS", "NEG"))
    for command in (["plan", model], ["verify", same, other], ["verify", same, model]):
        run_main(*command)
        text = "".join(capsys.readouterr())
        assert "/its_end" in text and max(map(len, text.splitlines())) < 300
    assert tacopt.plan(model).blockers[0].tensors == (LONG,)
    assert len(repr(tacopt.verify(same, other))) < 300


def test_a_long_name_is_shortened_in_an_error(tmp_path, monkeypatch, capsys):
    model = chain_file(tmp_path / "m.tflite", ["SIN"], [LONG])
    target = flawed_target("wrong", tmp_path, monkeypatch)
    flags = "--target", target, "--pin", ".=GPU"
    assert run_main("convert", model, "-o", tmp_path / "out.tflite", *flags) == 1
    out, error = capsys.readouterr()
    assert "/its_end" in error and LONG[:200] not in out + error


def test_a_notebook_shows_the_verdict(tmp_path):
    model = chain_file(tmp_path / "m.tflite", ["ABS"] * 40 + ["LOG_SOFTMAX"])
    conversion, split = tacopt.convert(model), tacopt.split(model, tmp_path / "parts")
    shown = {
        "the whole model runs on the GPU": (conversion, conversion.plan),
        "1 part on the GPU": (split, split.report),
        "every output is": (conversion, conversion.verification, split),
    }
    for words, results in shown.items():
        assert all(words in repr(each) and len(repr(each)) < 900 for each in results)


def test_a_slower_model_is_said_to_be_so(tmp_path):
    plan = tacopt.plan(chain_file(tmp_path / "m.tflite", ["ABS", "LOG_SOFTMAX"]))
    plan = replace(plan, hints=(), baseline_us=plan.after.estimated_us / 2)
    assert summary.headline(plan).endswith("but it is estimated to be slower")
    assert summary.speed(plan).word == "slower"
    assert "2.0x as long as the original" in summary.hints_of(plan)[-1]


def test_what_the_runtime_did_overrules_the_prediction(tmp_path, monkeypatch):
    model, target = chain_with_sine(2, 0, tmp_path), flawed_target("choosy", tmp_path, monkeypatch)
    plan = tacopt.convert(model, target=target).plan
    assert plan.after.status == "full"
    assert summary.answers(plan)["Whole?"].word == "partial"
    assert "whole model" not in summary.headline(plan)


def test_for_xnnpack_an_op_that_is_left_is_no_failure(tmp_path):
    plan = tacopt.plan(chain_file(tmp_path / "m.tflite", ["ABS", "MATRIX_DIAG"]), target="xnnpack")
    assert next(iter(summary.answers(plan))) == "Faster?" and "faster" in summary.headline(plan)
    assert summary.coverage(plan.after, plan)[:2] == ("partial", "plain")
    assert summary.to_do(plan.blockers[0], plan).startswith("nothing, unless it takes much")


def test_a_suggestion_does_what_it_says(tmp_path):
    model = text_file(tmp_path / "m.tflite", WIDE_INPUT)
    (suggestion,) = tacopt.plan(model).suggestions
    assert (suggestion.gain, list(suggestion.changes)) == ("whole", ["--allow ports"])
    assert tacopt.plan(model, **suggestion.options).after.status == "full"


def test_float32_is_suggested_where_it_is_right(tmp_path, monkeypatch):
    target = flawed_target("wrong at float16", tmp_path, monkeypatch)
    with pytest.raises(WithheldError) as caught:
        tacopt.convert(chain_with_sine(2, 0, tmp_path), target=target, pins=[".=GPU"])
    (suggestion,) = caught.value.plan.suggestions
    assert (suggestion.gain, suggestion.options) == ("right", {"precision": "float32"})


def test_sizes_that_only_the_user_knows_are_asked_for(tmp_path):
    text = mlir_of("shape f32[?,?] -> i32[2] ; fill $0 =f32[] -> f32[?,?] ; add %0 $1 -> f32[?,?]")
    suggestion, *_ = tacopt.plan(text_file(tmp_path / "m.tflite", text)).suggestions
    words = shlex.split(convert_command("m.tflite", with_suggestion({}, suggestion)))
    assert words[-2] == "--input-shape" and words[-1].endswith("=1,?")
    assert list(suggestion.changes) == ["--static-shapes", "--input-shape"]


def test_all_targets_give_the_flags_that_would_help(tmp_path, capsys):
    model = text_file(tmp_path / "m.tflite", WIDE_INPUT)
    assert run_main("plan", model, "--target", "all") == 0
    command = f"tacopt convert {model} -o {tmp_path}/m-litert.tflite --allow ports"
    assert f"  {command}\n    --allow ports changes the type" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["a b'c\"$(id)`id`\\", "-x", "é\x1b[2J\n1'!\\", "\udcff1"])
def test_a_shell_reads_the_names_in_a_command_as_they_are(name):
    command = convert_command("m.tflite", {"outputs": [name]}, "out.tflite")
    assert command.isprintable()
    script = f'tacopt() {{ printf %s "${{@: -1}}"; }}; {command}'
    given = subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout
    assert given.decode(errors="surrogateescape").removeprefix("--outputs=") == name
