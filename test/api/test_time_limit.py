"""One time limit covers the whole pipeline, however often it places the ops."""

import time

import pytest
from support.models import save_probe
from support.plans import chain_file
from support.probes import mlir_of

import tacopt
from tacopt.cutoff import Cutoff
from tacopt.dialects.verifier import verify
from tacopt.planner import placement
from tacopt.planner.goal import PLANNING_SECONDS
from tacopt.rewrites.driver import apply_lowering
from tacopt.rewrites.simplify import simplify
from tacopt.text import parse


def test_each_placement_gets_only_the_time_that_is_left(tmp_path, monkeypatch):
    given, solve = [], placement.assign

    def taking_four_seconds(problem, *, time_limit, **options):
        given.append(time_limit)
        return solve(problem, **options)

    monkeypatch.setattr(placement, "assign", taking_four_seconds)
    monkeypatch.setattr(time, "monotonic", lambda: 4.0 * len(given))
    model = chain_file(tmp_path / "m.tflite", ["LOG_SOFTMAX", "ABS", "MATRIX_DIAG"])
    tacopt.plan(model, time_limit=6, objective="latency")
    assert given[:2] == [6, 2] and not any(given[2:])


@pytest.fixture
def steps(monkeypatch):
    """The rewrites that are tried. By the clock, each takes a second, and nothing else any time."""
    tried = []

    def counted(lowering, op):
        tried.append(lowering.name)
        return apply_lowering(lowering, op)

    monkeypatch.setattr("tacopt.planner.recipes.apply_lowering", counted)
    monkeypatch.setattr("tacopt.rewrites.simplify.apply_lowering", counted)
    monkeypatch.setattr(time, "monotonic", lambda: float(len(tried)))
    monkeypatch.setattr("tacopt.cutoff._FEWEST_STEPS", 2)
    return tried


@pytest.mark.parametrize("limit", [0, 20])
def test_a_search_that_is_cut_short_writes_what_it_has(steps, limit, tmp_path):
    model = chain_file(tmp_path / "m.tflite", ["ABS", "LOG_SOFTMAX"] * 60)
    result = tacopt.convert(model, time_limit=limit, verify=not limit)
    plan = result.plan
    assert len(steps) <= limit + 20  # Of 120. The report tries a few ops of each kind.
    assert 0 < plan.after.cpu_ops <= plan.before.cpu_ops - max(limit / 2, 4)
    assert plan.warning_codes == ("time-ran-out",) and not plan.optimal
    assert limit or (result.verification.same and plan.cpu_speed is None)


def test_splitting_is_cut_short_too(steps, tmp_path):
    model = chain_file(tmp_path / "m.tflite", ["ABS", "LOG_SOFTMAX"] * 30)
    tacopt.split(model, tmp_path / "parts", time_limit=10, verify=False)
    assert 2 <= len(steps) <= 10


def test_without_a_limit_the_first_plan_is_finished(steps, tmp_path):
    model = chain_file(tmp_path / "m.tflite", ["ABS", "LOG_SOFTMAX"] * 40)
    assert tacopt.plan(model).after.status == "full" and len(steps) > PLANNING_SECONDS


def test_simplifying_stops_with_a_valid_module(steps):
    probe = " ; ".join(["abs =f32[4] -> f32[4]", *(f"neg ${n} -> f32[4]" for n in range(40))])
    module = parse(mlir_of(f"{probe} ; add f32[4] $40 -> f32[4]"))
    assert simplify(module, cutoff=Cutoff(20))
    verify(module)
    assert len(steps) <= 20 and any(op.name == "tfl.neg" for op in module.walk())


def test_no_hint_is_sought_once_the_time_is_up(tmp_path):
    model = save_probe("cast i64[4] -> f32[4] ; abs $0 -> f32[4]", tmp_path)
    hinted = [any("--allow" in h for h in tacopt.plan(model, time_limit=t).hints) for t in (1e6, 0)]
    assert hinted == [True, False]
