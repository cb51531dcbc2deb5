"""The one kind of exception that reaches users as a message rather than a traceback."""

import re
from collections.abc import Iterable

#: All that `re.compile` raises for a bad pattern. The last three are for vast ones.
PATTERN_ERRORS = (re.error, OverflowError, RecursionError, ValueError)


class TacoptError(Exception):
    """Bad input, or work that cannot be done. The message names the place and the cause."""

    def __str__(self) -> str:
        return printable_lines(super().__str__())


def printable(text: str) -> str:
    """`text`, unable to move the cursor or to begin a line."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def printable_lines(text: str) -> str:
    """The same for a message that is already laid out, and so keeps its lines and tabs."""
    return re.sub(r"[^\n\t -~]+", lambda found: printable(found[0]), text)


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that `name` is no `kind`, and offer the nearest valid names."""
    from difflib import get_close_matches

    choices, unknown = sorted(valid), f"unknown {kind} '{printable(name)}'"
    if nearest := get_close_matches(name, choices):
        return f"{unknown}; did you mean {' or '.join(map(repr, nearest))}?"
    if not choices:
        return f"{unknown}; there are none to choose from"
    nearest = sorted(get_close_matches(name, choices, n=8, cutoff=0))
    return f"{unknown}; choose from {printable(', '.join(nearest))}" + (
        ", ..." if len(choices) > len(nearest) else ""
    )
