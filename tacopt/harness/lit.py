"""Setting up lit, for this project's suite and for those of other backends."""

import os
import sys
import sysconfig
from typing import Any

#: Run as a module, it is found wherever pip put it.
FILECHECK = (sys.executable, "-m", "filecheck")

#: What tests need from the caller's environment, of which lit passes on very little.
_PASSED_ON = ("HOME", "PYTHONPATH", "VK_ICD_FILENAMES", "XDG_CACHE_HOME")
#: What follows a path that stands outside quotes, where lit would split it at a space.
_UNQUOTED = r"""(?![\w-])(?=(?:[^'"]|'[^']*'|"[^"]*")*$)"""

#: Kept until lit exits, when they remove themselves.
_scratch_folders: list[object] = []


def search_path(path: str | None = None) -> str:
    """`path`, or else the environment's, with the folder of tacopt's commands in front."""
    return sysconfig.get_path("scripts") + os.pathsep + (path or os.environ.get("PATH", ""))


def configure(config: Any, name: str = "tacopt") -> None:
    """Make a lit `config` run `.mlir` files, with tacopt's commands, `FileCheck` and `not`."""
    import tempfile

    from lit.formats import ShTest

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
    filecheck = " ".join(f'"{word}"' for word in FILECHECK)
    config.substitutions.append((r"(?<![\w/-])FileCheck(?![\w.-])", filecheck))
    config.substitutions += [(path + _UNQUOTED, f'"{path}"') for path in ("%s", "%S", "%p", "%t")]
