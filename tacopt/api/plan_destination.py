"""Putting a plan into the user's folder: all of it or none, and at the cost of no other file."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tacopt import files
from tacopt.errors import TacoptError
from tacopt.runtime.plan_folder import PLAN_FILE, read_manifest

#: An earlier plan owns only files that it lists and that could be ours.
_OURS = re.compile(r"part-\d+\.tflite|metadata-\d+\.bin|files\.zip")


@contextmanager
def replacing_plan(folder: files.PathLike, model: files.PathLike) -> Iterator[Path]:
    """An empty folder, whose content takes the place of the plan in `folder` on success."""
    if os.fspath(folder) in ("", files.STANDARD_STREAM):
        raise TacoptError("a plan is a folder: name one with -o")
    with files.naming(folder):
        destination = Path(os.path.realpath(folder))
        exists = destination.exists()
        if exists and not destination.is_dir():
            raise TacoptError(f"{folder}: not a folder")
        old = _earlier_plan(folder) if exists else []
        if Path(os.path.realpath(model)) in (destination / name for name in old):
            raise TacoptError(f"{model}: it is a part of the plan that would be replaced")
        scratch = (destination if exists else destination.parent) / f".tacopt-{os.urandom(6).hex()}"
        draft = scratch / "new"
        scratch.mkdir()
        try:
            draft.mkdir()
            yield draft
            if exists:
                _exchange(Path(folder), old, draft, scratch)
            else:
                draft.rename(destination)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _earlier_plan(folder: files.PathLike) -> list[str]:
    """Its files, beginning with `plan.json`."""
    if not os.path.lexists(Path(folder, PLAN_FILE)):
        return []
    try:
        manifest = read_manifest(folder)
    except TacoptError as error:
        raise TacoptError(f"{error}; it is left as it is, so choose another folder") from None
    listed = [part.file for part in manifest.parts] + [it.file for it in manifest.attachments]
    owned = (name for name in dict.fromkeys(listed) if _OURS.fullmatch(name))
    return [PLAN_FILE, *(name for name in owned if Path(folder, name).is_file())]


def _exchange(folder: Path, old: Sequence[str], draft: Path, bin: Path) -> None:
    """`plan.json` leaves first and comes last, so that it is never seen with the wrong parts."""
    new = sorted((path.name for path in draft.iterdir()), key=lambda it: (it == PLAN_FILE, it))
    for name in new:
        if name not in old and os.path.lexists(folder / name):
            raise TacoptError(f"{folder / name}: it is in the way, and belongs to no earlier plan")
    moves = [(folder / name, bin / name) for name in old]
    moves += [(draft / name, folder / name) for name in new]
    done = []
    try:
        for source, target in moves:
            source.rename(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise
