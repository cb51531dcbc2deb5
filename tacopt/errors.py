"""The one kind of exception that reaches users as a message rather than a traceback."""

import re
from collections.abc import Iterable

#: All that `re.compile` raises for a bad pattern. The last three are for vast ones.
PATTERN_ERRORS = (re.error, OverflowError, RecursionError, ValueError)


class TacoptError(Exception):
    """Bad input, or work that cannot be done. The message names the place and the cause."""


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that `name` is no `kind`, and offer the nearest valid names."""
    from difflib import get_close_matches

    choices = sorted(valid)
    if nearest := get_close_matches(name, choices):
        return f"unknown {kind} '{name}'; did you mean {' or '.join(map(repr, nearest))}?"
    if not choices:
        return f"unknown {kind} '{name}'; there are none to choose from"
    nearest = sorted(get_close_matches(name, choices, n=8, cutoff=0))
    return f"unknown {kind} '{name}'; choose from {', '.join(nearest)}" + (
        ", ..." if len(choices) > len(nearest) else ""
    )
