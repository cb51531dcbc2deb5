"""Where an op came from: a place in a file, a tensor's name, or several of these."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from tacopt.ir.attributes import quote
from tacopt.ir.interning import Attribute

Speller = Callable[["Location"], str]


class Location(Attribute):
    """Locations compare by value. Few are equal, so interning them would only cost time."""

    @property
    def children(self) -> tuple["Location", ...]:
        return ()

    def spell_body(self, child: Speller) -> str:
        """The text inside `loc(...)`, with `child` spelling the locations within this one."""
        raise NotImplementedError

    def inline(self) -> str:
        return self.spell_body(Location.inline)

    def spell(self) -> str:
        return f"loc({self.inline()})"

    def walk(self) -> Iterator["Location"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def names(self) -> list[str]:
        """The outermost names: for an imported op, those of its output tensors."""
        return [name for child in self.children for name in child.names()]

    def in_file(self) -> "FileLocation | None":
        return next((part for part in self.walk() if isinstance(part, FileLocation)), None)


@dataclass(frozen=True, repr=False)
class UnknownLocation(Location):
    def spell_body(self, child: Speller) -> str:
        return "unknown"


UNKNOWN_LOCATION = UnknownLocation()


@dataclass(frozen=True, repr=False)
class FileLocation(Location):
    file: str
    line: int
    column: int
    #: The last line and column, if this is a range.
    end: tuple[int, int] | None = None

    def spell_body(self, child: Speller) -> str:
        start = f"{quote(self.file)}:{self.line}:{self.column}"
        if self.end is None:
            return start
        line, column = self.end
        return f"{start} to {'' if line == self.line else line}:{column}"


@dataclass(frozen=True, repr=False)
class NameLocation(Location):
    name: str
    origin: Location = UNKNOWN_LOCATION

    @property
    def children(self) -> tuple[Location, ...]:
        return () if self.origin == UNKNOWN_LOCATION else (self.origin,)

    def names(self) -> list[str]:
        return [self.name]

    def spell_body(self, child: Speller) -> str:
        return quote(self.name) + "".join(f"({child(origin)})" for origin in self.children)


@dataclass(frozen=True, repr=False)
class CallSiteLocation(Location):
    callee: Location
    caller: Location

    @property
    def children(self) -> tuple[Location, ...]:
        return (self.callee, self.caller)

    def names(self) -> list[str]:
        return self.callee.names()

    def spell_body(self, child: Speller) -> str:
        return f"callsite({child(self.callee)} at {child(self.caller)})"


@dataclass(frozen=True, repr=False)
class FusedLocation(Location):
    parts: tuple[Location, ...]
    metadata: Attribute | None = None

    @property
    def children(self) -> tuple[Location, ...]:
        return self.parts

    def spell_body(self, child: Speller) -> str:
        metadata = "" if self.metadata is None else f"<{self.metadata}>"
        return f"fused{metadata}[{', '.join(map(child, self.parts))}]"


def fuse(locations: Iterable[Location], metadata: Attribute | None = None) -> Location:
    """Fuse as MLIR does: flattened, without repeats or unknowns, and only if there are several."""
    parts: dict[Location, None] = {}
    for location in locations:
        if isinstance(location, FusedLocation) and location.metadata == metadata:
            parts.update(dict.fromkeys(location.parts))
        elif location != UNKNOWN_LOCATION:
            parts[location] = None
    if metadata is None and len(parts) < 2:
        return next(iter(parts), UNKNOWN_LOCATION)
    return FusedLocation(tuple(parts) or (UNKNOWN_LOCATION,), metadata)
