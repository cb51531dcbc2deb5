"""What `tacopt reduce` does."""

import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tacopt import claims, files
from tacopt.analysis.effects import is_copied
from tacopt.api.guarding import guarded
from tacopt.dialects import func, spec_of
from tacopt.errors import TacoptError
from tacopt.ir import CompileError, Operation
from tacopt.models.formats import (
    load_model,
    refuse_json,
    refuse_terminal,
    write_flatbuffer,
    write_mlir,
)
from tacopt.progress import show_progress
from tacopt.rewrites.reduction import excerpt, shrink
from tacopt.tflite.reader import is_flatbuffer, map_file

_SPARE_TESTS = 200


@guarded
def reduce(
    model: files.PathLike, output: files.PathLike, command: str, timeout: float
) -> tuple[int, int]:
    """Write the fewest ops of `model` on which `command` fails as it does on all.

    Returns how many ops there were, and how many are left.
    """
    claims.claim_input(model)  # Unlike a converted model, the result cannot take its place.
    refuse_json(output)
    module = load_model(model)
    is_binary = Path(model).is_file() and is_flatbuffer(map_file(model))
    suffix = ".tflite" if is_binary else ".mlir"
    as_binary = Path(output).suffix.lower() == ".tflite"
    if as_binary:
        refuse_terminal(output)
    with tempfile.TemporaryDirectory(prefix="tacopt-") as scratch:
        test = _Test(command, timeout, Path(scratch, f"candidate{suffix}"))
        if (wanted := test.status(module)) == 0:
            raise TacoptError(f"the test passes on {model}; it must fail on what is to be kept")

        def is_faulty(ops: Sequence[Operation]) -> bool:
            try:
                return test.status(excerpt(module, ops).module) == wanted
            except CompileError:  # These ops cannot be a file by themselves.
                return False

        groups = [_ops_of(function) for function in func.functions(module)]
        ops = next((ops for ops in groups if ops and is_faulty(ops)), None)
        if ops is None:
            raise TacoptError("the test does not fail in the same way on any one function alone")
        while len(fewer := shrink(ops, is_faulty, _SPARE_TESTS)) < len(ops):
            ops = fewer
    _write(excerpt(module, ops).module, output, as_binary=as_binary)
    return sum(map(len, groups)), len(ops)


def _ops_of(function: Operation) -> list[Operation]:
    if len(function.regions[0].blocks) > 1:
        return []
    ops = (op for op in function.body if not spec_of(op).terminator)
    return [op for op in ops if not (op.results and all(map(is_copied, op.results)))]


def _write(module: Operation, path: files.PathLike, *, as_binary: bool) -> None:
    if as_binary:
        with files.replacing(path) as stream:
            write_flatbuffer(module, stream, lambda _: None)
    else:
        write_mlir(module, path, locations=True, inline=True)


class _Test:
    def __init__(self, command: str, timeout: float, path: Path) -> None:
        try:
            words = shlex.split(command)
        except ValueError as error:
            raise TacoptError(f"--test: {error}") from None
        if not words:
            raise TacoptError("--test needs a command")
        words += [] if any("%s" in word for word in words) else ["%s"]
        self._words = [word.replace("%s", str(path)) for word in words]
        self._timeout, self._path, self._runs = timeout, path, 0

    def status(self, module: Operation) -> int | None:
        """None if the command does not end in time."""
        _write(module, self._path, as_binary=self._path.suffix == ".tflite")
        self._runs += 1
        show_progress(f"Reducing: test {self._runs}")
        quiet = subprocess.DEVNULL
        try:
            with files.naming(self._words[0]):
                return subprocess.call(
                    self._words, stdin=quiet, stdout=quiet, stderr=quiet, timeout=self._timeout
                )
        except subprocess.TimeoutExpired:
            return None
