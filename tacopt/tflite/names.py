"""Unique names."""

from collections import Counter
from collections.abc import Iterable


class Names:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._suffixes: Counter[str] = Counter()

    def reserve(self, names: Iterable[str]) -> None:
        self._taken.update(names)

    def fresh(self, stem: str) -> str:
        """`stem`, with a number after it if it is taken."""
        name = stem
        while name in self._taken:
            self._suffixes[stem] += 1
            name = f"{stem}_{self._suffixes[stem]}"
        self._taken.add(name)
        return name
