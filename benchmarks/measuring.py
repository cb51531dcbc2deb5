"""Timing whole processes side by side."""

import os
import subprocess
import sys
import sysconfig
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def installed(name: str) -> Path:
    return Path(sysconfig.get_path("scripts"), name)


def _run(command: Command) -> Usage:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        log = process.stderr.read() if process.stderr else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed:\n{log.decode(errors='replace')[-2000:]}")
    return Usage(time.perf_counter() - start, usage.ru_maxrss / 1024)


def side_by_side(*commands: Command, rounds: int) -> list[Usage]:
    """Each command's best round. They take turns, so that a busy spell slows all alike."""
    results = [[_run(command) for command in commands] for _ in range(rounds)]
    return [min(usages) for usages in zip(*results)]
