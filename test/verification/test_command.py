import subprocess

import numpy as np
import pytest


def tacopt_verify(*words):
    done = subprocess.run(["tacopt", "verify", *words], capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


def test_the_verdict_comes_first_and_names_stay_text(unary):
    model = unary("abs", names=("x", "[red]y"))
    status, out, log = tacopt_verify(model, model)
    assert (status, log) == (0, "")
    assert out.splitlines()[0] == "identical: every output is equal, in 4 runs"
    assert out.splitlines()[2].split()[:3] == ["[red]y", "identical", "0"]


def test_given_inputs_replace_the_seeded_ones(unary, tmp_path):
    models = unary("abs"), unary("relu")
    np.savez(tmp_path / "positive.npz", x=np.ones((2, 8), np.float32))
    assert tacopt_verify(*models)[0] == 1
    assert tacopt_verify(*models, "--inputs", tmp_path / "positive.npz")[0] == 0


def test_what_cannot_be_verified_has_its_own_status(unary):
    always_nan = unary("cos", "exp", "neg", "log")
    status, out, log = tacopt_verify(always_nan, always_nan)
    assert (status, log) == (3, "")
    assert out.startswith("not verified: output 'y' is always NaN")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "not a .tflite model: the file is empty"),
        (lambda data: data[: len(data) // 2], "the model is truncated or damaged"),
    ],
)
def test_a_bad_file_gets_one_line(unary, damage, cause):
    good, bad = unary("abs"), unary("abs")
    bad.write_bytes(damage(good.read_bytes()))
    assert tacopt_verify(bad, good) == (1, "", f"tacopt: error: {bad}: {cause}\n")
