"""Things that are known by name, and that other packages can add to through entry points."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeVar

from tacopt.errors import TacoptError, unknown_name

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_Item = TypeVar("_Item")


class Registry(Generic[_Item]):
    """The built-in `kind`s, and those in the entry point group `tacopt.{kind}s`."""

    def __init__(self, kind: str, built_in: Mapping[str, _Item], group: str = "") -> None:
        self._kind, self._built_in = kind, built_in
        self._group = f"tacopt.{group or f'{kind}s'}"

    @cached_property
    def _entry_points(self) -> dict[str, list["EntryPoint"]]:
        from importlib.metadata import entry_points  # Slow, and seldom needed.

        points: dict[str, list[EntryPoint]] = {}
        for point in entry_points(group=self._group):
            points.setdefault(point.name, []).append(point)
        return points

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self._built_in, *sorted(self._entry_points)]))

    def __contains__(self, name: str) -> bool:
        return name in self._built_in or name in self._entry_points

    def __getitem__(self, name: str) -> _Item:
        if name in self._built_in:
            return self._built_in[name]
        if name not in self._entry_points:
            raise TacoptError(unknown_name(self._kind, name, self.names()))
        point, *rivals = self._entry_points[name]
        if rivals:
            places = " and ".join(sorted(each.value for each in (point, *rivals)))
            raise TacoptError(f"{self._kind} '{name}' is installed more than once: {places}")
        try:
            item: _Item = point.load()
        except Exception as error:
            raise TacoptError(
                f"cannot load {self._kind} '{name}' ({point.value}): {error}"
            ) from error
        return item
