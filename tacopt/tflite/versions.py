"""Op versions."""

from tacopt.ir import Operation
from tacopt.tflite.notes import as_read


def op_version(op: Operation) -> int:
    stored = as_read(op)
    return stored.version if stored and op.dialect != "tflite" else lowest_version(op)


def lowest_version(op: Operation) -> int:
    return int(op.get("version", 1))
