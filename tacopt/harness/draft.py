"""A test file while it is being rewritten: lines that know where they came from."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from tacopt.harness.expectations import DIRECTIVE, target_line

_BOM = "\ufeff"


@dataclass(eq=False)
class Line:
    text: str
    ending: str = ""
    #: In the file as it was read; 0 for a new line.
    number: int = 0
    #: The line that its `expected-*` comment is about.
    subject: "Line | None" = None

    @property
    def indent(self) -> str:
        return self.text[: len(self.text) - len(self.text.lstrip())]

    @property
    def is_code(self) -> bool:
        return bool(self.text.strip()) and not self.text.lstrip().startswith("//")


class Draft:
    """Whatever is added or removed, each `expected-*` comment stays aimed at the same line."""

    def __init__(self, text: str) -> None:
        self._start = _BOM if text.startswith(_BOM) else ""
        parts = re.split(r"(\r?\n)", text.removeprefix(_BOM))
        self._ending = parts[1] if parts[1:] else "\n"
        pairs = zip(parts[::2], [*parts[1::2], ""])
        #: The last is empty, so that there is always one to insert before.
        self.lines = [Line(*pair, number) for number, pair in enumerate(pairs, 1)]
        if parts[-1]:
            self.lines.append(Line(""))
        directives = self._directives()
        for number, match in directives.items():
            target = target_line(number, match["where"], directives)
            if target and 0 < target <= len(self.lines):
                self.lines[number - 1].subject = self.lines[target - 1]

    def _directives(self) -> dict[int, re.Match[str]]:
        lines = enumerate(self.lines, 1)
        return {number: match for number, line in lines if (match := DIRECTIVE.search(line.text))}

    def cut(self, columns: Mapping[Line, int]) -> None:
        """Remove comments from these columns on, and the lines that had nothing else."""
        for line, column in columns.items():
            line.text, line.subject = line.text[:column].rstrip().rstrip("/").rstrip(), None
        self.lines = [line for line in self.lines if line.text or line not in columns]

    def insert(self, before: Iterable[tuple[Line, Line]]) -> None:
        """Put the second line of each pair above the first, and indent it alike."""
        added: dict[Line, list[Line]] = {}
        for place, line in before:
            line.text = place.indent + line.text
            added.setdefault(place, []).append(line)
        self.lines = [each for line in self.lines for each in (*added.get(line, ()), line)]

    def text(self) -> str:
        self._aim()
        *lines, last = self.lines
        # The last line of the file keeps its lack of an ending, unless lines now follow it.
        pieces = [line.text + (line.ending or self._ending) for line in lines]
        if lines and lines[-1].number and not lines[-1].ending:
            pieces[-1] = lines[-1].text
        return self._start + "".join(pieces) + last.text

    def _aim(self) -> None:
        numbers = {line: number for number, line in enumerate(self.lines, 1)}
        directives = self._directives()
        for number, match in directives.items():
            line = self.lines[number - 1]
            wanted = line.subject and numbers.get(line.subject)
            if wanted and wanted != target_line(number, match["where"], directives):
                start, end = match.span("where")
                line.text = f"{line.text[:start]}{wanted - number:+}{line.text[end:]}"
