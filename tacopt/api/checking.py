"""Comparing what a job made with the model that it began from, before anything is written."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from tacopt import files
from tacopt.api.planning import Job
from tacopt.errors import TacoptError
from tacopt.ir import CompileError, Operation
from tacopt.rewrites.catalog import LOWERINGS
from tacopt.rewrites.lowering import Exactness
from tacopt.runtime.compare import Verdict
from tacopt.runtime.verify import Verification, verify
from tacopt.tflite.writer import write_model


def check_result(
    job: Job, result: Operation | Path, lowerings: Sequence[str], inputs: files.PathLike | None
) -> Verification:
    """`result` is a module or a plan folder. Raises `TacoptError` if its outputs differ."""
    with tempfile.TemporaryDirectory(prefix="tacopt-") as scratch:
        try:
            original = job.flatbuffer or _written(job.original, Path(scratch, "original.tflite"))
        except CompileError as error:
            reason = f"the original cannot be a flatbuffer: {error.diagnostic.message}"
            return Verification(Verdict.NOT_VERIFIED, reason)
        if isinstance(result, Operation):
            result = _written(result, Path(scratch, "converted.tflite"))
        verification = verify(original, result, inputs=inputs)
    if verification.verdict is Verdict.DIFFERENT:
        problem = f"the result differs, so nothing was written: {verification.reason}"
        raise TacoptError(f"{job.name}: {problem}{_suspects(lowerings)}")
    return verification


def _suspects(lowerings: Sequence[str]) -> str:
    known = (LOWERINGS[name] for name in lowerings if name in LOWERINGS)
    rounding = ", ".join(each.name for each in known if each.exactness > Exactness.BITWISE)
    return rounding and f". Pin to the CPU the ops of a rewrite that rounds: {rounding}"


def doubts(verification: Verification) -> Iterator[str]:
    if not verification.same:
        yield f"written, but not verified: {verification.reason}"


def _written(module: Operation, path: Path) -> Path:
    with files.replacing(path) as stream:
        write_model(module, stream, lambda _: None)
    return path
