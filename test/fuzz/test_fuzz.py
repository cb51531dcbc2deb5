"""A short run of each fuzzer, and proof that it sees faults. Each has a process, for its limits."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.needs import samples

INPUTS = {"text": 150, "tflite": 150, "json": 100, "filters": 200, "target": 30, "plan": 200}

FAULTY = """
import os, sys, warnings
from pathlib import Path
from fuzz import engine
from tacopt import TacoptError

def refuse():
    raise TacoptError("refused")

def spin():
    while True:
        pass

ENDINGS = [
    lambda: None,
    refuse,
    lambda: warnings.warn("a warning"),
    lambda: os.write(2, b"noise"),
    lambda: bytes(engine.MEMORY_CAP),
    spin,
]
engine.SECONDS_PER_INPUT = 0.2
engine.cap_memory()
seeds = [{"input": b"x"}]
reader = engine.Reader(lambda: seeds, lambda _, case, __: case, lambda _: ENDINGS.pop()())
tally = engine.fuzz(reader, Path(sys.argv[1]), seed=0, seconds=100, inputs=len(ENDINGS))
print(tally.tried, tally.accepted)
"""


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("reader", INPUTS)
def test_every_input_is_accepted_or_refused(reader, tmp_path):
    count = samples(INPUTS[reader])
    summary = python("-m", "fuzz", reader, "--inputs", count, "--output", tmp_path)
    assert 10 < int(re.search(r"(\d+)% accepted, 0 faults", summary)[1]) < 90


def test_each_kind_of_fault_is_saved(tmp_path):
    assert python("-c", FAULTY, tmp_path).split() == ["6", "1"]
    reports = [path.read_text().splitlines()[-1] for path in sorted(tmp_path.glob("*/fault.txt"))]
    kinds = [report.partition(":")[0] for report in reports]
    assert kinds == ["fuzz.engine.Hang", "MemoryError", "AssertionError", "UserWarning"]
    assert {path.read_bytes() for path in tmp_path.glob("*/input")} == {b"x"}
