"""Starting a child process, and keeping a finished one for a moment in case another is needed.

A new interpreter takes about as long to start as a small model takes to convert, and one command
needs several in a row.
"""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

#: How long a spare waits to be taken.
_IDLE_SECONDS = 3.0
#: Converting has this many children at a time.
_MOST_SPARES = 2


class _Surroundings(NamedTuple):
    """All that a new process would get from this one."""

    code: str
    #: The working folder's inode, which it has even once it is deleted.
    folder: int
    environment: dict[str, str]


class PythonProcess(subprocess.Popen[bytes]):
    def __init__(self, surroundings: _Surroundings) -> None:
        super().__init__(
            [sys.executable, "-P", "-u", "-c", surroundings.code],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=surroundings.environment,
        )
        self.surroundings = surroundings

    def end(self) -> None:
        """It is killed, because the accelerator can crash in an orderly exit."""
        with suppress(BrokenPipeError), self:
            self.kill()


#: The idle processes, oldest first, each with the timer that ends it.
_spares: dict[PythonProcess, threading.Timer] = {}


def _claim(process: PythonProcess) -> bool:
    """Remove a spare from the others. Only one thread can succeed, since `pop` is atomic."""
    if timer := _spares.pop(process, None):
        timer.cancel()
    return timer is not None


def _end(processes: Iterable[PythonProcess]) -> None:
    for process in filter(_claim, list(processes)):
        process.end()


atexit.register(_end, _spares)
if hasattr(os, "register_at_fork"):  # A spare belongs to the process that started it.
    os.register_at_fork(after_in_child=_spares.clear)


def take(code: str) -> PythonProcess:
    """A process that runs `code`: a spare, if a new one would be no different."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    surroundings = _Surroundings(code, Path().stat().st_ino, environment)
    _end(it for it in list(_spares) if it.surroundings != surroundings or it.poll() is not None)
    return next(filter(_claim, reversed(list(_spares))), None) or PythonProcess(surroundings)


def put_back(process: PythonProcess) -> None:
    """`process` is idle, and holds nothing."""
    _spares[process] = timer = threading.Timer(_IDLE_SECONDS, _end, [[process]])
    timer.daemon = True
    timer.start()
    _end(list(_spares)[:-_MOST_SPARES])
