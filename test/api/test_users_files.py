"""No command harms a file that it was not asked to replace, or trusts one that has changed."""

import gc
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from support.models import compile_mlir
from support.splitting import SANDWICH

import tacopt
from tacopt import files, watching
from tacopt.api.translation import Translation
from tacopt.models import formats as model_files

EXAMPLE = (Path(__file__).parents[2] / "examples" / "tagger.mlir").read_text()
MODEL = Path("m.tflite")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MODEL.write_bytes(compile_mlir(EXAMPLE))
    before = os.umask(0o022)
    yield
    os.umask(before)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def mode(path):
    return Path(path).stat().st_mode & 0o777


def command(line):
    return subprocess.run(line.split(), capture_output=True, text=True)


def replace():
    shutil.copy(MODEL, "other")
    Path("other").replace(MODEL)


def rewrite():
    before = MODEL.stat()
    with MODEL.open("r+b") as stream:
        stream.write(bytes(before.st_size))
    os.utime(MODEL, ns=(before.st_atime_ns, before.st_mtime_ns))


JOBS = {
    "plan": lambda: tacopt.plan(MODEL),
    "convert": lambda: tacopt.convert(MODEL, "out.tflite"),
    "copy": lambda: tacopt.convert(MODEL, "out.tflite", devices=["CPU"]),
    "onto itself": lambda: tacopt.convert(MODEL, MODEL, verify=False),
    "text": lambda: tacopt.convert(MODEL, "out.mlir", verify=False),
    "split": lambda: tacopt.split(MODEL, "parts", verify=False),
    "translate": lambda: tacopt.run_tac(MODEL, ["GPU"], "out.tflite"),
}


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("change", [replace, rewrite, MODEL.unlink])
def test_a_model_that_changes_is_an_error_and_nothing_is_written(job, change, monkeypatch):
    left = {}
    monkeypatch.setattr(model_files, "verify", lambda _: (change(), left.update(contents())))
    with pytest.raises(tacopt.TacoptError, match=r"m\.tflite: the file changed"):
        JOBS[job]()
    assert contents() == left and not Path("parts").exists()


def test_a_model_that_is_cut_short_does_not_kill_the_process():
    script = """if True:
        import os, tacopt.models.formats, tacopt.cli.translate
        tacopt.models.formats.verify = lambda _: os.truncate("m.tflite", 0)
        exit(tacopt.cli.translate.main())"""
    words = [sys.executable, "-c", script, MODEL, "-device-specs=GPU", "-o", "out.tflite"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 1 and "the file changed" in done.stderr
    assert contents() == {MODEL: b""}


def test_a_model_can_be_converted_onto_itself_with_pictures():
    done = command("tacopt convert m.tflite -o m.tflite --no-verify --html p --model-explorer o")
    assert done.returncode == 0 and set(map(str, contents())) == {"m.tflite", "p", "o"}
    assert tacopt.plan(MODEL).before.status == "full"


def holders(path):
    """The mappings and open handles of a file, in any process that can be looked into."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            found += [it for it in (process / "maps").read_text().splitlines() if it.endswith(path)]
            found += [it for it in (process / "fd").iterdir() if os.path.realpath(it) == path]
    return found


def without_room(monkeypatch):
    def full(**_):
        return Path("/dev/full").open("r+b")

    monkeypatch.setattr(watching, "tempfile", type(tempfile)("tempfile"))
    watching.tempfile.TemporaryFile = full


ONTO_ITSELF = {
    "convert": lambda: tacopt.convert(MODEL, MODEL),
    "copy": lambda: tacopt.convert(MODEL, MODEL, devices=["CPU"], verify=False),
    "translate": lambda: tacopt.run_tac(MODEL, ["GPU"], MODEL),
    "after verifying": lambda: (
        tacopt.verify(MODEL, MODEL, on="GPU"),
        tacopt.convert(MODEL, MODEL, verify=False),
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize(
    ("job", "has_room"), [*((job, True) for job in ONTO_ITSELF), ("copy", False)]
)
def test_nothing_holds_a_file_when_it_is_replaced(job, has_room, monkeypatch, request):
    seen, move = [], Path.replace

    def spy(draft, destination):
        seen.append(holders(str(destination)))
        return move(draft, destination)

    monkeypatch.setattr(Path, "replace", spy)
    if not has_room:
        without_room(monkeypatch)
    gc.disable()
    request.addfinalizer(gc.enable)
    ONTO_ITSELF[job]()
    assert seen == [[]]


@pytest.mark.parametrize(
    "line",
    [
        "tacopt plan m.tflite --target mine.toml --html mine.toml",
        "tacopt plan m.tflite --target mine.toml --model-explorer base.toml",
        "tacopt plan m.tflite --filters filters --html link",
        "tacopt convert m.tflite -o out --inputs in.npz --html in.npz",
        "tacopt convert m.tflite -o in.npz --inputs in.npz --no-verify",
        "tacopt convert m.tflite -o base.toml --target mine.toml",
        "tac-translate m.tflite -o base.toml -target mine.toml",
        "tac-translate m.tflite -o filters -filters filters",
        "tac-translate m.tflite -o f.tflite -filters f.rtmeta -export-runtime-metadata",
        "tac-opt-all-backends m.mlir -o base.toml -target mine.toml",
        "tac-opt-all-backends m.mlir -o filters -tfl-tac-filter=filters=filters",
    ],
)
def test_no_output_replaces_an_input(line):
    Path("base.toml").write_text('format = 1\nextends = "litert"\n')
    Path("mine.toml").write_text('format = 1\nextends = "base.toml"\n')
    Path("m.mlir").write_text(EXAMPLE)
    for name in ("filters", "f.rtmeta"):
        Path(name).write_text("# None yet.\n")
    Path("link").symlink_to("filters")
    np.savez("in.npz")
    before = contents()
    done = command(line)
    assert done.returncode == 1 and "would overwrite a file that this command uses" in done.stderr
    assert contents() == before


def test_a_draft_is_as_private_as_the_file_that_it_replaces():
    MODEL.chmod(0o600)
    with files.replacing(MODEL):
        assert list(map(mode, contents())) == [0o600] * 2
    files.write_text("new", "")
    assert (mode(MODEL), mode("new")) == (0o600, 0o644)


def test_a_private_plan_stays_private_when_it_gains_parts():
    MODEL.write_bytes(compile_mlir(SANDWICH))
    tacopt.split(MODEL, "parts", verify=False, devices=["CPU"])
    Path("parts/part-0.tflite").chmod(0o600)
    tacopt.split(MODEL, "parts", verify=False)
    modes = {path.name: mode(path) for path in Path("parts").iterdir()}
    assert modes == {"plan.json": 0o644} | {f"part-{n}.tflite": 0o600 for n in range(3)}


def export(output):
    Translation(("GPU",), export_runtime_metadata=True).run(MODEL, output, print)
    return Path(output).with_suffix(".rtmeta")


@pytest.mark.parametrize(
    "write",
    [JOBS["convert"], JOBS["copy"], lambda: Translation().run(MODEL, "out.tflite", print)],
)
def test_outdated_runtime_metadata_is_removed(write):
    metadata = export("out.tflite")
    write()
    assert not metadata.exists()


def test_runtime_metadata_that_is_still_true_stays():
    metadata = export("out.tflite")
    tacopt.convert("out.tflite", "out.tflite", devices=["CPU"])
    tacopt.convert("out.tflite", "out.mlir", verify=False)
    tacopt.convert("out.tflite", "out.bin", verify=False)
    assert metadata.exists()
    assert export("out.tflite").exists()


@pytest.mark.parametrize("content", [b"", b"notes\n", bytes(64), compile_mlir(SANDWICH)], ids=len)
def test_another_file_with_that_suffix_stays(content):
    Path("out.rtmeta").write_bytes(content)
    JOBS["translate"]()
    assert Path("out.rtmeta").read_bytes() == content


@pytest.mark.parametrize("name", ["m.tflite", "m.mlir"])
def test_nothing_that_is_written_names_the_inputs_folder(name):
    source = Path("secret", name).absolute()
    source.parent.mkdir()
    source.write_bytes(EXAMPLE.encode() if name == "m.mlir" else MODEL.read_bytes())
    line = f"tacopt convert {source} -o a.mlir --no-verify --html page --model-explorer overlay"
    assert command(line).returncode == 0
    Translation(("GPU",), output_mlir=True, locations=True).run(source, "b.mlir", print)
    tacopt.run_tac(source, ["GPU"], "c.tflite")
    tacopt.split(source, "parts", verify=False)
    written = contents()
    assert [path for path, data in written.items() if b"secret" in data] == []
    naming = ["page", "a.mlir", "b.mlir"] if name == "m.mlir" else ["page"]
    assert all(name.encode() in written[Path(each)] for each in naming)


def test_diagnostics_and_the_pass_driver_keep_the_path():
    source = Path("m.mlir").absolute()
    source.write_text(EXAMPLE)
    assert str(source) in command(f"tac-opt-all-backends {source} -mlir-print-debuginfo").stdout
    source.write_text("?")
    assert command(f"tac-translate {source} -output-mlir").stderr.startswith(f"{source}:1:1")
