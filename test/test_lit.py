"""Runs the lit suites, so that one command runs every test."""

import subprocess
from pathlib import Path

import pytest
from support.filecheck import LLVM_FILECHECK
from support.needs import CORPUS, needs_corpus

ROOT = Path(__file__).parent.parent
BOTH_FILECHECKS = ROOT / "test" / "support" / "both-filechecks"
FOLDERS = sorted({path.parent for path in (ROOT / "test").glob("*/*.mlir")})


def lit(*arguments):
    filecheck = [f"-Dfilecheck={BOTH_FILECHECKS}"] if LLVM_FILECHECK else []
    done = subprocess.run(["lit", "-sv", *filecheck, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_own_suite(folder):
    lit(folder)


@needs_corpus
@pytest.mark.parametrize("suite", ["tac_suite", "tf_suite"])
def test_outside_suite(suite):
    lit(ROOT, "-D", f"suite={CORPUS / suite}")
