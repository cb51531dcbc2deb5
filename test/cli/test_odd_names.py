"""Names with letters that the terminal lacks, or with its controls, in reports and in errors."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.commands import run_here
from support.models import compile_mlir
from support.splitting import T, cpu, gpu

import tacopt

ODD = "é名\x1b[31m\x9b2J"
QUOTED = ODD.replace("\x1b", r"\1B")
BODY = gpu("a", "x") + cpu("y", "a").replace("\n", f' loc("{QUOTED}")\n')
TEXT = f"""func.func @main(%x: {T}) -> {T}
    attributes {{tf.entry_function = {{inputs = "in{QUOTED}", outputs = "out{QUOTED}"}}}} {{
  {BODY} return %y : {T}
}}"""
FILE = f"{ODD}.tflite"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(FILE).write_bytes(compile_mlir(TEXT))
    Path("bad.mlir").write_text(f'"func.call"() {{callee = @"{QUOTED}"}} : () -> ()', "utf-8")
    Path("bad.toml").write_text(f"format = 1\n{json.dumps(ODD)} = 1")
    np.savez("other.npz", other=np.zeros(1))


@pytest.mark.parametrize(
    ("line", "status", "encoding"),
    [
        ("tacopt plan FILE", 0, "ascii"),
        ("tacopt plan FILE FILE", 0, "cp1252"),
        ("tacopt convert FILE -o FILE --no-verify", 0, "cp437"),
        ("tacopt split FILE -o ODD --no-verify", 0, "ascii"),
        ("tacopt verify FILE FILE", 0, "cp1252"),
        ("tacopt verify FILE FILE --inputs other.npz", 1, "utf-8"),
        ("tacopt plan FILE --input-shape other=1", 1, "utf-8"),
        ("tacopt plan FILE --outputs other", 1, "utf-8"),
        ("tacopt plan FILE --target bad.toml", 1, "utf-8"),
        ("tacopt plan ODD", 1, "utf-8"),
        ("tacopt split FILE FILE -o parts", 2, "utf-8"),
        ("tacopt update-checks ODD", 1, "utf-8"),
        ("tac-translate bad.mlir -o out", 1, "utf-8"),
        ("tac-opt-all-backends bad.mlir", 1, "utf-8"),
    ],
)
def test_a_name_is_shown_as_text(line, status, encoding):
    words = [{"FILE": FILE, "ODD": ODD}.get(word, word) for word in line.split()]
    done = run_here(*words, encoding=encoding)
    shown = done.stdout + done.stderr
    assert done.status == status, shown
    assert "[31m" in shown and shown.replace("\n", "").isprintable()
    assert encoding == "utf-8" or r"\u540d" in shown


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "utf-8"])
@pytest.mark.parametrize("more", [["plan"], ["plan", FILE], ["split", "--no-verify", "-o", "p"]])
def test_json_means_the_same_in_every_encoding(more, encoding):
    done = run_here("tacopt", *more, FILE, "--json", encoding=encoding)
    assert done.stdout.isascii() and ODD[:2] in str(json.loads(done.stdout))


def test_an_exception_shows_the_name_as_text():
    with pytest.raises(tacopt.TacoptError) as unknown:
        tacopt.plan(FILE, input_shapes={"other\nline": [1]})
    with pytest.raises(tacopt.TacoptError) as absent:
        tacopt.plan(ODD)
    for error in (unknown.value, absent.value):
        assert r"é名\x1b[31m\x9b2J" in str(error) and str(error).isprintable()
