"""Models in any of their formats, in and out."""

import os
import re
import sys
import warnings
from pathlib import Path
from typing import BinaryIO, cast

from tacopt import files
from tacopt.dialects.verifier import verify
from tacopt.errors import TacoptError
from tacopt.ir import UNKNOWN_LOCATION, Diagnostic, Handler, Operation
from tacopt.models.containers import bundle_kind
from tacopt.models.written_locations import hide_folder
from tacopt.tflite.reader import is_flatbuffer, map_file, read_model
from tacopt.tflite.text_form import take_attributes, with_attributes

_JSON_START = re.compile(r"(?:\s++|//.*+|/\*(?s:.*?)\*/)*+\{(?!-#)")


def warn_in_python(diagnostic: Diagnostic) -> None:
    """The handler for calls from Python: warnings become Python's, and remarks are dropped."""
    if diagnostic.severity == "warning":
        warnings.warn(diagnostic.render().replace("warning: ", "", 1), stacklevel=2)


def load_model(path: files.PathLike) -> Operation:
    """A flatbuffer, flatbuffer JSON or MLIR text, whichever the content shows it to be."""
    return parse_model(map_file(path), files.display_name(path))


def parse_model(data: memoryview, name: str) -> Operation:
    files.refuse_bytecode(data, name)
    if bundle_kind(data):
        raise TacoptError(
            f"{name}: this is a zip or another bundle; only plan and convert take one, from a file"
        )
    if is_flatbuffer(data) or not data:
        module = read_model(data, name)
    elif b"\0" in bytes(data[:4096]):
        is_meant_as_text = Path(name).suffix.lower() in (".mlir", ".json")
        binary = "not a .tflite model: it lacks the TFL3 identifier; and it is "
        raise TacoptError(f"{name}: {'' if is_meant_as_text else binary}{files.NOT_UTF8}")
    elif _JSON_START.match(text := files.decode(bytes(data), name)):
        from tacopt.tflite.json_model import read_json_model

        module = read_json_model(text, name)
    else:
        from tacopt.text import parse

        module = parse(text, name)
    verify(module)
    take_attributes(module)
    return module


def refuse_json(output: files.PathLike) -> None:
    """Or the file would hold another format than its name says."""
    if Path(output).suffix.lower() == ".json":
        raise TacoptError(f"{output}: JSON is read, but not written; name a .tflite or .mlir file")


def refuse_terminal(path: files.PathLike) -> None:
    is_terminal = sys.stdout.isatty() if path == files.STANDARD_STREAM else _is_terminal(path)
    if is_terminal:
        raise TacoptError("binary output is never sent to a terminal; name a file with -o")


def _is_terminal(path: files.PathLike) -> bool:
    return os.path.realpath(path).startswith(("/dev/tty", "/dev/pts/"))


def write_flatbuffer(module: Operation, stream: BinaryIO, report: Handler) -> list[list[Operation]]:
    """Returns the ops of each subgraph, in the file's order."""
    from tacopt.tflite.writer import write_model

    return write_model(module, stream, lambda text: report(_warning(text)))


def write_scratch(module: Operation, path: Path) -> Path:
    """Write a file that is only to be run, so that no warning about its metadata matters."""
    path.unlink(missing_ok=True)  # A runtime may still have the old one mapped.
    with files.naming(path), path.open("wb") as stream:
        write_flatbuffer(module, stream, lambda _: None)
    return path


def flatbuffer_size(module: Operation, report: Handler) -> int | None:
    """The bytes that the file would have, or None if the module cannot be one."""
    counter = CountingStream()
    try:
        write_flatbuffer(module, cast(BinaryIO, counter), report)
    except TacoptError:
        return None
    return counter.size


class CountingStream:
    """Counts the bytes that are written, and passes them to `stream` if there is one."""

    def __init__(self, stream: BinaryIO | None = None) -> None:
        self._stream, self.size = stream, 0

    def write(self, chunk: bytes) -> None:
        self.size += memoryview(chunk).nbytes
        if self._stream:
            self._stream.write(chunk)


def write_mlir(
    module: Operation,
    path: files.PathLike,
    *,
    locations: bool,
    inline: bool = False,
) -> None:
    from tacopt.text import PrintOptions, print_pieces

    if locations:
        hide_folder(module)
    options = PrintOptions(locations=locations, local_scope=inline)
    files.write_pieces(path, print_pieces(with_attributes(module), options))


def _warning(text: str) -> Diagnostic:
    return Diagnostic("warning", UNKNOWN_LOCATION, text, code="metadata-dropped")
