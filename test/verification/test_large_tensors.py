"""A large tensor is verified a slab at a time, and a vast one is refused."""

import tracemalloc

import numpy as np
import pytest

import tacopt
from tacopt.backends import slabs
from tacopt.models.interface import Port
from tacopt.verification.compare import Tolerance, check_output, varies
from tacopt.verification.small_parts import small_part_fault

PORT, TOLERANCE = Port("y", "y", 0, "float32", (), None, None), Tolerance(1e-4, 1)


@pytest.fixture
def small_slabs(monkeypatch):
    monkeypatch.setattr(slabs, "_LARGE", 20)
    monkeypatch.setattr(slabs, "_SLAB", 16)


def test_this_process_never_holds_a_large_tensor(unary, monkeypatch):
    monkeypatch.setattr("tacopt.verification.other_sizes._MOST_TRIED", 0)
    small, model = unary("abs"), unary("abs", shape="4200000")
    assert tacopt.verify(small, small).same  # So that imports are not counted.
    tracemalloc.start()
    try:
        assert tacopt.verify(model, model).same
        assert tracemalloc.get_traced_memory()[1] < 4 * 4_200_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("shape", [(50,), (3, 7, 5), (2, 1, 40), (30, 1)])
@pytest.mark.parametrize("mappings", [0, 100])
def test_slabs_join_to_the_whole(small_slabs, shape, mappings, monkeypatch):
    monkeypatch.setattr(slabs, "_MOST_MAPPINGS", mappings)
    whole = np.arange(np.prod(shape)).reshape(shape)
    joined = slabs.joined_slabs(shape, (slab for (slab,) in slabs.slabs(whole)))
    assert all(slab.size <= 16 for (slab,) in slabs.slabs(joined))
    assert np.array_equal(joined, whole)


@pytest.mark.parametrize(("value", "reason"), [(3, "is off by 2,"), (np.nan, "NaN or infinite")])
def test_a_difference_in_the_last_slab_is_found(small_slabs, value, reason):
    old, new = np.ones((2, 5, 4, 3), np.float32)
    new[-1, -1, -1] = value
    assert reason in check_output("", PORT, [(old, new)], TOLERANCE).reason
    assert varies(PORT, [old, new], TOLERANCE) == (value == 3)


def test_a_small_part_is_placed_within_the_whole(small_slabs):
    old = np.tile(np.float32([1000, 0.01]), (32, 1))
    (new := old.copy())[29, 1] = 0.02
    assert "at [29, 1]" in small_part_fault("", PORT, [(old, new)], TOLERANCE).reason


def test_a_vast_tensor_is_refused_by_name(unary):
    model = unary("abs", shape="300x1024x1024")
    found = tacopt.verify(model, model)
    assert not found.same
    assert found.reason.startswith(
        "input 'x', of shape [300, 1024, 1024], takes 1,258,291,200 bytes"
    )
