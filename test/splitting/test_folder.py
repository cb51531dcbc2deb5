"""Reading a plan folder that is damaged, and writing one beside other files."""

import io
import json
import re
import shutil
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import tflite_files as tflite
from support.splitting import SANDWICH, from_x_to_y, gpu, saved

import tacopt
from tacopt.splitting.plan_destination import replacing_plan


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    tacopt.split(saved(SANDWICH, folder), folder / "plan", verify=False)
    return folder


@pytest.fixture
def model(made):
    return made / "my model.tflite"


@pytest.fixture
def plan(made, tmp_path):
    return shutil.copytree(made / "plan", tmp_path / "my plan")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def change(plan, place, value):
    data = table = json.loads((plan / "plan.json").read_text())
    *outer, last = (int(key) if key.isdigit() else key for key in place.split("/"))
    for key in outer:
        table = table[key]
    table[last] = value
    (plan / "plan.json").write_text(json.dumps(data))


STEP = "signatures/serve/steps/0"


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("format", 2, "its format is 2, and this tacopt reads 1"),
        ("parts", 3, "Expected `array`, got `int` - at `$.parts`"),
        ("parts/1/file", "gone.tflite", "part 'gone.tflite' is missing"),
        ("parts/1/file", "../part-1.tflite", "stays inside the folder"),
        ("parts/1/file", "a\0", "has no proper file name"),
        ("parts/1/file", "plan.json", "plan.json: not a .tflite model"),
        ("signatures", {}, "length >= 1"),
        (f"{STEP}/part", -1, "step 0: there is no part -1"),
        (f"{STEP}/part", 2, "step 0: part-2.tflite has no signature 'step_0'"),
        (f"{STEP}/inputs", ["y"], "step 0: nothing before it makes 'y'"),
        (f"{STEP}/inputs", [], "step 0: the inputs of part-0.tflite are ['x'], not []"),
        ("signatures/serve/inputs/z", "y", "step 2: 'y' is made a second time"),
        ("signatures/serve/inputs/z", "x", "two of its inputs are the same tensor"),
        ("signatures/serve/outputs/y", "z", "signature 'serve': no step makes 'z'"),
        ("tensors", {}, "'x' is not among the tensors"),
        ("tensors/y/type", "int8", "'y' has another type in part-2.tflite"),
        ("tensors/x/shape", [1, 2, 2, 5], "'x' has another shape in part-0.tflite"),
    ],
)
def test_a_damaged_plan_is_refused(model, plan, place, value, message):
    change(plan, place, value)
    for use in (tacopt.load_plan, lambda folder: tacopt.verify(model, folder)):
        with pytest.raises(tacopt.TacoptError, match=re.escape(message)):
            use(plan)


def test_a_part_may_not_be_reached_by_a_link_or_an_absolute_path(made, plan):
    (plan / "part-0.tflite").unlink()
    (plan / "part-0.tflite").symlink_to(made / "plan/part-0.tflite")
    with pytest.raises(tacopt.TacoptError, match="stays inside the folder"):
        tacopt.load_plan(plan)
    change(plan, "parts/0/file", str(plan / "part-1.tflite"))
    with pytest.raises(tacopt.TacoptError, match="must be a relative path"):
        tacopt.load_plan(plan)


def test_a_folder_without_a_plan_is_refused(model, tmp_path):
    with pytest.raises(tacopt.TacoptError, match="not a plan folder"):
        tacopt.verify(model, tmp_path)


def test_a_plan_as_an_editor_saves_it_is_the_same_plan(model, plan):
    text = json.dumps(json.loads((plan / "plan.json").read_text()), indent=1, sort_keys=True)
    (plan / "plan.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    inputs = {"x": np.ones((1, 2, 2, 4), np.float32)}
    assert tacopt.verify(model, plan, inputs=inputs).verdict == "identical"


def test_the_plan_of_another_model_is_different(plan, tmp_path):
    same_interface = saved(from_x_to_y(gpu("y", "x"), key="serve"), tmp_path)
    assert tacopt.verify(same_interface, plan).verdict == "different"
    other_key = saved(from_x_to_y(gpu("y", "x"), key="other"), tmp_path)
    assert tacopt.verify(other_key, plan).reason == "the signatures are ['serve'], were ['other']"


def test_a_new_plan_removes_the_old_one_and_nothing_else(model, plan):
    (plan / "notes.txt").write_text("mine")
    (plan / "part-7.tflite").write_text("mine too")
    change(plan, "attachments", [{"name": "", "file": "notes.txt"}])
    tacopt.split(model, plan, devices=["CPU"], verify=False)
    names = {path.name for path in plan.iterdir()}
    assert names == {"plan.json", "part-0.tflite", "notes.txt", "part-7.tflite"}


@pytest.mark.parametrize(
    ("name", "message"), [("part-1.tflite", "is in the way"), ("plan.json", "left as it is")]
)
def test_a_file_of_the_user_is_never_replaced(model, tmp_path, name, message):
    (tmp_path / name).write_text('{"mine": true}')
    before = contents(tmp_path)
    with pytest.raises(tacopt.TacoptError, match=message):
        tacopt.split(model, tmp_path, verify=False)
    assert contents(tmp_path) == before


def test_a_part_cannot_replace_its_own_plan(plan):
    with pytest.raises(tacopt.TacoptError, match="a part of the plan that would be replaced"):
        tacopt.split(plan / "part-0.tflite", plan)


@pytest.mark.parametrize("failing", range(6))
def test_a_failure_while_replacing_brings_back_the_old_plan(model, plan, monkeypatch, failing):
    calls, rename = iter(range(99)), Path.rename

    def unreliable(source, target):
        if next(calls) == failing:
            raise OSError(5, "Input/output error")
        return rename(source, target)

    before = contents(plan)
    monkeypatch.setattr(Path, "rename", unreliable)
    with pytest.raises(tacopt.TacoptError, match="Input/output error"):
        tacopt.split(model, plan, devices=["CPU"], verify=False)
    assert contents(plan) == before


def test_parts_that_differ_are_not_written(model, tmp_path, monkeypatch):
    def miscompile(module, *_):
        next(op for op in module.walk() if op.name == "tfl.tanh").name = "tfl.logistic"
        return []

    monkeypatch.setattr("tacopt.splitting.placing.simplify", miscompile)
    with pytest.raises(tacopt.TacoptError, match="the result differs, so nothing was written"):
        tacopt.split(model, tmp_path / "plan")
    assert contents(tmp_path) == {}


def test_metadata_and_the_zip_are_kept_or_missed_aloud(tmp_path):
    def graph(name):
        tensors = [tflite.tensor("x"), tflite.tensor("y")]
        return tflite.subgraph(tensors, [tflite.operator("TANH", [0], [1])], name=name)

    metadata = [("../labels", b"cat"), ("OfflineMemoryAllocation", b"1234")]
    stream = io.BytesIO(tflite.pack(tflite.model(graph("main"), metadata=metadata)))
    with zipfile.ZipFile(stream, "a") as archive:
        archive.writestr("labels.txt", "dog")
    (tmp_path / "model.tflite").write_bytes(stream.getvalue())
    result = tacopt.split(tmp_path / "model.tflite", tmp_path / "plan", verify=False)
    attachments = json.loads((tmp_path / "plan/plan.json").read_text())["attachments"]
    kept = {each["name"]: tmp_path / "plan" / each["file"] for each in attachments}
    assert kept.pop("../labels").read_bytes() == b"cat"
    assert zipfile.Path(kept.pop("appended zip"), "labels.txt").read_bytes() == b"dog"
    assert not kept
    assert [warning.partition(":")[0] for warning in result.report.warnings] == [
        "dropped the metadata 'OfflineMemoryAllocation'",
    ]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    tacopt.split(saved(from_x_to_y(gpu("y", "x")), folder), folder / "plan", verify=False)
    return folder / "plan"


def by_name(folder):
    return {path.name: data for path, data in contents(folder).items()}


@pytest.mark.parametrize("before", ["nothing", "an empty folder", "a plan"])
def test_a_plan_replaces_one_that_was_written_meanwhile(model, small, tmp_path, before):
    folder = tmp_path / "parts"
    if before == "a plan":
        shutil.copytree(small, folder)
    elif before == "an empty folder":
        folder.mkdir()
    with replacing_plan(folder, model) as draft:
        shutil.copytree(small, draft, dirs_exist_ok=True)
        tacopt.split(model, folder, verify=False)
    assert by_name(folder) == by_name(small) and list(tmp_path.iterdir()) == [folder]


def test_plans_that_end_together_take_turns(made, model, small, plan, monkeypatch):
    together, rename = threading.Barrier(2, timeout=30), Path.rename
    monkeypatch.setattr(Path, "rename", lambda *paths: (time.sleep(0.005), rename(*paths)))

    def write(source):
        with replacing_plan(plan, model) as draft:
            shutil.copytree(source, draft, dirs_exist_ok=True)
            together.wait()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, [small, made / "plan"]))
    assert by_name(plan) in (by_name(small), by_name(made / "plan"))
