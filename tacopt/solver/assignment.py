"""Solving a placement problem exactly: by elimination if the graph is narrow, else as a MILP."""

import math
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tacopt.solver import by_milp
from tacopt.solver.elimination import Table, elimination_order, minimize
from tacopt.solver.greedy import assign_greedily
from tacopt.solver.problem import HOST, UNKNOWN_GAP, Assignment, Problem, Transfer

#: About how many table entries elimination gets through in a second.
_ENTRIES_PER_SECOND = 3e7
#: About how many choices are made into tables and eliminated in a second, at best.
_CHOICES_PER_SECOND = 1e4
#: However little time is left, a problem this small is still solved exactly.
_LEAST_SECONDS = 0.1
_MOST_LABELS = 256


def assign(problem: Problem, *, coverage: bool, time_limit: float = math.inf) -> Assignment | None:
    """The least cost; with `coverage`, the least among those that leave the host least work.

    None if no assignment was found, which takes a choice that the host is not allowed.
    """
    if all(list(choice.costs) == [HOST] for choice in problem.choices):
        return Assignment([HOST] * len(problem.choices), True, 0)
    is_in_reach = len(problem.choices) <= _CHOICES_PER_SECOND * max(time_limit, _LEAST_SECONDS)
    # Only a solver is sure to meet the pins.
    if is_in_reach or any(HOST not in choice.costs for choice in problem.choices):
        found = _solve(problem, coverage, time_limit)
    else:
        found = Assignment([HOST] * len(problem.choices), False, UNKNOWN_GAP)
    if (found and found.optimal) or not (greedy := assign_greedily(problem)):
        return found
    if coverage:
        plans = filter(None, (found, greedy))
        return min(plans, key=lambda each: problem.work_on_host(each.devices))
    is_idle = found is not None and set(found.devices) == {HOST}
    if not found or (
        is_idle and problem.most_cost(greedy.devices) < problem.most_cost(found.devices)
    ):
        return greedy._replace(gap=UNKNOWN_GAP)
    return found


def _solve(problem: Problem, coverage: bool, time_limit: float) -> Assignment | None:
    labels = math.prod(2 * (each.max_partitions or 1) + 1 for each in problem.accelerators)
    if labels <= _MOST_LABELS:
        model = _Tables(problem, coverage)
        budget = _ENTRIES_PER_SECOND * min(max(time_limit, _LEAST_SECONDS), 60)
        if (order := elimination_order(model.sizes, model.tables, budget)) is not None:
            best = minimize(model.sizes, model.tables, order)
            return None if best is None else Assignment(model.devices(best), True, 0)
    return by_milp.solve(problem, coverage=coverage, time_limit=time_limit)


class _Labels(NamedTuple):
    """What a node may be: for each label, a device, and a stage for each accelerator."""

    devices: NDArray[Any]
    stages: NDArray[Any]


def _forbidden_unless(allowed: NDArray[Any]) -> NDArray[Any]:
    return np.where(allowed, 0, math.inf)


class _Tables:
    """The problem as tables. With `coverage`, work is their real part and cost the imaginary."""

    def __init__(self, problem: Problem, coverage: bool) -> None:
        self._problem = problem
        self._cost_unit = 1j if coverage else 1
        self.sizes: list[int] = []
        self.tables: list[Table] = []
        self._labels = cache(self._labels_for)
        #: The devices that each node may have, and its variable. None is the end of the graph.
        self._allowed: dict[int | None, tuple[int, ...]] = {}
        self._variables: dict[int | None, int] = {}
        self._add_nodes(coverage)
        self._add_edges()
        for transfer in problem.transfers:
            self._add_transfer(transfer)

    def devices(self, labels: list[int]) -> list[int]:
        firsts = (choice.nodes[0] for choice in self._problem.choices)
        return [int(self._devices_of(node)[labels[self._variables[node]]]) for node in firsts]

    def _labels_for(self, allowed: tuple[int, ...]) -> _Labels:
        labels = []
        for device in allowed:
            stages = (
                range(device == number, 2 * most + 1, 2) if most else [0]
                for number, (most, _) in enumerate(self._problem.accelerators, 1)
            )
            labels += [(device, *each) for each in product(*stages)]
        return _Labels(np.array(labels)[:, 0], np.array(labels)[:, 1:])

    def _devices_of(self, node: int | None) -> NDArray[Any]:
        return self._labels(self._allowed[node]).devices

    def _variable(self, size: int) -> int:
        self.sizes.append(size)
        return len(self.sizes) - 1

    def _add_node(self, node: int | None, allowed: tuple[int, ...]) -> None:
        self._allowed[node] = allowed
        self._variables[node] = self._variable(len(self._devices_of(node)))

    def _add_nodes(self, coverage: bool) -> None:
        for nodes, costs, work in self._problem.choices:
            for node in nodes:
                self._add_node(node, tuple(sorted(costs)))
            each = [
                costs[device] * self._cost_unit + (work if coverage and device == HOST else 0)
                for device in self._devices_of(nodes[0]).tolist()
            ]
            self.tables.append(Table([self._variables[nodes[0]]], np.array(each)))
        self._add_node(None, (HOST,))
        launches = [each.launch for each in self._problem.accelerators]
        partitions = self._labels((HOST,)).stages // 2
        self.tables.append(Table([self._variables[None]], partitions @ launches * self._cost_unit))

    def _add_edges(self) -> None:
        @cache
        def costs(first: tuple[int, ...], second: tuple[int, ...], tied: bool) -> NDArray[Any]:
            before, after = self._labels(first), self._labels(second)
            in_order = (before.stages[:, None] <= after.stages).all(axis=2)
            return _forbidden_unless(
                in_order & ((before.devices[:, None] == after.devices) | (not tied))
            )

        choices = self._problem.choices
        group: dict[int | None, int] = {n: i for i, each in enumerate(choices) for n in each.nodes}
        ends = [(node, None) for node in self._problem.last_nodes()]
        for a, b in (*self._problem.edges, *ends):
            table = costs(self._allowed[a], self._allowed[b], group[a] == group.get(b))
            self.tables.append(Table([self._variables[a], self._variables[b]], table))

    def _add_transfer(self, transfer: Transfer) -> None:
        count = len(self._problem.accelerators) + 1
        prices = np.array([self._problem.arrival_cost(transfer, d) for d in range(count)])
        # moved[a][b] is the price of a value that is made on device a and needed on device b.
        moved = (prices * (1 - np.eye(count)))[
            self._devices_of(transfer.producer)
        ] * self._cost_unit
        source = [self._variables[transfer.producer]]
        if transfer.producer is None:  # It comes from before the graph, not from its end.
            source, moved = [], moved[0]
        if len(transfer.consumers) == 1:
            (consumer,) = transfer.consumers
            if consumer is not None or source:
                costs = moved[..., self._devices_of(consumer)]
                self.tables.append(Table([*source, self._variables[consumer]], costs))
            return
        # So that a value is paid for once, a variable says on which devices it is to be had.
        sets = np.arange(1, 2**count)[:, None] >> np.arange(count) & 1
        held = self._variable(len(sets))
        self.tables.append(Table([*source, held], moved @ sets.T))
        for consumer in transfer.consumers:
            if consumer is None:
                self.tables.append(Table([held], _forbidden_unless(sets[:, HOST])))
            else:
                costs = _forbidden_unless(sets[:, self._devices_of(consumer)])
                self.tables.append(Table([held, self._variables[consumer]], costs))
