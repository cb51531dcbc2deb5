import random

import pytest

from tacopt.backends.child import ChildError, Failure
from tacopt.calibration import sampling
from tacopt.calibration.fitting import Sample, fit
from tacopt.calibration.sampling import Sampler

PRICES = {"fixed": 0.3, "arithmetic": 2e-6, "bytes": 4e-5, "idle": 0}


def samples(count=60):
    rng = random.Random(0)
    for _ in range(count):
        counts = {"fixed": 1} | {name: 10 ** rng.uniform(2, 8) for name in list(PRICES)[1:]}
        yield Sample(counts, sum(PRICES[name] * counts[name] for name in PRICES))


def test_exact_timings_give_the_prices_back():
    found = fit(list(samples()))
    assert found.prices == pytest.approx(PRICES, rel=1e-4, abs=1e-12)
    assert found.error < 1e-6


def test_a_few_disturbed_timings_do_not_count():
    taken = [it._replace(time=it.time * (1 if at % 7 else 5)) for at, it in enumerate(samples())]
    assert fit(taken).prices == pytest.approx(PRICES, rel=1e-4, abs=1e-12)


def test_no_price_is_negative():
    found = fit([Sample({"fixed": 1, "bytes": size, "none": 0}, 20 - size) for size in range(9)])
    assert found.prices["bytes"] == found.prices["none"] == 0
    assert 12 <= found.prices["fixed"] <= 20
    assert found.error > 0.05


def test_what_is_already_priced_is_not_priced_again():
    taken = [
        Sample(it.counts | {"ports": 2}, it.time + 7).beyond({"ports": 3.5}) for it in samples()
    ]
    assert fit(taken).prices == pytest.approx(PRICES, rel=1e-4, abs=1e-12)


class Clock:
    """Each timing takes a second."""

    now = 0

    def monotonic(self):
        return self.now

    def tick(self):
        self.now += 1


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(sampling, "time", clock := Clock())
    return clock


def test_probes_take_turns_until_the_deadline_and_keep_their_best(clock):
    def probe(seed):
        return Sample({"seed": seed}, 9 if clock.now < 4 or clock.now > 8 else clock.now)

    sampler = Sampler({"a": probe, "b": probe}, clock.tick)
    sampler.explore(5)
    sampler.repeat(20)
    assert clock.now == 20
    times = {
        name: [(it.counts["seed"], it.time) for it in each]
        for name, each in sampler.samples.items()
    }
    assert times == {"a": [(0, 5), (1, 7), (2, 4)], "b": [(0, 6), (1, 8)]}


def test_a_probe_that_fails_is_given_up(clock):
    def probe(seed):
        if seed:
            raise ChildError(Failure.CRASHED, "it crashed")
        return Sample({}, 1)

    sampler = Sampler({"a": probe}, clock.tick)
    sampler.explore(100)
    sampler.repeat(100)
    assert (sampler.samples, sampler.failures, clock.now) == ({}, {"a": "it crashed"}, 2)


def test_a_probe_with_more_prices_gets_more_models(clock):
    probes = dict.fromkeys("abc", lambda seed: Sample({}, 1))
    sampler = Sampler(probes, clock.tick, {"a": 1, "b": 5, "c": 10})
    sampler.explore(36)
    assert {name: len(each) for name, each in sampler.samples.items()} == {"a": 6, "b": 10, "c": 20}
