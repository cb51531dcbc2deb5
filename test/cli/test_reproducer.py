"""The RUN line of a crash reproducer, given to lit, fails as the first command did."""

import subprocess
from pathlib import Path

import pytest

from tacopt.cli import opt

FLAG = "-mlir-pass-pipeline-crash-reproducer"
SOURCE = """func.func @main(%x: i32) -> i32 attributes {note = "RUN: false"} {
  return %x : i32
}
"""


@pytest.fixture(autouse=True)
def faulty_passes(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent / "Inputs" / "faulty"))
    monkeypatch.chdir(tmp_path)
    Path("in.mlir").write_text(SOURCE)
    Path("suite").mkdir()


def run(*words):
    return subprocess.run(words, capture_output=True, text=True)


def repeated(*words):
    assert run(opt.PROGRAM, "in.mlir", *words, f"{FLAG}=suite/again.mlir").returncode == 1
    Path("suite/lit.cfg.py").write_text(
        "from tacopt.extend import configure_lit\nconfigure_lit(config)\n"
        "config.test_source_root = __file__.removesuffix('lit.cfg.py')"
    )
    done = run("lit", "-v", "suite")
    assert done.returncode == 1
    return done.stdout


def test_options_and_files_reach_the_pass_again():
    Path("board.toml").write_text('format = 1\n[devices.CPU]\nops = ["*"]\n')
    shown = repeated(
        "-target=board.toml",
        "-verify-each=false",
        "-tfl-target-annotation=device-specs=CPU",
        "-test-break",
        """-test-crash=message="it's 100%s; $HOME\"""",
    )
    assert "ValueError: it's 100%s; $HOME" in shown


def test_a_pass_that_leaves_invalid_ir():
    assert "error: 'func.return' op" in repeated("-cse", "-test-break")


def test_nothing_is_written_without_a_failure():
    assert opt.run(["in.mlir", "-cse", f"{FLAG}=again.mlir"]) == 0
    assert not Path("again.mlir").exists()


def test_the_input_is_not_overwritten():
    done = run(opt.PROGRAM, "in.mlir", "-test-crash", f"{FLAG}=in.mlir")
    assert "would overwrite" in done.stderr
    assert Path("in.mlir").read_text() == SOURCE


def test_a_bad_path_does_not_hide_the_failure():
    done = run(opt.PROGRAM, "in.mlir", "-test-crash", f"{FLAG}=in.mlir/again.mlir")
    assert "no reproducer was written: in.mlir/again.mlir" in done.stderr
    assert "ValueError: no luck" in done.stderr
