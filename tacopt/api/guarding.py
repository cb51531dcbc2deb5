"""What keeps a command's inputs safe from its outputs, and its outputs from a changing input."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import ParamSpec, TypeVar

from tacopt import claims, files
from tacopt.errors import TacoptError
from tacopt.watching import watching

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


@contextmanager
def guarding(model: files.PathLike, output: files.PathLike | None = None) -> Iterator[None]:
    """Work on `model`. `output` may be the model itself, but no other file that is read."""
    with claims.one_command(), watching(model):
        claim_model(model, output)
        yield


def claim_model(model: files.PathLike, output: files.PathLike | None) -> None:
    source = "/dev/stdin" if model == files.STANDARD_STREAM else model
    if output is None or output == files.STANDARD_STREAM:
        claims.claim_input(source)
        return
    files.require_place_for_file(output)
    if not claims.is_same_file(source, output):
        claims.claim_input(source)
    claims.claim_output(output, "the output")


def claim_target(target: files.PathLike, output: files.PathLike) -> None:
    """Claim the files of a target that no pass may ask for. Its faults are the passes' to tell."""
    if target != "tac" and Path(output).is_file():
        from tacopt.targets import load_target

        with suppress(TacoptError):
            load_target(target)


def guarded(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Guard a function of a `model`, and of an `output` or a `folder`. It may take `inputs`."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def run(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        given = signature.bind(*args, **kwargs).arguments
        with guarding(given["model"], given.get("output")):
            if inputs := given.get("inputs"):
                from tacopt.verification.user_inputs import sample_files

                sample_files(inputs)  # That claims them, before any work is done.
            return function(*args, **kwargs)

    return run
