"""Solving a placement problem as a mixed-integer program, which takes graphs of any shape."""

import math
import time
from itertools import pairwise

from tacopt.solver.milp import Program, Solution
from tacopt.solver.problem import HOST, UNKNOWN_GAP, Assignment, Choice, Problem

#: A sum of variables with coefficients. The key None stands for the constant 1.
Sum = dict[int | None, float]


def solve(problem: Problem, *, coverage: bool, time_limit: float = math.inf) -> Assignment | None:
    """None if no assignment was found, which takes a choice that the host is not allowed."""
    deadline = time.monotonic() + time_limit
    model = _Model(problem)
    first = model.minimize(model.work, deadline) if coverage else None
    if first and first.optimal:
        model.hold(model.work, first.objective)
    if coverage and not (first and first.optimal):
        return model.assignment(first)
    model.add_costs()
    second = model.minimize(model.cost, deadline)
    if first and not (second and second.optimal):  # The least work is proven; only the tie is open.
        return model.assignment((second or first)._replace(bound=math.inf, optimal=False))
    return model.assignment(second)


def _plus(first: Sum, second: Sum, times: float = 1) -> Sum:
    total = dict(first)
    for variable, coefficient in second.items():
        total[variable] = total.get(variable, 0) + times * coefficient
    return {variable: coefficient for variable, coefficient in total.items() if coefficient}


class _Model:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._program = problem, Program()
        self._taken = [self._one_of(choice) for choice in problem.choices]
        self._on: dict[int | None, dict[int, Sum]] = {None: {HOST: {None: 1}}}
        self.work: Sum = {}
        self.cost: Sum = {}
        for choice, taken in zip(problem.choices, self._taken):
            self._on |= dict.fromkeys(choice.nodes, taken)
            self._charge(self.work, taken.get(HOST, {}), choice.work)
        for device, (most, launch) in enumerate(problem.accelerators, 1):
            if most:
                self._charge(self.cost, self._limit(device, most), launch)

    def _one_of(self, choice: Choice) -> dict[int, Sum]:
        last, *others = choice.costs
        taken: dict[int, Sum] = {d: {self._program.variable(integral=True): 1} for d in others}
        rest: Sum = {variable: -1 for each in taken.values() for variable in each}
        taken[last] = {None: 1, **rest}
        if len(others) > 1:
            self._require(taken[last], low=0)
        return taken

    def _require(self, total: Sum, low: float = -math.inf, high: float = math.inf) -> None:
        constant = total.get(None, 0)
        terms = [(variable, times) for variable, times in total.items() if variable is not None]
        self._program.constrain(terms, low - constant, high - constant)

    def _charge(self, objective: Sum, amount: Sum, price: float) -> None:
        for variable, coefficient in amount.items():
            objective[variable] = objective.get(variable, 0) + price * coefficient

    def _limit(self, device: int, most: int) -> Sum:
        """Allow at most so many partitions, and return their number."""
        # reached[node][k] is 1 if the node is in stage k + 1 or a later one.
        reached: dict[int | None, list[int]] = {}
        for node, devices in self._on.items():
            reached[node] = stages = self._stages(most, device in devices)
            if device in devices:
                in_odd_stage: Sum = {stage: (-1) ** k for k, stage in enumerate(stages)}
                self._require(_plus(in_odd_stage, devices[device], -1), 0, 0)
        ends = [(node, None) for node in self._problem.last_nodes()]
        for before, after in (*self._problem.edges, *ends):
            for earlier, later in dict.fromkeys(zip(reached[before], reached[after])):
                self._program.constrain([(later, 1), (earlier, -1)], low=0)
        return dict.fromkeys(reached[None], 1)

    def _stages(self, partitions: int, may_be_in_one: bool) -> list[int]:
        count = partitions * (2 if may_be_in_one else 1)
        stages = [self._program.variable(integral=True) for _ in range(count)]
        for earlier, later in pairwise(stages):
            self._program.constrain([(earlier, 1), (later, -1)], low=0)
        return stages if may_be_in_one else [stage for stage in stages for _ in range(2)]

    def add_costs(self) -> None:
        for choice, taken in zip(self._problem.choices, self._taken):
            for device, cost in choice.costs.items():
                self._charge(self.cost, taken[device], cost)
        for transfer in self._problem.transfers:
            for device in range(len(self._problem.accelerators) + 1):
                made = self._on[transfer.producer].get(device, {})
                wanted = (self._on[consumer].get(device) for consumer in transfer.consumers)
                moves = [_plus(each, made, -1) for each in wanted if each and made != {None: 1}]
                self._charge(
                    self.cost, self._any(moves), self._problem.arrival_cost(transfer, device)
                )

    def _any(self, amounts: list[Sum]) -> Sum:
        """A variable that is at least each of `amounts`. Given a price, it is the largest."""
        amounts = [amount for amount in amounts if amount]
        if not amounts:
            return {}
        largest: Sum = {self._program.variable(): 1}
        for amount in amounts:
            self._require(_plus(largest, amount, -1), low=0)
        return largest

    def hold(self, objective: Sum, best: float) -> None:
        self._require(objective, high=best + 0.5)  # Work is counted in whole numbers.

    def minimize(self, objective: Sum, deadline: float) -> Solution | None:
        costs = {variable: cost for variable, cost in objective.items() if variable is not None}
        found = self._program.minimize(costs, max(deadline - time.monotonic(), 0))
        if found is None:
            return None
        constant = objective.get(None, 0)
        return found._replace(objective=found.objective + constant, bound=found.bound + constant)

    def assignment(self, solution: Solution | None) -> Assignment | None:
        if solution is None:
            on_host = all(HOST in choice.costs for choice in self._problem.choices)
            return Assignment([HOST] * len(self._taken), False, UNKNOWN_GAP) if on_host else None

        def value(total: Sum) -> float:
            return sum(c * (1 if v is None else solution.values[v]) for v, c in total.items())

        devices = [next(d for d, on in taken.items() if value(on) > 0.5) for taken in self._taken]
        excess = max(solution.objective - max(solution.bound, 0), 0)
        return Assignment(devices, solution.optimal, excess and excess / solution.objective)
