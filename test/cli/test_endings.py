"""Every command under the same misfortunes: it ends cleanly, and leaves no partial file."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "tagger.mlir"
WRITERS = {
    "opt": ["tac-opt-all-backends", "-tfl-target-annotation=device-specs=GPU", "-tac-simplify"],
    "translate": ["tac-translate", "-device-specs=GPU,NNAPI"],
    "convert": ["tacopt", "convert", "--no-verify"],
    "split": ["tacopt", "split", "--no-verify", "--pin", "body=CPU"],
}
PRINTERS = {
    "opt": [*WRITERS["opt"], EXAMPLE],
    "translate": [*WRITERS["translate"], EXAMPLE],
    "plan": ["tacopt", "plan", EXAMPLE],
    "json": ["tacopt", "plan", EXAMPLE, "--json"],
    "targets": ["tacopt", "targets", "litert"],
    "verify": ["tacopt", "verify", EXAMPLE, EXAMPLE],
}
each_writer = pytest.mark.parametrize("command", WRITERS.values(), ids=WRITERS)
each_printer = pytest.mark.parametrize("command", PRINTERS.values(), ids=PRINTERS)


def run(command, limits=None, **options):
    def limit():
        for kind, most in (limits or {}).items():
            resource.setrlimit(kind, (most, most))

    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run(command, preexec_fn=limit, text=True, errors="replace", **options)


@each_printer
def test_a_closed_pipe_ends_it_quietly(command):
    reader, writer = os.pipe()
    os.close(reader)
    done = run(command, stdout=writer)
    os.close(writer)
    assert (done.stderr, done.returncode) == ("", 141)


@pytest.mark.parametrize(("words", "status"), [(["--help"], 141), (["targets", "absent"], 1)])
def test_both_streams_may_go_to_the_closed_pipe(words, status):
    reader, writer = os.pipe()
    os.close(reader)
    buffered = {**os.environ, "PYTHONUNBUFFERED": ""}
    assert run(["tacopt", *words], stdout=writer, stderr=writer, env=buffered).returncode == status
    os.close(writer)


@each_printer
def test_a_full_device_gets_one_line(command):
    with Path("/dev/full").open("wb") as full:
        done = run(command, stdout=full)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1 and "No space left" in done.stderr


@each_writer
def test_a_write_that_fails_half_way_leaves_nothing(command, tmp_path):
    done = run([*command, EXAMPLE, "-o", tmp_path / "a/b/out"], {resource.RLIMIT_FSIZE: 1000})
    assert done.returncode == 1 and done.stderr.count("\n") == 1, done.stderr
    assert list(tmp_path.iterdir()) == []


@each_writer
def test_ctrl_c_ends_it_quietly(command, tmp_path):
    os.mkfifo(tmp_path / "slow")
    words = [*command, tmp_path / "slow", "-o", tmp_path / "out"]
    process = subprocess.Popen(words, stderr=subprocess.PIPE)
    with (tmp_path / "slow").open("w"):  # This returns once the command is reading.
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)
    assert [path.name for path in tmp_path.iterdir()] == ["slow"]


@each_writer
def test_output_does_not_depend_on_the_hash_seed(command, tmp_path):
    results = []
    for seed in ("1", "2"):
        (folder := tmp_path / seed).mkdir()
        environment = {**os.environ, "PYTHONHASHSEED": seed}
        done = run([*command, EXAMPLE, "-o", "out"], cwd=folder, env=environment, check=True)
        written = {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
        results.append((done.stdout, written))
    assert results[0] == results[1] and results[0][1]


HUGE = "tensor<1000000x1000000xf32>"
SPLAT = f"""
func.func @main(%x: {HUGE}) -> {HUGE} {{
  %c = "tfl.pseudo_const"() {{value = dense<1.5> : {HUGE}}} : () -> {HUGE}
  %order = arith.constant dense<[1, 0]> : tensor<2xi32>
  %0 = "tfl.transpose"(%c, %order) : ({HUGE}, tensor<2xi32>) -> {HUGE}
  %1 = tfl.mul %0, %c {{fused_activation_function = "NONE"}} : {HUGE}
  %2 = tfl.sub %x, %1 {{fused_activation_function = "NONE"}} : {HUGE}
  %3 = "tfl.log_softmax"(%2) : ({HUGE}) -> {HUGE}
  return %3 : {HUGE}
}}"""


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ([*WRITERS["opt"], "-canonicalize", "-cse", "-"], 0),
        ([*WRITERS["translate"], "-output-mlir"], 0),
        (["tacopt", "plan", "-"], 0),
        ([*WRITERS["convert"], "-", "-o", "out"], 1),
    ],
)
def test_a_splat_of_a_trillion_elements_is_never_expanded(command, status, tmp_path):
    limits = {resource.RLIMIT_DATA: 2**30, resource.RLIMIT_CPU: 20}
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    done = run(command, limits, input=SPLAT, cwd=tmp_path, env=environment)
    assert done.returncode == status, done.stderr
    assert "a splat of" in done.stderr if status else done.stderr == ""
