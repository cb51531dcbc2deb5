"""Starting a child process, and keeping a finished one for a moment in case another is needed.

A new interpreter takes about as long to start as a small model takes to convert, and one command
needs several in a row.
"""

import atexit
import os
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

#: How long a spare waits to be taken.
_IDLE_SECONDS = 3.0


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


class _Shelf:
    """Holds at most one idle process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._spare: tuple[PythonProcess, threading.Timer] | None = None

    def swap(self, process: PythonProcess | None) -> PythonProcess | None:
        """Put `process` on the shelf, and return the one that was there."""
        with self._lock:
            old, self._spare = self._spare, None
            if process:
                self._spare = process, threading.Timer(_IDLE_SECONDS, self.clear)
                self._spare[1].daemon = True
                self._spare[1].start()
        if old:
            old[1].cancel()
        return old[0] if old else None

    def clear(self) -> None:
        if process := self.swap(None):
            process.end()


_shelf = _Shelf()
atexit.register(_shelf.clear)
if hasattr(os, "register_at_fork"):  # A spare belongs to the process that started it.
    os.register_at_fork(after_in_child=partial(_Shelf.__init__, _shelf))


def take(code: str) -> PythonProcess:
    """A process that runs `code`: the spare, if a new one would be no different."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    surroundings = _Surroundings(code, Path().stat().st_ino, environment)
    if spare := _shelf.swap(None):
        if spare.surroundings == surroundings and spare.poll() is None:
            return spare
        spare.end()
    return PythonProcess(surroundings)


def put_back(process: PythonProcess) -> None:
    """`process` is idle, and holds nothing."""
    if displaced := _shelf.swap(process):
        displaced.end()
