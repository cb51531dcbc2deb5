"""The problem of giving each node of a graph a device. Nothing here knows about the IR.

Both solvers treat a limit of K partitions on a device as 2K + 1 stages, of which the odd ones are
on the device, with no edge leading to an earlier stage. The stage in which the graph ends then
counts the partitions.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

#: The device that is not an accelerator. Values from and to the outside are there.
HOST = 0
#: The gap of a plan of which nothing is proven.
UNKNOWN_GAP = 1.0


class Choice(NamedTuple):
    """Nodes that go to one device together. Edges among them must connect them."""

    nodes: Sequence[int]
    #: For each device that can take them.
    costs: Mapping[int, float]
    #: What `coverage` counts if they stay on the host.
    work: int


class Transfer(NamedTuple):
    """A value, paid for once for each device other than its producer's that needs it."""

    #: A node, or None for the outside.
    producer: int | None
    consumers: Sequence[int | None]
    cost: float


class Accelerator(NamedTuple):
    max_partitions: int | None = None
    #: Paid for each partition. Without a limit, they are not counted, and each value that enters
    #: the device is taken to begin one.
    launch: float = 0


class Problem(NamedTuple):
    choices: Sequence[Choice]
    #: Pairs of nodes of which the first must run before the second, and has the lower number.
    edges: Sequence[tuple[int, int]]
    transfers: Sequence[Transfer]
    #: Devices 1, 2, and so on.
    accelerators: Sequence[Accelerator]

    def arrival_cost(self, transfer: Transfer, device: int) -> float:
        if device == HOST or self.accelerators[device - 1].max_partitions:
            return transfer.cost
        return transfer.cost + self.accelerators[device - 1].launch

    def work_on_host(self, devices: Sequence[int]) -> int:
        return sum(each.work for each, device in zip(self.choices, devices) if device == HOST)

    def most_cost(self, devices: Sequence[int]) -> float:
        """The cost, if each accelerator that is used needs all of its partitions."""
        placed = list(zip(self.choices, devices))
        on: dict[int | None, int] = {node: d for each, d in placed for node in each.nodes}
        total = sum(each.costs[device] for each, device in placed)
        for device, (most, launch) in enumerate(self.accelerators, 1):
            total += (most or 0) * launch * (device in devices)
        for each in self.transfers:
            away = {on.get(node, HOST) for node in each.consumers} - {on.get(each.producer, HOST)}
            total += sum(self.arrival_cost(each, device) for device in away)
        return total

    def last_nodes(self) -> list[int]:
        leading = {before for before, _ in self.edges}
        return [node for choice in self.choices for node in choice.nodes if node not in leading]


class Assignment(NamedTuple):
    #: One for each choice.
    devices: list[int]
    optimal: bool
    #: The share of its objective by which it might exceed the optimum.
    gap: float
