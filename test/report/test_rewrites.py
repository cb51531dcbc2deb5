"""What each rewrite did, as ops before and after."""

from collections import Counter

import pytest
from support.needs import CORPUS, needs_corpus
from support.plans import chain_file, text_file
from support.probes import mlir_of

import tacopt


def test_the_places_of_one_rewrite_are_counted_together(tmp_path):
    plan = tacopt.plan(chain_file(tmp_path / "m.tflite", ["LOG_SOFTMAX", "SIN", "LOG_SOFTMAX"]))
    rewrite = plan.rewrites[0]
    assert (rewrite.name, rewrite.before) == ("log_softmax_as_formula", (("LOG_SOFTMAX", 2),))
    assert Counter(op.op for op in plan.ops if op.rewrite_index == 0) == dict(rewrite.after)
    assert dict(rewrite.after)["EXP"] == 2
    assert rewrite.example.tensor == "t0"
    assert rewrite.example.before == ("LOG_SOFTMAX 1x4x4x4xf32 to 1x4x4x4xf32",)
    assert [op.rewrite_index for op in plan.ops if op.op == "SIN"] == [None]


def test_an_op_that_nothing_replaces_is_told_of(tmp_path):
    probe = "abs f32[2,3] -> f32[2,3] ; squeeze $0 -> f32[2,3] ; sin $1 -> f32[2,3]"
    rewrite = tacopt.plan(text_file(tmp_path / "m.tflite", mlir_of(probe))).rewrites[0]
    assert (rewrite.name, rewrite.before, rewrite.after) == ("drop_idle_op", (("SQUEEZE", 1),), ())


@needs_corpus
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("yamnet_int8", {}),
        ("micro_mnist_lstm_f32", {"allow": ["state"]}),
        ("dtln_1_f32", {"target": "tflite-gpu"}),
    ],
)
def test_the_rewrites_account_for_every_op_that_came_or_went(name, options):
    model = CORPUS / "models" / f"{name}.tflite"
    plan = tacopt.plan(model, **options)
    ops = Counter(op.op for op in tacopt.plan(model, devices=["CPU"]).ops)
    for rewrite in plan.rewrites:
        ops.subtract(dict(rewrite.before))
        ops.update(dict(rewrite.after))
    assert plan.rewrites and ops == Counter(op.op for op in plan.ops)
