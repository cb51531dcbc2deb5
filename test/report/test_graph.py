import random
from itertools import combinations

import pytest
from support.plans import planned

from tacopt.report.figures import MOST_FIGURES, draw
from tacopt.report.graph import MOST_NODES, Crossing, Group, collapse


def groups(graph):
    return [list(node.ops) for node in graph.nodes if isinstance(node, Group)]


def test_long_runs_collapse_and_short_ones_and_blockers_do_not():
    graph = collapse(planned("ccbb" + "g" * 800))
    assert groups(graph) == [[0], [1], [2], [3], list(range(4, 804))]


def test_a_tensor_is_copied_once_for_all_of_its_readers():
    graph = collapse(planned("bggg", lambda at: [0] if at else [None]))
    copies = [(n.device, sum(n.sizes.values())) for n in graph.nodes if isinstance(n, Crossing)]
    assert copies == [("GPU", 16), ("CPU", 0)]


def test_many_blockers_side_by_side_become_one_box():
    graph = collapse(planned("b" * 9 + "g", lambda at: range(9) if at == 9 else [None]))
    assert groups(graph) == [list(range(9)), [9]]


@pytest.mark.parametrize(("seed", "size"), list(enumerate([1, 5, 12, 12, 30, 30, 60, 800, 10_000])))
def test_any_graph_is_small_whole_and_without_overlaps(seed, size):
    chance = random.Random(seed)
    kinds = chance.choices("gcb", [8, 2, 1], k=size)
    ops = planned(kinds, lambda at: {chance.randrange(at), at - 1} if at else [None])
    numbers = {at: 1 for at, op in ops.items() if op.blocker}
    ((_, boxes, layout),) = draw({"main": ops}, numbers, "us", [])
    assert len(boxes) <= MOST_NODES
    assert sorted(at for box in boxes for at in box.ops) == list(ops)
    for box in boxes:
        assert all(ops[at].device == box.device for at in box.ops)
        assert bool(box.badge) == any(ops[at].blocker for at in box.ops)
    for (a, box), (b, other) in combinations(zip(layout.corners, boxes), 2):
        assert any(a[i] + box.size[i] <= b[i] or b[i] + other.size[i] <= a[i] for i in (0, 1))


def test_of_many_subgraphs_the_first_and_those_on_the_cpu_are_drawn():
    subgraphs = {f"s{at}": planned("c" if at == 50 else "g") for at in range(60)}
    names = [figure.subgraph for figure in draw(subgraphs, {}, "us", [])]
    assert names[:2] == ["s0", "s50"]
    assert len(names) == MOST_FIGURES
