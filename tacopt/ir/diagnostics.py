"""Errors, warnings and remarks about places in the input."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Literal, NamedTuple

from tacopt.errors import TacoptError, printable, printable_lines
from tacopt.ir.locations import Location
from tacopt.ir.operations import Operation

Severity = Literal["error", "warning", "remark", "note"]

#: How much of a long source line is shown on each side of the caret.
_EXCERPT_REACH = 120


class Diagnostic(NamedTuple):
    severity: Severity
    location: Location
    message: str
    notes: tuple["Diagnostic", ...] = ()
    #: For a warning, a name for its kind that stays the same when its wording changes.
    code: str = ""

    def render(self, sources: Mapping[str, list[str]] | None = None) -> str:
        """`file:line:col: error: message`, with a caret if `sources` has that file's lines."""
        lines = [f"{printable(self._place())}{self.severity}: {printable_lines(self.message)}"]
        where = self.location.in_file()
        if where and sources and 0 < where.line <= len(sources.get(where.file, ())):
            lines += _excerpt(sources[where.file][where.line - 1], where.column)
        for before, each in pairwise((self, *self.notes)):
            # A source line is not shown twice in a row.
            lines.append(each.render(None if each.location == before.location else sources))
        return "\n".join(lines)

    def _place(self) -> str:
        where = self.location.in_file()
        if where and where.line:
            return f"{where.file}:{where.line}:{where.column}: "
        parts = [where.file] if where else []
        parts += [f"at {name!r}" for name in self.location.names()[:1]]
        return "".join(f"{part}: " for part in parts)


#: Receives the diagnostics that do not stop compilation.
Handler = Callable[[Diagnostic], None]


class CompileError(TacoptError):
    """An error at a place in the IR."""

    def __init__(self, location: Location, message: str, *notes: Diagnostic) -> None:
        self.diagnostic = Diagnostic("error", location, message, notes)
        super().__init__(self.diagnostic.render())


def note(location: Location, message: str) -> Diagnostic:
    return Diagnostic("note", location, message)


def op_error(op: Operation, message: str, *notes: Diagnostic) -> CompileError:
    return CompileError(op.position, f"'{op.name}' op {message}", *notes)


def _excerpt(line: str, column: int) -> list[str]:
    column = max(column - 1, 0)
    start = max(column - _EXCERPT_REACH, 0)
    shown = line[start : column + _EXCERPT_REACH].rstrip("\r")
    shown = "".join(c if c.isprintable() or c == "\t" else "?" for c in shown)
    indent = "".join(c if c == "\t" else " " for c in shown[: column - start])
    return [shown, indent + "^"]
