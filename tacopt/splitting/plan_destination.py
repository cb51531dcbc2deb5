"""Putting a plan into the user's folder: all of it or none, and at the cost of no other file."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tacopt import files
from tacopt.claims import claim_output
from tacopt.errors import TacoptError
from tacopt.splitting.plan_folder import PLAN_FILE, read_manifest
from tacopt.watching import require_unchanged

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
        if exists:
            _claim_earlier_plan(folder, model)
        scratch = (destination if exists else destination.parent) / f".tacopt-{os.urandom(6).hex()}"
        with files.making(destination.parent):
            scratch.mkdir(mode=0o700)  # The parts get their modes only once they are whole.
            try:
                (draft := scratch / "new").mkdir()
                yield draft
                require_unchanged()
                if exists or not _moved_whole(draft, destination):
                    _replace_plan(Path(folder), draft, scratch)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)


def _claim_earlier_plan(folder: files.PathLike, model: files.PathLike) -> None:
    with _locked(folder):
        old = _earlier_plan(folder)
    if Path(os.path.realpath(model)) in (Path(os.path.realpath(folder), name) for name in old):
        raise TacoptError(f"{model}: it is a part of the plan that would be replaced")
    for name in old:
        claim_output(Path(folder, name), "the new plan")


def _moved_whole(draft: Path, destination: Path) -> bool:
    """False if another command has made the folder meanwhile."""
    try:
        draft.rename(destination)
    except OSError:
        if not destination.is_dir():
            raise
        return False
    return True


def _replace_plan(folder: Path, draft: Path, bin: Path) -> None:
    """The plan that goes is the one that is there now, which may be another command's."""
    with _locked(folder):
        old = _earlier_plan(folder)
        _keep_access(folder, old, draft)
        _exchange(folder, old, draft, bin)


@contextmanager
def _locked(folder: files.PathLike) -> Iterator[None]:
    """The lock is on the folder itself, so it leaves no file behind, and ends with its process."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # Some network file systems have no locks.
                stack.callback(os.close, handle := os.open(folder, os.O_RDONLY))
                fcntl.flock(handle, fcntl.LOCK_EX)
        yield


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


def _keep_access(folder: Path, old: Sequence[str], draft: Path) -> None:
    """A file is as private as the one that it replaces, or else as the most private of the plan."""
    before = {name: (folder / name).stat() for name in old}
    strictest = min(before.values(), key=lambda it: (it.st_mode & 0o077).bit_count(), default=None)
    for path in draft.iterdir():
        if status := before.get(path.name, strictest):
            files.copy_access(status, path)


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
