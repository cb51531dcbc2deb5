"""A page is passed on to others, who need not learn where a user keeps their files."""

import os
import re
from collections.abc import Callable
from pathlib import Path, PurePath

from tacopt.files import STANDARD_STREAM
from tacopt.report.next_steps import Request

#: The options whose values can be paths.
_FILES = ("target", "filters", "inputs")


def _paths(request: Request) -> list[str]:
    target, *others = (str(request.options.get(name) or "") for name in _FILES)
    is_file = target.endswith(".toml") or os.sep in target
    given = request.model, request.output, *others, *[target] * is_file
    return [path for path in given if path not in ("", STANDARD_STREAM)]


def _from_folder_of(model: str, path: str) -> str | None:
    """None if the way to `path` would tell of folders outside the user's project."""
    folder, file = Path(model).parent.resolve(), Path(path).parent.resolve() / Path(path).name
    for project in (folder, Path.cwd()):
        if folder.is_relative_to(project) and file.is_relative_to(project):
            return os.path.relpath(file, folder)
    return None


def localized(request: Request) -> tuple[Request, list[str]]:
    """The request as it would be made in the model's folder, and the inputs that are not there."""
    ways = {path: _from_folder_of(request.model, path) for path in _paths(request)}
    names = {path: way or PurePath(path).name for path, way in ways.items()}
    options = dict(request.options)
    options |= {key: names[str(options[key])] for key in _FILES if str(options.get(key)) in names}
    model = "model.tflite" if request.model == STANDARD_STREAM else PurePath(request.model).name
    output = names.get(request.output, request.output)
    missing = [names[path] for path, way in ways.items() if not way and path != request.output]
    # Without its folder, the output's name could be that of the model, or of another file.
    return Request(model, options, output, request.failure, ways.get(request.output) or ""), missing


def without_folders(request: Request) -> Callable[[str], str]:
    """A function that takes the folders off the request's files, wherever a sentence has them."""
    spellings = {it for path in _paths(request) for it in (path, str(PurePath(path)))}
    paths = sorted((it for it in spellings if PurePath(it).name not in (it, "")), key=len)
    pattern = re.compile("|".join(map(re.escape, reversed(paths))) or "(?!)")
    return lambda text: pattern.sub(lambda found: PurePath(found[0]).name, text)
