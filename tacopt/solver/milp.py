"""Mixed-integer linear programs, solved by HiGHS. This is the only module that loads it."""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from tacopt.solver.elsewhere import call_elsewhere

#: A program of at most so many terms is first given so many seconds in this process.
_MOST_TERMS_HERE, _MOMENT = 10_000, 0.3
#: Another process solves for this share of the time left. In the rest, and these seconds more, it
#: must start, notice its limit, and hand over what it has found.
_SHARE, _OVERTIME = 0.85, 1.0

#: Variables, each with its coefficient.
Terms = Iterable[tuple[int, float]]


class Solution(NamedTuple):
    values: Sequence[float]
    objective: float
    #: No solution has a lower objective than this.
    bound: float
    optimal: bool


class Program:
    """Variables between 0 and 1, and linear constraints on them."""

    def __init__(self) -> None:
        self._integral: list[bool] = []
        self._bounds: list[tuple[float, float]] = []
        self._starts = [0]
        self._columns: list[int] = []
        self._coefficients: list[float] = []

    def variable(self, *, integral: bool = False) -> int:
        self._integral.append(integral)
        return len(self._integral) - 1

    def constrain(self, terms: Terms, low: float = -math.inf, high: float = math.inf) -> None:
        """low <= sum of terms <= high. No variable may be in `terms` twice."""
        for column, coefficient in terms:
            self._columns.append(column)
            self._coefficients.append(coefficient)
        self._starts.append(len(self._columns))
        self._bounds.append((low, high))

    def minimize(self, costs: Mapping[int, float], time_limit: float = math.inf) -> Solution | None:
        """The best solution found in time, or None if none was.

        HiGHS heeds neither Ctrl-C nor its own time limit for seconds on end. So whatever it does
        not finish in a moment is begun again in a process that can be killed.
        """
        if not self._integral:
            return Solution([], 0, 0, True)
        if time_limit <= 0:
            return None
        deadline, first = time.monotonic() + time_limit, None
        if len(self._columns) <= _MOST_TERMS_HERE:
            first, is_final = self._solve(costs, min(time_limit, _MOMENT))
            if is_final or time_limit <= 2 * _MOMENT:
                return first
        left = max(deadline - time.monotonic(), 0)
        found = call_elsewhere(partial(self._solve, dict(costs), _SHARE * left), left + _OVERTIME)
        solutions = filter(None, (found[0] if found else None, first))
        return min(solutions, key=lambda it: (not it.optimal, it.objective), default=None)

    def _solve(self, costs: Mapping[int, float], time_limit: float) -> tuple[Solution | None, bool]:
        """The best solution found, and whether more time could not change that."""
        import highspy

        count = len(self._integral)
        api: Any = highspy
        model = api.HighsLp()
        model.num_col_, model.num_row_ = count, len(self._bounds)
        model.col_cost_ = [costs.get(column, 0.0) for column in range(count)]
        model.col_lower_, model.col_upper_ = [0.0] * count, [1.0] * count
        model.row_lower_ = [low for low, _ in self._bounds]
        model.row_upper_ = [high for _, high in self._bounds]
        matrix = model.a_matrix_
        matrix.format_ = api.MatrixFormat.kRowwise
        matrix.start_, matrix.index_, matrix.value_ = (
            self._starts,
            self._columns,
            self._coefficients,
        )
        kinds = api.HighsVarType.kContinuous, api.HighsVarType.kInteger
        model.integrality_ = [kinds[integral] for integral in self._integral]

        solver = api.Highs()
        solver.silent()
        # Not `threads`: HiGHS refuses to run if that differs from its first use in this process.
        options = {"parallel": "off", "mip_rel_gap": 0.0, "time_limit": time_limit}
        for name, value in options.items():
            solver.setOptionValue(name, value)
        solver.passModel(model)
        solver.run()
        info, status = solver.getInfo(), solver.getModelStatus()
        is_final = status != api.HighsModelStatus.kTimeLimit
        if info.primal_solution_status != int(api.SolutionStatus.kSolutionStatusFeasible):
            return None, is_final
        optimal = status == api.HighsModelStatus.kOptimal
        objective = info.objective_function_value
        bound = objective if optimal else info.mip_dual_bound
        return Solution(list(solver.getSolution().col_value), objective, bound, optimal), is_final
