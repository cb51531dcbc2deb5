"""`tacopt update-checks`, judged by lit and FileCheck."""

import re
import subprocess

import pytest
from support.needs import corpus_files

from tacopt.errors import TacoptError
from tacopt.harness.updating import update_checks

OPT = "tac-opt-all-backends"
TYPE = "tensor<4xf32>"


def function(name="main", *, body='"tfl.relu"(%x)', above="", after=""):
    return (
        f"func.func @{name}(%x: {TYPE}) -> {TYPE} {{\n{above}"
        f"  %0 = {body} : ({TYPE}) -> {TYPE}{after}\n  return %0 : {TYPE}\n}}\n"
    )


@pytest.fixture
def test(tmp_path):
    """Where a test goes, in a suite whose path a shell would misread."""
    folder = tmp_path / "my suite; $(x)"
    folder.mkdir()
    (folder / "lit.cfg.py").write_text(
        "from tacopt.extend import configure_lit\nconfigure_lit(config)\n"
    )
    return folder / "a test.mlir"


def lit(path):
    return subprocess.run(["lit", "-sv", path], capture_output=True, text=True)


def updated(test, text):
    """The new text, which passes, and which a second update leaves alone."""
    test.write_bytes(text.encode())
    update_checks(test)
    done = lit(test)
    assert done.returncode == 0, done.stdout + done.stderr
    assert not update_checks(test)
    return test.read_bytes().decode()


def refused(test, text):
    test.write_text(text)
    with pytest.raises(TacoptError) as error:
        update_checks(test)
    assert test.read_text() == text
    return str(error.value)


def without(prefixes, text):
    return re.sub(rf"(?m)^[ \t]*// *({prefixes})[A-Z-]*:.*\n", "", text)


def test_checks_have_labels_and_captures_and_all_else_is_kept(test):
    head = f"\ufeff// RUN: {OPT} %s \\\n// RUN:   -split-input-file | FileCheck %s\n\n// Why.\n"
    tail = "// -----\n// OTHER: not ours\n" + function(body='"tfl.tanh"(%x)').rstrip()
    old = head + "// CHECK: stale\n" + function(after=" // CHECK-NEXT: stale") + tail
    new = updated(test, old.replace("\n", "\r\n"))
    assert without("CHECK", new) == (head + function() + tail).replace("\n", "\r\n")
    assert "\n" not in new.replace("\r\n", "")
    assert new.splitlines()[4:9] == [
        "// CHECK-LABEL: func.func @main(",
        f"// CHECK-SAME:      %[[ARG_0:[^:]+]]: {TYPE}) -> {TYPE} {{",
        f'// CHECK-NEXT:    %[[RELU_0:[^ :]+]] = "tfl.relu"(%[[ARG_0]]) : ({TYPE}) -> {TYPE}',
        f"// CHECK-NEXT:    return %[[RELU_0]] : {TYPE}",
        "// CHECK-NEXT:  }",
    ]
    assert "RELU" not in new.partition("-----")[2] and "TANH_0" in new.partition("-----")[2]


def test_a_shared_prefix_gets_what_its_run_lines_agree_on(test):
    annotate = f"// RUN: {OPT} %s -tfl-target-annotation=device-specs="
    new = updated(
        test,
        f"{annotate}GPU | FileCheck %s --check-prefixes=ALL,ON-GPU\n"
        f"{annotate}CPU -o %t && FileCheck %s -check-prefix ALL --check-prefix=ON-CPU < %t\n"
        + function("differs")
        + function("alike", body='"tfl.floor"(%x)'),
    )
    assert re.findall(r"// (\S+)-LABEL: func.func @(\w+)", new) == [
        ("ON-GPU", "differs"),
        ("ON-CPU", "differs"),
        ("ALL", "alike"),
    ]


def test_output_that_looks_like_syntax_stays_text(test):
    # Escaped, so that lit does not read them in the input either.
    words = r"{{x}} [[y]] {[[ %x \52UN: false \43HECK: no \43OM CHECK \65xpected-error {{z}}"
    attributes = f'{{m = dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>, s = "{words}"}}'
    text = f"// RUN: {OPT} %s -verify-diagnostics | FileCheck %s\n"
    new = updated(test, text + function(body=f'"tfl.relu"(%x) {attributes}'))
    test.write_text(new.replace("[[y]] {[[", "[[w]] {[["))
    assert lit(test).returncode == 1


def test_the_paths_and_line_numbers_of_this_run_are_not_recorded(test):
    new = updated(
        test,
        f"// DEFINE: %{{opt}} = {OPT} %s -mlir-print-debuginfo\n"
        "// RUN: %{opt} -tac-plan=remarks 2>&1 | FileCheck %s\n" + function(),
    )
    assert "{{.*}}:{{[0-9]+}}:8: remark: tfl.relu on" in new
    assert '"{{.*}}":{{[0-9]+}}:8' in new


def test_tac_translate_and_new_functions(test):
    command = "tac-translate %s -output-mlir -device-specs=GPU -inline-subgraphs=false"
    new = updated(test, f"// RUN: {command} -o - 2>&1 | FileCheck %s\n" + function())
    assert "CHECK-LABEL: func.func private @func_0_GPU_FLOAT(" in new


def test_a_function_that_a_pass_removes_must_stay_away(test):
    dead = function("dead").replace("func.func", "func.func private")
    new = updated(test, f"// RUN: {OPT} %s -symbol-dce | FileCheck %s\n" + function() + dead)
    test.write_text(new.replace(" -symbol-dce", ""))
    assert lit(test).returncode == 1


def test_an_error_that_the_test_is_about_is_recorded(test):
    new = updated(test, f"// RUN: not {OPT} %s 2>&1 | FileCheck %s\n" + function(body='"x.y"(%z)'))
    assert re.search(r"CHECK: +\{\{\.\*}}:.* error: ", new)


PLAN = f"// RUN: {OPT} %s -tac-plan=remarks -split-input-file -verify-diagnostics"
RELU = "tfl.relu on GPU, cost 0: GPU accepts it"


def test_remarks_are_added_reworded_and_removed(test):
    kept = function("kept", above="  // expected-remark-re@+1 {{on {{.PU}}, cost}}\n")
    error = "// -----\n// expected-error@+3 {{undeclared}}\n// CHECK: stale\n"
    new = updated(
        test,
        f"{PLAN} 2> %t | FileCheck %s\n// expected-remark@below {{{{gone}}}}\n"
        + function("added")
        + function("reworded", after=" // expected-remark {{tfl.relu on CPU}}")
        + kept
        + error
        + function(body='"tfl.relu"(%z)'),
    )
    assert without("CHECK", new) == (
        f"{PLAN} 2> %t | FileCheck %s\n"
        + function("added", above=f"  // expected-remark@below {{{{{RELU}}}}}\n")
        + function("reworded", after=f" // expected-remark {{{{{RELU}}}}}")
        + kept
        + "// -----\n// expected-error@+2 {{undeclared}}\n"
        + function(body='"tfl.relu"(%z)')
    )


def test_remarks_about_piped_input(test):
    assert RELU in updated(test, PLAN.replace("%s", "< %s") + "\n" + function())


def test_an_unexpected_error_is_not_papered_over(test):
    message = refused(test, f"{PLAN}\n{function()}// -----\n" + function(body='"tfl.relu"(%z)'))
    assert f"{test}: the RUN line at line 1 fails" in message
    assert f"{test}:8:19: error: unexpected error: use of undeclared" in message


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        ([], "it has no RUN line"),
        ([f"{OPT} %s -no-such-pass | FileCheck %s"], "unknown pass or option '-no-such-pass'"),
        (["no-such-tool %s | FileCheck %s"], "there is no command 'no-such-tool'"),
        ([f"{OPT} %s \\"], "nothing continues it"),
        ([f"{OPT} %s | | FileCheck %s"], "cannot read the RUN line at line 1"),
        ([f"{OPT} %s '-cse"], "cannot read the RUN line at line 1"),
        ([f"not {OPT} %s"], "was meant to fail"),
        ([f"{OPT} %s -o %t | FileCheck %s"], "would fail with the new checks"),
        ([f"{OPT} %s | FileCheck %s", f"{OPT} %s -tac-plan | FileCheck %s"], "prefix of its own"),
    ],
)
def test_a_test_that_cannot_pass_is_left_whole(test, lines, problem):
    text = "".join(f"// RUN: {line}\n" for line in lines) + "// CHECK: old\n" + function()
    assert problem in refused(test, text)


def test_the_command_goes_on_after_a_bad_file(test):
    test.write_text(f"// RUN: {OPT} %s | FileCheck %s\n" + function())
    words = ["tacopt", "update-checks", "missing.mlir", test.name, test.name]
    done = subprocess.run(words, cwd=test.parent, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr == "tacopt: error: missing.mlir: No such file or directory\n"
    assert done.stdout == "a test.mlir: updated\na test.mlir: up to date\n"


@pytest.mark.parametrize("source", corpus_files("tac_suite/*.mlir"))
def test_new_checks_for_tacs_suite_pass_only_with_the_pass(test, source):
    text = without("CHECK|ALL|PARTIAL", source.read_text())
    test.write_text(text)
    assert update_checks(test)
    assert lit(test).returncode == 0
    lines = test.read_text().split("\n")
    for run in [line for line in lines if "RUN:" in line]:
        # One RUN line at a time, and only its checks may be what fails.
        bare = re.sub(r" -tfl-\S+| -verify-diagnostics", "", run)
        test.write_text("\n".join([bare, *(line for line in lines if "RUN:" not in line)]))
        done = lit(test)
        assert done.returncode == 1
        assert re.search("Couldn't match|Could not find label|excluded string", done.stdout)
