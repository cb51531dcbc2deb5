"""Setting up lit, for this project's suite and for those of other backends."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any

#: LLVM's test tools. Run as modules, they hide no program of the same name outside lit.
TOOLS: dict[str, Sequence[str]] = {
    "FileCheck": (sys.executable, "-m", "tacopt.harness.file_check"),
    "count": (sys.executable, "-m", "tacopt.harness.count"),
}

#: What tests need from the caller's environment, of which lit passes on very little.
_PASSED_ON = ("HOME", "PYTHONPATH", "VK_ICD_FILENAMES", "XDG_CACHE_HOME")
#: What follows a path that stands outside quotes, where lit would split it at a space.
_UNQUOTED = r"""(?![\w-])(?=(?:[^'"]|'[^']*'|"[^"]*")*$)"""
#: What comes before the name of a command. lit starts each RUN line with `%dbg(...)`.
_COMMAND_START = r"((?:^|[|;&]|%dbg\([^)]*\))\s*(?:not\s+)*)"

#: Kept until lit exits, when they remove themselves.
_scratch_folders: list[object] = []


def search_path(path: str | None = None) -> str:
    """`path`, or else the environment's, with the folder of tacopt's commands in front."""
    return sysconfig.get_path("scripts") + os.pathsep + (path or os.environ.get("PATH", ""))


def configure_lit(config: Any, name: str = "tacopt") -> None:
    """Make a lit `config` run `.mlir` files, with tacopt's commands and LLVM's test tools."""
    import tempfile

    from lit.formats import ShTest
    from lit.TestingConfig import SubstituteCaptures

    config.name = name
    config.suffixes = [".mlir"]
    config.excludes = {*config.excludes, "Inputs"}
    config.test_format = ShTest()
    if config.test_exec_root is None:
        scratch = tempfile.TemporaryDirectory(prefix="tacopt-lit-")
        config.test_exec_root = scratch.name
        _scratch_folders.append(scratch)
    config.environment["PATH"] = search_path(config.environment.get("PATH"))
    config.environment |= {key: os.environ[key] for key in _PASSED_ON if key in os.environ}
    # lit keeps every core busy, so NumPy's pool of threads would only slow each command's start.
    config.environment.setdefault("OPENBLAS_NUM_THREADS", "1")
    filecheck = _quoted(_chosen_filecheck())
    config.substitutions.append((r"(?<![\w/-])FileCheck(?![\w.-])", filecheck))
    # These are everyday words, so they name a tool only where a command starts.
    for word, tool in {"count": _quoted(TOOLS["count"]), "filecheck": filecheck}.items():
        replacement = SubstituteCaptures(r"\1" + tool.replace("\\", "\\\\"))
        config.substitutions.append((rf"{_COMMAND_START}{word}(?=\s){_UNQUOTED}", replacement))
    config.substitutions += [(path + _UNQUOTED, f'"{path}"') for path in ("%s", "%S", "%p", "%t")]


def _chosen_filecheck() -> Sequence[str]:
    """The program that `lit -D filecheck=PROGRAM` names, or else tacopt's."""
    from traceback import walk_stack

    # lit gives its parameters only to the configuration file that it runs, as a global.
    scopes = (frame.f_globals for frame, _ in walk_stack(sys._getframe()))
    lit_config = next((scope["lit_config"] for scope in scopes if "lit_config" in scope), None)
    if lit_config is None or "filecheck" not in lit_config.params:
        return TOOLS["FileCheck"]
    name = lit_config.params["filecheck"]
    if not (program := shutil.which(name)):
        lit_config.fatal(f"-D filecheck={name}: there is no such program")
    return [str(Path(program or name).absolute())]


def _quoted(words: Sequence[str]) -> str:
    return " ".join(f'"{word}"' for word in words)
