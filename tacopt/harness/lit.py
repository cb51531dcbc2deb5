"""Setting up lit, for this project's suite and for those of other backends."""

import os
import sysconfig
from typing import Any

#: What tests need from the caller's environment, of which lit passes on very little.
_PASSED_ON = ("HOME", "PYTHONPATH", "VK_ICD_FILENAMES", "XDG_CACHE_HOME")


def configure(config: Any, name: str = "tacopt") -> None:
    """Make a lit `config` run `.mlir` files, with tacopt's commands, `FileCheck` and `not`."""
    import tempfile

    from lit.formats import ShTest

    config.name = name
    config.suffixes = [".mlir"]
    config.test_format = ShTest()
    if config.test_exec_root is None:
        scratch = tempfile.TemporaryDirectory(prefix="tacopt-lit-")
        config.test_exec_root = scratch.name
        _scratch_folders.append(scratch)
    tools = sysconfig.get_path("scripts")
    config.environment["PATH"] = tools + os.pathsep + config.environment.get("PATH", "")
    config.environment |= {key: os.environ[key] for key in _PASSED_ON if key in os.environ}
    config.substitutions.append((r"(?<![\w/-])FileCheck(?![\w.-])", "filecheck"))


#: Kept until lit exits, when they remove themselves.
_scratch_folders: list[object] = []
