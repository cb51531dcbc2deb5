"""How every command starts and ends: with an exit status and, on failure, one message."""

import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from tacopt.brevity import with_brief_names
from tacopt.errors import TacoptError, printable_lines
from tacopt.files import read_text
from tacopt.ir import CompileError, Diagnostic

_ALLOCATIONS_PER_COLLECTION = 1_000_000


def run_command(program: str, body: Callable[[], int]) -> int:
    """Run `body`, turning every foreseen failure into a message and an exit status."""
    # The IR is one large live graph, which frequent collections would only scan again and again.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION, 2, 2)
    # Unwinding lets a half-written file be removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # As standard error has.
    try:
        status = _status_of(body)
        sys.stdout.flush()
    except CompileError as error:
        return _fail(error.diagnostic.render(_source_of(error.diagnostic)))
    except TacoptError as error:
        return _fail(f"{program}: error: {with_brief_names(str(error))}")
    except MemoryError as error:
        return _fail(f"{program}: error: out of memory{_notes(error)}")
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        _abandon(sys.stdout)
        _flush(sys.stderr)
        return 141
    except OSError as error:
        _abandon(sys.stdout)
        notes = _notes(error)
        # Only an error that nobody has placed is taken to be one of printing.
        place = error.filename or (type(error).__name__ if notes else "<stdout>")
        return _fail(f"{program}: error: {place}: {error.strerror or error}{notes}")
    finally:
        gc.freeze()
    return status


def _status_of(body: Callable[[], int]) -> int:
    try:
        return body()
    except SystemExit as ending:  # As after --help, whose reader may have gone too.
        if ending.code != 0:
            raise
        return 0


def show_diagnostic(diagnostic: Diagnostic) -> None:
    print(diagnostic.render(_source_of(diagnostic)), file=sys.stderr)


def _source_of(diagnostic: Diagnostic) -> dict[str, list[str]]:
    """The lines of the text file that an error points into, if it can be read again."""
    where = diagnostic.location.in_file()
    if where and where.line and diagnostic.severity == "error" and Path(where.file).is_file():
        with suppress(TacoptError):
            return {where.file: read_text(where.file).split("\n")}
    return {}


def _notes(error: Exception) -> str:
    """What was added on the way up, such as the pass that raised it."""
    return "".join(f"\n{note}" for note in getattr(error, "__notes__", ()))


def _fail(message: str) -> int:
    _flush(sys.stdout)
    try:
        print(printable_lines(message), file=sys.stderr)
    except OSError:
        _abandon(sys.stderr)
    return 1


def _flush(stream: TextIO) -> None:
    try:
        stream.flush()
    except OSError:
        _abandon(stream)


def _abandon(stream: TextIO) -> None:
    """Keep Python from flushing it, and failing again, as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
