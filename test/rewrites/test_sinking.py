"""Sinking transposes in random graphs, against LiteRT's results for the original."""

import math
import random
from itertools import product

import numpy as np
import pytest
from support.random_graphs import RandomGraph, rewritten_alike

from tacopt.rewrites.layouts.sinking import sink_transposes
from tacopt.solver import shared_needs


def transposed_bytes(module):
    moved = (op.result.type for op in module.walk() if op.name == "tfl.transpose")
    return sum(abs(math.prod(type.shape)) * type.bits // 8 for type in moved)


def check(probe, folder, batch=3):
    """Returns the bytes that are transposed before and after."""
    before, after = map(transposed_bytes, rewritten_alike(probe, sink_transposes, folder, batch))
    assert after <= before, probe
    return before, after


def test_random_graphs(tmp_path):
    sizes = [check(" ; ".join(RandomGraph(seed).lines), tmp_path) for seed in range(80)]
    before, after = np.sum(sizes, axis=0)
    assert after < 0.7 * before


@pytest.mark.parametrize(
    "probe",
    [
        "transpose f32[?,4,3] {[0,2,1]} -> f32[?,3,4] ; reshape $0 {[-1,3,2,2]} -> f32[?,3,2,2] ;"
        "mul $1 =f32[3,1,1] -> f32[?,3,2,2] ; transpose $2 {[0,2,3,1]} -> f32[?,2,2,3]",
        "transpose f32[2,3,4] {[1,0,2]} -> f32[3,2,4] ;"
        "fully_connected $0 =f32[5,4] =f32[5] -> f32[3,2,5] keep_num_dims=true ;"
        "transpose $1 {[1,0,2]} -> f32[2,3,5]",
        "transpose f32[2,3] {[1,0]} -> f32[3,2] ; cumsum $0 {1} -> f32[3,2] ;"
        "less $1 $0 -> bool[3,2] ; select $2 $0 $1 -> f32[3,2] ; transpose $3 {[1,0]} -> f32[2,3]",
        "transpose f32[2,1,3] {[2,1,0]} -> f32[3,1,2] ;"
        "broadcast_to $0 {[2,3,4,2]} -> f32[2,3,4,2] ;"
        "transpose $1 {[0,3,2,1]} -> f32[2,2,4,3]",
    ],
)
def test_cancels(probe, tmp_path):
    assert check(probe, tmp_path)[1] == 0


def test_reversed_axes_stay_side_by_side(tmp_path):
    check(
        "transpose f32[2,3,4] {[1,0,2]} -> f32[3,2,4] ; reverse_v2 $0 {[1,2]} -> f32[3,2,4] ;"
        "transpose $1 {[1,0,2]} -> f32[2,3,4]",
        tmp_path,
    )


def test_outputs_that_equal_the_input_keep_their_tensors(tmp_path):
    there = "transpose f32[2,3] {[1,0]} -> f32[3,2]"
    back = "transpose $0 {[1,0]} -> f32[2,3]"
    assert check(f"{there} ; {back} ; {back}", tmp_path)[1] == 0


@pytest.mark.parametrize("entries", [0, 2**14])
def test_choices_are_the_cheapest(entries, monkeypatch):
    """With no entries to spend, it is the solver for wide problems that chooses."""
    monkeypatch.setattr(shared_needs, "_ENTRIES_EACH", entries)
    rng = random.Random(0)
    for _ in range(10):
        prices = {need: rng.randint(1, 9) for need in range(6)}
        nodes = [[rng.sample(range(8), 2) for _ in range(3)] for _ in range(5)]

        def cost(choice, nodes=nodes, prices=prices):
            needs = {need for node, option in zip(nodes, choice) for need in node[option]}
            return sum(prices.get(need, 0) for need in needs)

        least = min(map(cost, product(range(3), repeat=5)))
        assert cost(shared_needs.cheapest_options(nodes, prices)) == least
