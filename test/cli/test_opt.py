"""The command's handling of flags, files and failure. The lit tests show its output."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tacopt import __version__
from tacopt.cli import opt
from tacopt.errors import TacoptError
from tacopt.passes.catalog import PASSES, pass_class
from tacopt.passes.parsing import options_of

DOCS = Path(__file__).parents[2] / "docs"
GOOD = """func.func @f() {
  return // expected-remark {{Cost: 1}}
}
// -----
"t.é"() : () -> ()
"""


def command(*words, input=b""):
    return subprocess.run([opt.PROGRAM, *words], input=input, capture_output=True)


def test_an_error_has_a_caret_and_leaves_the_old_output(tmp_path):
    output = tmp_path / "out.mlir"
    output.write_text("old")
    done = command("-o", output, input=b'\n\t"t.op"(%a %b) : () -> ()\n')
    assert (done.returncode, done.stdout, output.read_text()) == (1, b"", "old")
    assert done.stderr.decode().splitlines() == [
        "<stdin>:2:11: error: expected ',' or ')' in the list of operands",
        '\t"t.op"(%a %b) : () -> ()',
        "\t         ^",
    ]


def test_one_bad_chunk_means_no_output_file(tmp_path):
    source = tmp_path / "in.mlir"
    source.write_text(GOOD + "// -----\nbad", "utf-8")
    assert opt.run([str(source), "-split-input-file", "-o", str(tmp_path / "out")]) == 1
    assert list(tmp_path.iterdir()) == [source]


def test_a_file_saved_on_windows_gives_the_same(tmp_path):
    outputs = []
    for encoding, newline in (("utf-8", "\n"), ("utf-8-sig", "\r\n")):
        source, output = tmp_path / "my test.mlir", tmp_path / "my output.mlir"
        source.write_text(GOOD, encoding, newline=newline)
        flags = ["-split-input-file", "-verify-diagnostics", "-tfrt-test-cost-analysis"]
        assert opt.run([str(source), *flags, f"-o={output}"]) == 0
        outputs.append(output.read_bytes())
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-canonicalise"], "unknown pass or option '-canonicalise'; did you mean '-canonicalize'"),
        (["-tfl-target-annotation=device-spec=GPU"], "did you mean 'device-specs'"),
        (["-tfl-target-annotation=device-specs=NAPI"], "device 'NAPI'; did you mean 'NNAPI'"),
        (["-inline=keep-region-bodies=maybe"], "takes true or false, not 'maybe'"),
        (["-tfl-tac-filter=filters=absent.textproto"], "absent.textproto: No such file"),
        (["-tfl-tac-filter=filters=a use-test-setting"], "not both"),
        (["-tac-lower=lowerings=sub_as_ad"], "did you mean 'sub_as_add'"),
        (["-target=tak", "-tfl-device-transform-gpu"], "tak"),
        (["-pass-pipeline=builtin.module(cse"], "never closed"),
        (["-pass-pipeline=func.fun(cse)"], "did you mean 'func.func'"),
        (["-pass-pipeline=any(cse)", "-cse"], "cannot be used together"),
        (["-mlir-elide-elementsattrs-if-larger=-1"], "takes a count"),
        (["-mlir-print-ir-after=cse,inlin"], "unknown pass 'inlin'; did you mean 'inline'"),
        (["-verify-diagnostics=some"], "takes all, only-expected, true or false"),
        (["-o"], "-o needs a value"),
        (["a.mlir", "b.mlir"], "expected one input"),
        (["absent.mlir"], "absent.mlir: No such file"),
    ],
)
def test_a_bad_command_line_is_explained(words, message):
    with pytest.raises(TacoptError, match=re.escape(message)):
        opt.run(words)


def test_target_gives_the_devices(tmp_path, capsys):
    target, source = tmp_path / "board.toml", tmp_path / "in.mlir"
    target.write_text('format = 1\n[devices.CPU]\nops = ["*"]\n[devices.DSP]\nops = ["t.*"]\n')
    source.write_text('func.func @f() { "t.op"() : () -> ()\nreturn }')
    opt.run([str(source), f"-target={target}", "-tfl-target-annotation=device-specs=dsp"])
    assert 'tac.device = "DSP"' in capsys.readouterr().out


def test_version(capsys):
    assert opt.run(["--version"]) == 0
    assert capsys.readouterr().out == f"tacopt {__version__}\n"


def test_the_help_and_the_manual_name_every_flag_pass_and_option(capsys):
    names = [f"-{flag.name}" for flag in opt.FLAGS] + [f"-{flag}" for flag in PASSES.names()]
    names += [name for flag in PASSES.names() for name in options_of(pass_class(flag))]
    assert opt.run(["--help"]) == 0
    manual = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    for text in (capsys.readouterr().out, manual):
        assert [name for name in names if name not in text] == []


def test_plain_text_loads_no_heavy_library(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = command(input=b"%0 = arith.constant dense<[1.5, 2.0]> : tensor<2xf32>")
    loaded = set(re.findall(r"\| +(\w+)$", done.stderr.decode(), re.MULTILINE))
    assert done.returncode == 0
    assert loaded & {"lark", "numpy", "highspy", "ai_edge_litert", "rich"} == {"lark"}


@pytest.mark.parametrize(
    ("modules", "slow"),
    [
        ("tacopt.api.conversion, tacopt.api.verifying", "ml_dtypes"),
        ("tacopt.backends.hosting, tacopt.backends.litert.cpu", "tacopt.ir"),
    ],
)
def test_checking_a_model_loads_nothing_slow_that_it_does_not_need(modules, slow):
    code = f"import sys, {modules}; sys.exit({slow!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
