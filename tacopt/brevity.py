"""Shortening names for people. A converter joins those of all the ops that it fuses."""

import re

_LONGEST = 100
#: An apostrophe within a word opens nothing.
_QUOTED = re.compile(r"""(?<!\w)(?:'[^'\n]*'|"[^"\n]*")(?!\w)""")


def brief(name: str) -> str:
    """`name`, without its middle if it is too long to read."""
    return name if len(name) <= _LONGEST else f"{name[:60]}...{name[-30:]}"


def with_brief_names(text: str) -> str:
    """A message, in which each name that stands in quotes is made brief."""
    return _QUOTED.sub(lambda found: brief(found[0]), text)
