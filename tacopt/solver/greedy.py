"""A valid assignment in linear time, for when there is no time to find the best."""

from collections import Counter
from collections.abc import Collection

from tacopt.solver.problem import HOST, Assignment, Problem

#: How often partitions are made again without the choices that they would tear apart.
_MOST_TRIES = 4


def assign_greedily(problem: Problem) -> Assignment | None:
    """Each accelerator in turn takes the partitions with the most work. None if a pin is unmet."""
    devices = [HOST] * len(problem.choices)
    for device, (most, _) in enumerate(problem.accelerators, 1):
        free = (at for at, each in enumerate(devices) if each == HOST)
        wanted = {at for at in free if device in problem.choices[at].costs}
        for at in _within_limit(problem, wanted, most) if most else wanted:
            devices[at] = device
    if any(device not in choice.costs for device, choice in zip(devices, problem.choices)):
        return None
    work = problem.work_on_host(devices)
    least = sum(choice.work for choice in problem.choices if list(choice.costs) == [HOST])
    return Assignment(devices, False, (work - least) / (work or 1))


def _within_limit(problem: Problem, wanted: set[int], most: int) -> set[int]:
    for _ in range(_MOST_TRIES):
        stage_of = _stages(problem, {node for at in wanted for node in problem.choices[at].nodes})
        stages = {at: {stage_of[node] for node in problem.choices[at].nodes} for at in wanted}
        work = Counter[int]()
        for at, among in stages.items():
            work[min(among)] += problem.choices[at].work
        kept = {stage for stage, _ in work.most_common(most)}
        if not (torn := {at for at, among in stages.items() if among & kept and among - kept}):
            return {at for at, among in stages.items() if among <= kept}
        wanted = wanted - torn
    return set()


def _stages(problem: Problem, wanted: Collection[int]) -> dict[int, int]:
    """The earliest stage for each node, which is odd for those that are `wanted`."""
    sources: dict[int, list[int]] = {n: [] for choice in problem.choices for n in choice.nodes}
    for before, after in problem.edges:
        sources[after].append(before)
    stages: dict[int, int] = {}
    for node in sorted(sources):
        stage = max((stages[each] for each in sources[node]), default=0)
        stages[node] = stage + (stage % 2 != (node in wanted))
    return stages
