"""Splitting a test file at its `// -----` lines."""

import re
from typing import NamedTuple

MARKER = "// -----"

_MARKER_LINE = re.compile(rf"^[ \t]*{MARKER}.*\n?", re.MULTILINE)


class Chunk(NamedTuple):
    text: str
    #: Its place in the whole file.
    first_line: int = 1


def split(text: str) -> list[Chunk]:
    chunks, line = [], 1
    for part in _MARKER_LINE.split(text) if MARKER in text else [text]:
        chunks.append(Chunk(part, line))
        line += part.count("\n") + 1
    return chunks
