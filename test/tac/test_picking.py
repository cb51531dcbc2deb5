"""Picking, against trying every choice."""

import random
from itertools import combinations, product

import pytest
from support.needs import samples
from support.passes import run_pipeline, verified

from tacopt.dialects import func
from tacopt.solver.pairwise import PairwiseProblem

FORBIDDEN = 2**100


def random_problem(seed, density, prices):
    dice = random.Random(seed)
    nodes = [dice.choices(prices, k=dice.choice([1, 2, 2, 3, 3])) for _ in range(7)]
    edges = {
        (a, b): [dice.choices(prices, k=len(nodes[b])) for _ in nodes[a]]
        for a, b in combinations(range(len(nodes)), 2)
        if dice.random() < density
    }
    return nodes, edges


@pytest.mark.parametrize("density", [0.3, 0.9], ids=["folded", "solved"])
@pytest.mark.parametrize(
    "prices",
    [
        range(100),
        [0, 1],
        [0, 0.25, 3, 10**6],
        [0, 1, 10**9],
        [0, 2**80, 2**81],
        [1, 2, 3, 4, 5, 6, 7, FORBIDDEN],
    ],
    ids=["plain", "ties", "mixed", "far-apart", "huge", "forbidden"],
)
def test_the_choice_costs_least_and_then_changes_least(density, prices):
    for seed in range(samples(30)):
        nodes, edges = random_problem(seed, density, prices)

        def rank(choice, nodes=nodes, edges=edges):
            cost = sum(node[option] for node, option in zip(nodes, choice))
            cost += sum(edge[choice[a]][choice[b]] for (a, b), edge in edges.items())
            return cost, sum(map(bool, choice))

        problem = PairwiseProblem(nodes)
        for (a, b), costs in edges.items():
            problem.add_edge(a, b, costs)
        best = min(map(rank, product(*(range(len(node)) for node in nodes))))
        found = rank(problem.solve())
        if best[0] > FORBIDDEN:  # Beside that, the solver's floats cannot hold the small costs.
            assert found[0] // FORBIDDEN == best[0] // FORBIDDEN, seed
        else:
            assert found == best, seed


KINDS = list(product(["CPU", "GPU"], ["FLOAT", "HYBRID", "QUANTIZED_INT8", "UNKNOWN"]))
#: Each type's bytes and elements, as far as they count.
SIZES = {"tensor<2xf32>": (8, 2), "tensor<5xi8>": (5, 5), "tensor<?xf32>": (0, 0)}


def crossing(producer, consumer, type):
    size, elements = SIZES[type]
    cost = 10 + 5 * size if producer[0] != consumer[0] else 0
    kinds = {producer[1], consumer[1]}
    if len(kinds) == 2 and kinds != {"FLOAT", "HYBRID"}:
        cost += 10**6 if "UNKNOWN" in kinds else 2 * elements
    return cost


def calls_text(options, types, sources):
    functions, calls = [], []
    for n, kinds in enumerate(options):
        signature = f"({', '.join(types[s] for s in sources[n])}) -> {types[n]}"
        name = f'tac.interface_name = "f{n}"'
        functions += [
            f'func.func private @f{n}_{i}{signature} attributes {{{name}, tac.device = "{device}", '
            f'tac.inference_type = "{kind}", tac.cost = {cost}.0 : f32}}'
            for i, (device, kind, cost) in enumerate(kinds)
        ]
        operands = ", ".join(f"%{s}" for s in sources[n])
        calls.append(f"%{n} = call @f{n}_0({operands}) {{{name}}} : {signature}")
    return "\n".join([*functions, "func.func @main() {", *calls, "return }"])


@pytest.mark.parametrize("seed", range(40))
def test_the_pass_finds_the_least_total(seed):
    dice, count = random.Random(seed), 6
    options = [[(*k, dice.randrange(90)) for k in dice.sample(KINDS, 3)] for _ in range(count)]
    types = dice.choices(list(SIZES), k=count)
    sources = [dice.choices(range(n), k=dice.randint(0, 5)) if n else [] for n in range(count)]

    def total(chosen):
        pairs = ((s, n) for n in range(count) for s in set(sources[n]))
        between = sum(crossing(chosen[s], chosen[n], types[s]) for s, n in pairs)
        return between + sum(cost for _, _, cost in chosen)

    module = run_pipeline(verified(calls_text(options, types, sources)), "tfl-pick-subgraphs")
    calls = [op for op in module.walk() if op.name == func.CALL]
    picked = [kinds[int(call.get("callee")[-1])] for call, kinds in zip(calls, options)]
    assert total(picked) == min(map(total, product(*options)))
