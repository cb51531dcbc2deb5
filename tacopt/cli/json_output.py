"""JSON as the commands print it."""

import json
import re
import sys


def print_json(text: str, *, stderr: bool = False) -> None:
    """In ASCII, so that it means the same in every code page, and holds no terminal's controls."""
    escaped = re.sub(r"[^\n -~]+", lambda found: json.dumps(found[0])[1:-1], text)
    print(escaped, file=sys.stderr if stderr else sys.stdout)
