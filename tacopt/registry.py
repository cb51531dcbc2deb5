"""Things that are known by name, and that other packages can add to through entry points."""

from collections.abc import Mapping
from typing import Any, Generic, TypeVar

from tacopt.errors import TacoptError, unknown_name

_Item = TypeVar("_Item")


class Registry(Generic[_Item]):
    """The built-in `kind`s, and those in the entry point group `tacopt.{kind}s`."""

    def __init__(self, kind: str, built_in: Mapping[str, _Item], group: str = "") -> None:
        self._kind, self._built_in = kind, built_in
        self._group = f"tacopt.{group or f'{kind}s'}"

    def _entry_points(self) -> dict[str, Any]:
        from importlib.metadata import entry_points  # Slow, and seldom needed.

        return {point.name: point for point in entry_points(group=self._group)}

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self._built_in, *sorted(self._entry_points())]))

    def __contains__(self, name: str) -> bool:
        return name in self._built_in or name in self._entry_points()

    def __getitem__(self, name: str) -> _Item:
        if name in self._built_in:
            return self._built_in[name]
        point = self._entry_points().get(name)
        if point is None:
            raise TacoptError(unknown_name(self._kind, name, self.names()))
        try:
            item: _Item = point.load()
        except Exception as error:
            raise TacoptError(
                f"cannot load {self._kind} '{name}' ({point.value}): {error}"
            ) from error
        return item
