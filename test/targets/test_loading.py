"""Reading target files, and what `extends` does."""

import re
from pathlib import Path

import pytest
from support.passes import verified

import tacopt
from tacopt.errors import TacoptError
from tacopt.rewrites.catalog import LOWERINGS
from tacopt.targets import load_target, schema, tensors

BASE = """
description = "base"
transfer = { fixed = 3, per_byte = 2 }
calibration = { machine = "old", runs = 9 }
[devices.CPU]
ops = ["*"]
[devices.NPU]
ops = ["relu*", "tanh"]
more_ops = ["exp"]
except_ops = ["relu6"]
launch = 7
lowerings = ["squeeze_as_reshape", "sub_as_add"]
more_lowerings = ["add_n_as_adds"]
[devices.NPU.rules.rank]
except_ops = ["exp"]
require = { max_rank = 2 }
reason = "above rank 2"
advice = "reshape"
[devices.NPU.costs.other]
fixed = 1
per = { output_elements = 10 }
[devices.NPU.costs.tanh]
ops = ["tanh"]
fixed = 5
"""
NAMES = ["relu", "relu6", "tanh", "exp", "abs"]


def op(name, shape="2x2"):
    type = f"tensor<{shape}xf32>"
    text = f'func.func @f(%x: {type}) {{ %0 = "tfl.{name}"(%x) : ({type}) -> {type}\n return }}'
    return next(each for each in verified(text).walk() if each.dialect == "tfl")


@pytest.fixture
def child(tmp_path):
    def load(text, base=BASE):
        (tmp_path / "base.toml").write_text(f"format = 1\n{base}")
        (tmp_path / "child.toml").write_text(f'format = 1\nextends = "base.toml"\n{text}')
        return load_target(tmp_path / "child.toml")

    return load


def npu(child, text, base=BASE):
    return child(f"[devices.npu]\n{text}", base).devices["NPU"]


@pytest.mark.parametrize("name", ["litert", "tac"])
def test_every_lowering_of_a_built_in_target_exists(name):
    named = [n for device in load_target(name).devices.values() for n in device.lowering_names]
    named += [n for device in load_target(name).devices.values() for n in device.table.repairs]
    assert named
    assert set(named) <= set(LOWERINGS.names())


def test_what_a_child_does_not_mention_is_inherited(child):
    target = child("transfer.fixed = 4\ncalibration.runs = 1\ndevices.NPU.max_partitions = 2")
    assert (target.name, target.description) == ("child", "base")
    assert (target.transfer.fixed, target.transfer.per_byte) == (4, 2)
    assert (target.devices["NPU"].max_partitions, target.devices["NPU"].table.launch) == (2, 7)
    assert target.calibration == {"runs": 1}


@pytest.mark.parametrize(
    ("text", "accepted"),
    [
        ("", "relu tanh exp"),
        ('more_ops = ["abs"]', "relu tanh exp abs"),
        ('more_ops = ["tfl.relu6"]', "relu relu6 tanh exp"),
        ('except_ops = ["exp"]', "relu tanh"),
        ('ops = ["relu6", "abs"]', "relu6 abs"),
        ("ops = []", ""),
    ],
)
def test_ops_are_replaced_or_amended(child, text, accepted):
    device = npu(child, text)
    assert [name for name in NAMES if device.accepts(op(name))] == accepted.split()


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("lowerings = []", ""),
        ('except_lowerings = ["sub_as_add", "add_n_as_adds"]', "squeeze_as_reshape"),
        (
            'more_lowerings = ["split_as_slices"]',
            "squeeze_as_reshape sub_as_add add_n_as_adds split_as_slices",
        ),
    ],
)
def test_lowerings_are_replaced_or_amended(child, text, names):
    assert npu(child, text).lowering_names == tuple(names.split())


def test_a_rule_is_changed_in_part(child):
    device = npu(child, 'rules.rank = { require.max_rank = 3, except_ops = ["tanh"] }')
    assert device.accepts(op("relu", "1x1x1"))
    assert device.accepts(op("tanh", "1x1x1x1")) and device.accepts(op("exp", "1x1x1x1"))
    rejection = device.rejection(op("relu", "1x1x1x1"))
    assert (rejection.reason, rejection.advice) == ("a tensor has rank 4, above 3", "reshape")


def test_parts_are_switched_off(child):
    device = npu(child, "rules.rank.enabled = false\ncosts.tanh.enabled = false")
    assert device.accepts(op("relu", "1x1x1"))
    assert device.cost(op("tanh")) == 41
    assert list(child("devices.NPU.enabled = false").devices) == ["CPU"]


def test_a_cost_is_changed_in_its_place(child):
    device = npu(child, "costs.other.fixed = 2")
    assert (device.cost(op("relu")), device.cost(op("tanh"))) == (42, 5)


def test_a_child_means_the_same_when_its_base_grows(child):
    text = """
    rules.rank.require.max_rank = 3
    rules.small = { ops = ["tanh"], require = { max_rank = 1 } }
    costs.relu = { ops = ["relu"], fixed = 8 }
    """
    grown = f"""{BASE}
    [devices.NPU.rules.small]
    when = {{ inference_type = ["HYBRID"] }}
    require = {{ never = true }}
    [devices.NPU.rules.new]
    ops = ["exp"]
    require = {{ never = true }}
    [devices.NPU.costs.relu]
    per = {{ bytes = 100 }}
    [devices.NPU.costs.later]
    fixed = 99
    """
    for device in (npu(child, text), npu(child, text, grown)):
        assert device.accepts(op("relu", "1x1x1")) and device.accepts(op("tanh", "4"))
        assert device.rejection(op("tanh")).rule == "small"
        assert device.cost(op("relu")) == 8
    assert npu(child, text, grown).rejection(op("exp")).rule == "new"


@pytest.mark.parametrize("name", ["litert", "tac"])
def test_a_file_from_windows_extends_a_built_in_target(tmp_path, name):
    path = tmp_path / "my target.toml"
    text = f'format = 1\nextends = "{name}"\ndescription = """a\nb"""\n[devices.GPU]\nlaunch = 1\n'
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    target, base = load_target(str(path)), load_target(name).devices["GPU"]
    assert (target.description, target.devices["GPU"].table.launch) == ("a\nb", 1)
    assert [r.table for r in target.devices["GPU"].rules] == [r.table for r in base.rules]


NPU = "devices.NPU"
MISTAKES = {
    "tuning.simplfy.enabled = false": "tuning.simplfy: unknown rewrite 'simplfy'",
    'descripton = ""': "unknown key 'descripton'; did you mean 'description'?",
    "transfer.per_bite = 1": "transfer: unknown key 'per_bite'; did you mean 'per_byte'?",
    "transfer.fixed = nan": "transfer.fixed: expected `float` >= 0",
    "devices.NPU = 3": f"{NPU}: expected `object`, got `int`",
    "devices.CPU.enabled = false": "devices: every target needs a CPU",
    "devices.a-b = {}": "devices.A-B: a device's name is made of",
    "devices.npu = {}\ndevices.NPU = {}": "devices: two names differ only in case",
    f"{NPU}.launch = -1": f"{NPU}.launch: expected `float` >= 0",
    f'{NPU}.more_ops = "abs"': f"{NPU}.more_ops: expected `array`, got `str`",
    f'{NPU}.ops = ["conv2d"]': f"{NPU}.ops: unknown op 'conv2d'; did you mean 'conv_2d'",
    f'{NPU}.ops = ["tfl.ad"]': f"{NPU}.ops: unknown op 'tfl.ad'",
    f'{NPU}.except_ops = ["redcue_*"]': f"{NPU}.except_ops: unknown op 'redcue_*'",
    f'{NPU}.lowerings = ["sub_as_ad"]': f"{NPU}.lowerings: unknown lowering 'sub_as_ad'",
    f'{NPU}.rules.r.lowerings = ["x"]': f"{NPU}.rules.r.lowerings: unknown lowering 'x'",
    f'{NPU}.repairs = ["x"]': f"{NPU}.repairs: unknown lowering 'x'",
    f'{NPU}.except_lowerings = ["x"]': f"{NPU}.except_lowerings: unknown lowering 'x'",
    f"{NPU}.rules.x = 1": f"{NPU}.rules.x: expected `object`",
    f'{NPU}.rules.x.reason = ""': f"{NPU}.rules.x: a rule needs `require`",
    f"{NPU}.rules.rnk.enabled = false": f"{NPU}.rules.rnk: unknown rule 'rnk'; did you mean 'rank'",
    f"{NPU}.rules.x.require.rank_max = 1": f"{NPU}.rules.x.require: unknown condition 'rank_max'",
    f'{NPU}.rules.x.require.max_rank = "4"': f"{NPU}.rules.x.require.max_rank: expected `int`",
    f"{NPU}.costs.x.per.byte = 1": f"{NPU}.costs.x.per: unknown measure 'byte'",
    f"{NPU}.costs.x.per.bytes = inf": f"{NPU}.costs.x.per.bytes: expected `float` <=",
    f"{NPU}.costs.x.scale.INT8 = 1": f"{NPU}.costs.x.scale: unknown inference type 'INT8'",
    f'{NPU}.costs_from.device = "DSP"': f"{NPU}.costs_from.device: unknown earlier device 'DSP'",
    "unit = us": "Invalid value (at line 3, column 8)",
    "x = " + "[" * 5000: "values are nested too deeply",
}


@pytest.mark.parametrize("text", MISTAKES, ids=lambda text: text[:50])
def test_a_mistake_is_reported_by_file_and_key(child, tmp_path, text):
    with pytest.raises(TacoptError) as error:
        child(text)
    assert str(error.value).startswith(f"{tmp_path / 'child.toml'}: {MISTAKES[text]}")


@pytest.mark.parametrize(
    ("base", "problem"),
    [
        ("devices.CPU.lunch = 1", r"base.toml: devices.CPU: unknown key 'lunch'"),
        ('extends = "child.toml"', r"child.toml: extends: the file extends itself"),
        ('extends = "gone.toml"', r"base.toml: extends: .*gone.toml: No such file"),
        ('extends = "lite"', r"base.toml: extends: unknown target 'lite'; did you mean 'litert'"),
    ],
)
def test_a_mistake_in_a_base_names_that_file(child, base, problem):
    with pytest.raises(TacoptError, match=problem):
        child("", base)


@pytest.mark.parametrize("text", ["", "format = 2"])
def test_another_format_is_refused(tmp_path, text):
    (tmp_path / "t.toml").write_text(text)
    with pytest.raises(TacoptError, match=r"t\.toml: format: this release reads `format = 1`"):
        load_target(tmp_path / "t.toml")


MANUAL = Path(__file__).parents[2] / "docs" / "targets.md"


def test_the_manual_has_every_key():
    tables = [*vars(schema).values(), *vars(tensors).values()]
    keys = {key for table in tables for key in getattr(table, "__struct_fields__", ())}
    assert {"max_partitions", "per_axis"} <= keys
    assert keys <= set(re.findall(r"`(?:\w+\.)?(\w+)`", MANUAL.read_text()))


def test_the_examples_in_the_manual_load(tmp_path):
    examples = re.findall(r"```toml\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    assert examples
    for example in examples:
        (tmp_path / "t.toml").write_text(example)
        assert load_target(tmp_path / "t.toml").cpu


def test_a_wrong_option_of_a_listed_pass_is_reported_by_key(tmp_path):
    path = tmp_path / "mine.toml"
    passes = 'tuning.own.passes = ["tac-change-types{kinds=u8}"]'
    path.write_text(f'format = 1\nextends = "xnnpack"\n{passes}')
    with pytest.raises(TacoptError, match=r"target 'mine': tuning\.own\.passes: unknown kind 'u8'"):
        tacopt.plan("unread.tflite", target=path)
