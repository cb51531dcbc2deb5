"""The moment at which a search settles for what it has."""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

_Item = TypeVar("_Item")
#: Each loop takes this many steps however late it is, so that even a hurried search gains a little.
_FEWEST_STEPS = 64


@dataclass
class Cutoff:
    #: By `time.monotonic`.
    moment: float = math.inf
    #: Whether any work has been left undone for it.
    has_cut: bool = False

    @property
    def is_past(self) -> bool:
        return time.monotonic() >= self.moment

    def allows(self, seconds: float = 0) -> bool:
        """Whether work that takes so long may begin. If not, it counts as left undone."""
        is_late = time.monotonic() + seconds >= self.moment
        self.has_cut |= is_late
        return not is_late

    def reserve(self, share: float) -> float:
        """That share of the time left, as seconds for `allows` to keep free."""
        return share * max(self.moment - time.monotonic(), 0) if self.moment < math.inf else 0

    def allows_step(self, number: int, reserve: float) -> bool:
        return number < _FEWEST_STEPS or self.allows(reserve)

    def in_time(self, items: Iterable[_Item], share: float) -> Iterator[_Item]:
        """The first of `items`: as many as can be worked on in that share of the time left."""
        reserve = self.reserve(1 - share)
        for number, item in enumerate(items):
            if not self.allows_step(number, reserve):
                return
            yield item
