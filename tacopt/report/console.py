"""The console that every command prints through."""

from collections.abc import Iterator
from typing import NoReturn

from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment

from tacopt.errors import printable_lines


class GuardedConsole(Console):
    def render(
        self, renderable: RenderableType, options: ConsoleOptions | None = None
    ) -> Iterator[Segment]:
        """Only rich's own controls reach the terminal. Those in a name are shown as text."""
        for each in super().render(renderable, options):
            yield each if each.control else Segment(printable_lines(each.text), each.style)

    def on_broken_pipe(self) -> NoReturn:
        """Rich would exit with 1, which to tacopt's callers is a verdict on the model."""
        raise BrokenPipeError
