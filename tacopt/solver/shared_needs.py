"""Choosing one option per node, where options need things that are paid for only once."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from tacopt.solver.elimination import Table, elimination_order, minimize

_Need = TypeVar("_Need", bound=Hashable)

#: The table entries that elimination may build for each variable, which keeps its time linear.
_ENTRIES_EACH = 2**14


def cheapest_options(
    nodes: Sequence[Sequence[Collection[_Need]]], prices: Mapping[_Need, int]
) -> list[int]:
    """The option for each node. Of equally cheap choices, it has the most nodes at option 0.

    A need without a price is free.
    """
    # Each need is one more variable, which is 1 if it is paid for. Going without costs more.
    variables = {need: number for number, need in enumerate(prices, len(nodes))}
    costs = [[0] * len(options) for options in nodes] + [[0, each] for each in prices.values()]
    edges = {
        (node, variables[need]): [[2 * prices[need] * (need in each), 0] for each in options]
        for node, options in enumerate(nodes)
        for option in options
        for need in option
        if need in prices
    }
    sizes = list(map(len, costs))
    tables = [Table(pair, np.array(matrix)) for pair, matrix in edges.items()]
    for variable, each in enumerate(costs):
        changes = (np.arange(len(each)) > 0) * (variable < len(nodes))
        tables.append(Table([variable], each + 1j * changes))
    order = elimination_order(sizes, tables, _ENTRIES_EACH * len(sizes))
    if order is not None and (best := minimize(sizes, tables, order)) is not None:
        return best[: len(nodes)]
    from tacopt.solver.pairwise import PairwiseProblem

    wide = PairwiseProblem(costs)
    for (node, variable), matrix in edges.items():
        wide.add_edge(node, variable, matrix)
    return wide.solve()[: len(nodes)]
