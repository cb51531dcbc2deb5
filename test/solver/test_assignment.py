"""Both solvers against brute force."""

import itertools
import math
import random

import pytest

from tacopt.solver import by_milp
from tacopt.solver.assignment import assign
from tacopt.solver.greedy import assign_greedily
from tacopt.solver.problem import HOST, Accelerator, Choice, Problem, Transfer


def random_problem(seed, size=None, density=0.35):
    rng = random.Random(seed)
    accelerators = [
        Accelerator(rng.choice([1, 1, 2, None]), rng.choice([0, 3, 20]))
        for _ in range(rng.randint(1, 2))
    ]
    size = size or rng.randint(2, 7)
    edges = [pair for pair in itertools.combinations(range(size), 2) if rng.random() < density]
    groups = [[node] for node in range(size)]
    if edges and rng.random() < 0.4:
        a, b = rng.choice(edges)
        groups[a] += groups.pop(b)
    choices = []
    for nodes in groups:
        devices = [d for d in range(1, len(accelerators) + 1) if rng.random() < 0.65]
        is_pinned = devices and rng.random() < 0.08
        costs = {device: rng.randint(0, 30) for device in ([] if is_pinned else [HOST]) + devices}
        choices.append(Choice(nodes, costs, rng.randint(1, 4)))
    transfers = [Transfer(None, rng.sample(range(size), rng.randint(1, 2)), rng.randint(0, 9))]
    for node in range(size):
        consumers = [b for a, b in edges if a == node] + [None] * (rng.random() < 0.3)
        if consumers:
            transfers.append(Transfer(node, consumers, rng.randint(0, 9)))
    return Problem(choices, edges, transfers, accelerators)


def partitions_needed(problem, device_of, device):
    """The most times that any path enters the device."""
    entries = {}
    for node in sorted(device_of):
        here = device_of[node] == device
        through = [
            entries[a] + (here and device_of[a] != device) for a, b in problem.edges if b == node
        ]
        entries[node] = max([int(here), *through])
    return max(entries.values())


def score(problem, devices, coverage):
    device_of = {node: d for choice, d in zip(problem.choices, devices) for node in choice.nodes}
    cost = sum(choice.costs[d] for choice, d in zip(problem.choices, devices))
    for device, (most, launch) in enumerate(problem.accelerators, 1):
        needed = partitions_needed(problem, device_of, device)
        if most and needed > most:
            return math.inf, math.inf
        cost += needed * launch if most else 0
    for transfer in problem.transfers:
        wanted = {device_of.get(node, HOST) for node in transfer.consumers}
        for device in wanted - {device_of.get(transfer.producer, HOST)}:
            cost += problem.arrival_cost(transfer, device)
    work = sum(choice.work for choice, d in zip(problem.choices, devices) if d == HOST)
    return (work if coverage else 0), cost


@pytest.mark.parametrize("coverage", [True, False])
@pytest.mark.parametrize(("solve", "seeds"), [(assign, 300), (by_milp.solve, 80)])
def test_the_solution_equals_brute_force(solve, seeds, coverage):
    for seed in range(seeds):
        problem = random_problem(seed)
        everything = itertools.product(*(choice.costs for choice in problem.choices))
        best = min(score(problem, devices, coverage) for devices in everything)
        found = solve(problem, coverage=coverage)
        if best[1] == math.inf:
            assert found is None, seed
        else:
            assert found.optimal and found.gap == 0, seed
            assert score(problem, found.devices, coverage) == best, seed


def wide_problem():
    problem = random_problem(1, size=60, density=0.3)
    return problem._replace(
        choices=[c._replace(costs={HOST: 9, **c.costs}) for c in problem.choices]
    )


def test_a_graph_too_wide_to_eliminate_goes_to_the_milp(monkeypatch):
    calls, solve = [], by_milp.solve
    monkeypatch.setattr(by_milp, "solve", lambda *a, **k: calls.append(a) or solve(*a, **k))
    assert assign(wide_problem(), coverage=True).optimal
    assert len(calls) == 1


@pytest.mark.parametrize("coverage", [True, False])
def test_without_time_the_plan_is_valid_and_its_gap_is_true(coverage):
    problem = wide_problem()
    hurried = assign(problem, coverage=coverage, time_limit=0)
    best = assign(problem, coverage=coverage)
    value, least = (
        score(problem, each.devices, coverage)[not coverage] for each in (hurried, best)
    )
    assert not hurried.optimal
    assert value * (1 - hurried.gap) <= least <= value < math.inf


def test_a_greedy_plan_is_valid_and_its_gap_is_true():
    for seed in range(150):
        problem = random_problem(seed)
        if found := assign_greedily(problem):
            work, cost = score(problem, found.devices, True)
            least, _ = score(problem, assign(problem, coverage=True).devices, True)
            assert work * (1 - found.gap) <= least + 1e-9 and cost <= problem.most_cost(
                found.devices
            )


@pytest.mark.parametrize("coverage", [True, False])
def test_without_time_a_long_chain_still_gets_its_best_stretch(coverage):
    choices = [Choice([n], {HOST: 9} if n == 500 else {HOST: 9, 1: 1}, 1) for n in range(2000)]
    problem = Problem(choices, list(itertools.pairwise(range(2000))), [], [Accelerator(1, 50)])
    assert assign(problem, coverage=coverage, time_limit=0).devices == [HOST] * 501 + [1] * 1499
