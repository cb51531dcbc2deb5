"""Noticing that a model's file has changed while a command was working on it.

A mapping shows whatever another program writes to the file, and kills the process that reads it
once the file is cut short. Windows also forbids replacing a file that is mapped. So a watched file
is never mapped itself, but through a private copy.
"""

import mmap
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import IO

from tacopt.claims import is_same_file
from tacopt.errors import TacoptError

_CHUNK = 1 << 20


class _Watch:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = path
        self.is_over = False
        self._first = _version(path)

    def check(self) -> None:
        if not self.is_over and _version(self.path) != self._first:
            raise TacoptError(
                f"{self.path}: the file changed while it was in use, so nothing was written"
            ) from None

    @cached_property
    def content(self) -> memoryview:
        with Path(self.path).open("rb") as original:
            with suppress(OSError), tempfile.TemporaryFile(prefix="tacopt-") as copy:
                shutil.copyfileobj(original, copy, _CHUNK)
                copy.flush()
                self.check()
                return _map(copy)
            original.seek(0)
            return memoryview(original.read())  # There is no room on the disk for the copy.


_watch: ContextVar[_Watch | None] = ContextVar("watch", default=None)


@contextmanager
def watching(path: str | os.PathLike[str]) -> Iterator[None]:
    """Inside this block, `require_unchanged` is about `path`, unless that is a pipe or the like."""
    is_file = path != "-" and os.path.isfile(path)  # noqa: PTH113
    token = _watch.set(_watch_on(path) or (_Watch(path) if is_file else None))
    try:
        yield
    except Exception:
        require_unchanged()  # A change explains whatever else went wrong.
        raise
    finally:
        _watch.reset(token)


def require_unchanged() -> None:
    if watch := _watch.get():
        watch.check()


def stop_watching() -> None:
    """For when the result is in place, and the command may itself have replaced the file."""
    if watch := _watch.get():
        watch.is_over = True


def is_watched(path: str | os.PathLike[str]) -> bool:
    return _watch_on(path) is not None


def mapped(path: str | os.PathLike[str]) -> memoryview:
    """The bytes of a file that is not empty. They take no memory of their own."""
    if watch := _watch_on(path):
        return watch.content
    with Path(path).open("rb") as stream:
        return _map(stream)


def _watch_on(path: str | os.PathLike[str]) -> _Watch | None:
    watch = _watch.get()
    return watch if watch and not watch.is_over and is_same_file(watch.path, path) else None


def _map(stream: IO[bytes]) -> memoryview:
    return memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))


def _version(path: str | os.PathLike[str]) -> tuple[int, ...] | None:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
