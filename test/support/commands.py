"""The commands, run in this process to save their start-up."""

import gc
import io
import signal
import sys
from importlib import import_module
from typing import NamedTuple
from unittest.mock import patch

_MODULES = {"tacopt": "main", "tac-translate": "translate", "tac-opt-all-backends": "opt"}


class Ending(NamedTuple):
    status: int
    stdout: str
    stderr: str


def run_here(*words, encoding="utf-8"):
    """The streams are as Python sets them up for that encoding, when they are no terminal."""
    out = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    err = io.TextIOWrapper(io.BytesIO(), encoding, "backslashreplace", write_through=True)
    with (
        patch.multiple(sys, argv=list(map(str, words)), stdout=out, stderr=err),
        patch.object(signal, "signal"),
        patch.object(gc, "set_threshold"),
        patch.object(gc, "freeze"),
    ):
        try:
            status = import_module(f"tacopt.cli.{_MODULES[words[0]]}").main()
        except SystemExit as ending:
            status = ending.code
    return Ending(status, *(stream.buffer.getvalue().decode(encoding) for stream in (out, err)))
