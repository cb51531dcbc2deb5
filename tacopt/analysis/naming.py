"""What messages call an op or a tensor."""

from tacopt.ir import Operation
from tacopt.tflite.operators import tensor_name


def as_text(name: str | None) -> str:
    """A name from a file, in which bytes that are not UTF-8 are shown as escapes."""
    return (name or "").encode(errors="surrogateescape").decode(errors="backslashreplace")


def op_label(op: Operation) -> str:
    """What the runtime's own messages call an op."""
    if op.name == "tfl.custom":
        return as_text(f"CUSTOM {op.get('custom_code')}")
    return as_text(op.name.rpartition(".")[2].upper())


def first_tensor(op: Operation) -> str:
    return as_text(tensor_name(op.results[0])) if op.results else ""
