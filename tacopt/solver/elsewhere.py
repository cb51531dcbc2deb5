"""Making one call in a process of its own, which Ctrl-C or a time limit ends at once."""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from tacopt.errors import TacoptError

_Result = TypeVar("_Result")
#: Waiting cannot be interrupted on every system, so it is done this many seconds at a time.
_PATIENCE = 0.2


def call_elsewhere(function: Callable[[], _Result], seconds: float) -> _Result | None:
    """What `function` returns, or None if that takes longer than `seconds`. Both must pickle."""
    deadline = time.monotonic() + seconds
    command = [sys.executable, "-P", "-c", f"import {__name__} as helper; helper.serve()"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    replies: list[bytes] = []
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=nowhere, env=environment)
    requests, output = process.stdin, process.stdout
    assert requests and output
    reader = threading.Thread(target=lambda: replies.append(output.read()), daemon=True)
    with suppress(BrokenPipeError), process:
        try:
            reader.start()
            pickle.dump(function, requests)
            requests.flush()
            while reader.is_alive():
                if time.monotonic() >= deadline:
                    return None
                reader.join(_PATIENCE)
        finally:
            process.kill()
    try:
        result: _Result = pickle.loads(b"".join(replies))
    except (EOFError, pickle.UnpicklingError):
        raise TacoptError("the solver's process ended without an answer") from None
    return result


def serve() -> None:
    """The other process's side."""
    reply = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    function = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with reply:
        pickle.dump(function(), reply)
    os._exit(0)


def _end_with_parent() -> None:
    sys.stdin.buffer.read()
    os._exit(1)
