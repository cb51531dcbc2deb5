"""Reading and writing users' files, so that a failure names the file and loses nothing."""

import errno
import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from tacopt import watching
from tacopt.claims import claim_input
from tacopt.errors import TacoptError

PathLike = str | os.PathLike[str]

#: The path that stands for standard input or output.
STANDARD_STREAM = "-"

NOT_UTF8 = "not UTF-8 text; save it in the encoding UTF-8, and not in UTF-16 or a code page"

_MLIR_BYTECODE_MAGIC = b"ML\xefR"


def display_name(path: PathLike) -> str:
    """What messages call an input."""
    return "<stdin>" if path == STANDARD_STREAM else os.fspath(path)


def is_standard_output(path: PathLike) -> bool:
    """Whether what is printed would end up in `path`, as it does for /dev/stdout."""
    try:
        return path == STANDARD_STREAM or os.path.samestat(Path(path).stat(), os.fstat(1))
    except OSError:
        return False


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Report an error of the operating system as one about `path`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TacoptError(f"{path}: {error.strerror or error}") from error


def visible_in(folder: Path) -> list[Path]:
    """In order, and without hidden files: macOS puts a ._NAME beside each file that it copies."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def read_bytes(path: PathLike) -> bytes:
    with naming(display_name(path)):
        return sys.stdin.buffer.read() if path == STANDARD_STREAM else Path(path).read_bytes()


def refuse_bytecode(data: bytes | memoryview, name: str) -> None:
    if data[: len(_MLIR_BYTECODE_MAGIC)] == _MLIR_BYTECODE_MAGIC:
        raise TacoptError(
            f"{name}: this is MLIR bytecode, which tacopt does not read; "
            "print it as text with mlir-opt, or with the tool that wrote it"
        )


def decode(data: bytes, name: str) -> str:
    """UTF-8, with or without a byte-order mark, and with lines that end in any way."""
    refuse_bytecode(data, name)
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        column = error.start - error.object.rfind(b"\n", 0, error.start)
        raise TacoptError(f"{name}:{line}:{column}: {NOT_UTF8}") from None


def read_text(path: PathLike) -> str:
    return decode(read_bytes(path), display_name(path))


def read_settings(path: PathLike) -> str:
    """The text of a file that steers a command, and that none of its outputs may replace."""
    claim_input(path)
    return read_text(path)


def require_place_for_file(path: PathLike) -> None:
    """Refuse, before any work is done, a path that could not be written even with its parents."""
    with naming(path):
        if Path(path).is_dir() or os.fspath(path).endswith(("/", os.sep)):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        with suppress(FileNotFoundError):
            Path(path).stat()  # This fails in another way if a file stands where a folder must.


@contextmanager
def making(folder: Path) -> Iterator[None]:
    """Make `folder` and its parents. A failure removes those that were new, if they are empty."""
    missing = list(takewhile(lambda each: not each.exists(), (folder, *folder.parents)))
    try:
        for each in reversed(missing):
            each.mkdir(exist_ok=True)
        yield
    except BaseException:
        for each in missing:
            with suppress(OSError):
                each.rmdir()
        raise


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Write beside `path` and rename on success, so that a failure leaves the old file whole.

    Missing folders are made. It is a failure if the model that is being watched has changed.
    """
    watching.require_unchanged()
    if path == STANDARD_STREAM:
        with naming("<stdout>"):
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        watching.require_unchanged()
        return
    with naming(path):
        if Path(path).exists() and not Path(path).is_file():
            # A device or a pipe must be written to, not replaced.
            with Path(path).open("wb") as stream:
                yield stream
            watching.require_unchanged()
            return
        destination = Path(os.path.realpath(path))
        with making(destination.parent), _draft_of(destination) as stream:
            yield stream


@contextmanager
def _draft_of(destination: Path) -> Iterator[BinaryIO]:
    draft = destination.with_name(f".tacopt-{os.urandom(6).hex()}.tmp")
    old = destination.stat() if destination.exists() else None
    # Whoever opens a file while it is open to all can go on reading it, so it starts private.
    create = partial(os.open, mode=0o600 if old else 0o666)
    try:
        with open(draft, "xb", opener=create) as stream:
            if old:
                copy_access(old, draft)
            yield stream
        watching.require_unchanged()
        if watching.is_watched(destination):
            watching.stop_watching()
        draft.replace(destination)
    finally:
        draft.unlink(missing_ok=True)


def copy_access(old: os.stat_result, new: Path) -> None:
    """Give `new` the mode of the file that it replaces and, where allowed, its group and owner."""
    if hasattr(os, "chown"):  # Windows has none.
        with suppress(OSError):
            os.chown(new, -1, old.st_gid)
            os.chown(new, old.st_uid, -1)
    new.chmod(stat.S_IMODE(old.st_mode))


def write_pieces(path: PathLike, pieces: Iterable[str]) -> None:
    with replacing(path) as stream:
        stream.writelines(piece.encode(errors="surrogateescape") for piece in pieces)


def write_text(path: PathLike, text: str) -> None:
    write_pieces(path, [text])
