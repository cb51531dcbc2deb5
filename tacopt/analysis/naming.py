"""What messages call an op or a tensor."""

import re

from tacopt.ir import Operation
from tacopt.tflite.operators import tensor_name

#: A converter joins the names of the ops that it fuses, which can make one of any length.
_LONGEST_NAME = 100
_QUOTED_OR_WORD = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*")(?!\w)|\S+""")


def as_text(name: str | None) -> str:
    """A name from a file, in which bytes that are not UTF-8 are shown as escapes."""
    return (name or "").encode(errors="surrogateescape").decode(errors="backslashreplace")


def brief(name: str) -> str:
    """`name`, without its middle if it is too long to read."""
    return name if len(name) <= _LONGEST_NAME else f"{name[:60]}...{name[-30:]}"


def with_brief_names(text: str) -> str:
    """A sentence, in which each long word or quotation is cut as `brief` cuts a name."""
    return _QUOTED_OR_WORD.sub(lambda found: brief(found[0]), text)


def op_label(op: Operation) -> str:
    """What the runtime's own messages call an op."""
    if op.name == "tfl.custom":
        return as_text(f"CUSTOM {op.get('custom_code')}")
    return as_text(op.name.rpartition(".")[2].upper())


def first_tensor(op: Operation) -> str:
    return as_text(tensor_name(op.results[0])) if op.results else ""
