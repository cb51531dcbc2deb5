"""`tac-opt-all-backends`: read MLIR, run passes, print MLIR, as `mlir-opt` does."""

import re
import sys
from collections.abc import Callable
from typing import Any

from tacopt import __version__, files
from tacopt.api.guarding import claim_model, claim_target
from tacopt.claims import claim_output, one_command
from tacopt.cli.entry import run_command
from tacopt.cli.flags import (
    COMMON_FLAGS,
    CommandLine,
    Flag,
    flags_help,
    help_line,
    parse_command_line,
)
from tacopt.dialects.verifier import verify
from tacopt.errors import TacoptError, printable, unknown_name
from tacopt.harness import chunks
from tacopt.harness.expectations import check_diagnostics
from tacopt.ir import CompileError, Diagnostic
from tacopt.passes.catalog import PASSES, built_in_flag, pass_class
from tacopt.passes.parsing import make_pass, options_of, parse_pipeline, spell_pass
from tacopt.pipeline.base import Context, Pass
from tacopt.pipeline.instruments import Dumper, Timer, print_unverified
from tacopt.pipeline.manager import Observer, run_passes
from tacopt.pipeline.reproducer import Reproducer
from tacopt.text import PrintOptions, parse, print_pieces

PROGRAM = "tac-opt-all-backends"

_NOTES_OF_A_FILE = re.compile(r"\btfl\.(file|subgraph|version|tensors) =")
_ELIDE = "mlir-elide-elementsattrs-if-larger"
_REPRODUCER = "mlir-pass-pipeline-crash-reproducer"
FLAGS = [
    Flag("pass-pipeline", "passes as text: builtin.module(a,b{x=y})", "PIPELINE", ""),
    Flag("split-input-file", f"treat the parts between '{chunks.MARKER}' lines separately"),
    Flag(
        "verify-diagnostics",
        "check diagnostics against expected-* comments",
        choices=("all", "only-expected"),
    ),
    Flag("verify-each", "run the verifier after each pass; on unless =false", default=True),
    Flag("allow-unregistered-dialect", "accepted, and always on"),
    Flag("mlir-disable-threading", "accepted, and always on: passes run one at a time"),
    Flag("mlir-print-op-generic", "print every op in generic form"),
    Flag(_ELIDE, "leave out constants of more than N elements", "N", None),
    Flag("mlir-print-ir-before-all", "show the IR before each pass, on standard error"),
    Flag("mlir-print-ir-after-all", "show the IR after each pass, on standard error"),
    Flag("mlir-print-ir-before", "show the IR before these passes", "PASS,...", ()),
    Flag("mlir-print-ir-after", "show the IR after these passes", "PASS,...", ()),
    Flag("mlir-print-ir-after-change", "of the IR shown after passes, leave out what is unchanged"),
    Flag("mlir-print-ir-after-failure", "show the IR after a pass that fails, and after no other"),
    Flag(_REPRODUCER, "if a pass fails, write a lit test that repeats it", "FILE", ""),
    Flag("mlir-timing", "show how long each step took, on standard error"),
    *COMMON_FLAGS,
]


def _help() -> str:
    lines = [f"usage: {PROGRAM} [options] [passes] [INPUT]", "", "options:", *flags_help(FLAGS)]
    lines += ["", "passes, which run in the order given, as -PASS or -PASS='a=b c=d':"]
    for flag in PASSES.names():
        kind = pass_class(flag)
        lines.append(help_line(f"-{flag}", (kind.__doc__ or "").partition("\n")[0]))
        for name, option in options_of(kind).items():
            lines.append(help_line(name, option.metadata.get("help", ""), indent=6))
    return "\n".join(lines)


def _print_options(flags: dict[str, Any]) -> PrintOptions:
    limit = flags[_ELIDE]
    if limit is not None and not (limit.isascii() and limit.isdigit() and len(limit) < 20):
        raise TacoptError(f"-{_ELIDE} takes a count, not '{limit}'")
    return PrintOptions(
        generic=flags["mlir-print-op-generic"],
        locations=flags["mlir-print-debuginfo"],
        local_scope=flags["mlir-print-local-scope"],
        elide_above=limit and int(limit),
    )


class _Session:
    def __init__(self, command: CommandLine) -> None:
        self._flags = command.flags
        self._printing = _print_options(command.flags)
        self._steps = [(flag, make_pass(flag, options)) for flag, options in command.passes]
        if self._steps and self._flags["pass-pipeline"]:
            raise TacoptError("-pass-pipeline cannot be used together with single passes")
        self._steps += parse_pipeline(self._flags["pass-pipeline"])
        self._emitted: list[Diagnostic] = []
        self._context = Context(self._flags["target"], self._emitted.append)
        for _, each in self._steps:
            each.check(self._context)
        self._timer = Timer(self._title)
        self._observers: list[Observer] = [self._dumper(), self._timer]
        self._reproducer = Reproducer(
            PROGRAM,
            self._flags["target"],
            lambda step: spell_pass(self._flag(step), step),
            verify_each=self._flags["verify-each"],
        )
        if self._flags[_REPRODUCER]:
            self._observers.insert(0, self._reproducer)
        self._name = files.display_name(command.input)
        self._text = files.read_text(command.input)
        self._sources: dict[str, list[str]] = {}
        self._failed = False

    def run(self) -> int:
        split = self._flags["split-input-file"]
        pieces: list[str] = []
        for number, chunk in enumerate(
            chunks.split(self._text) if split else [chunks.Chunk(self._text)]
        ):
            try:
                pieces += [f"{chunks.MARKER}\n"] * (number > 0) + self._process(chunk)
            finally:
                self._write_reproducer()
        if not self._failed or self._flags["o"] == files.STANDARD_STREAM:
            with self._timer.timing("Output"):
                files.write_pieces(self._flags["o"], pieces)
        if self._flags["mlir-timing"]:
            print(self._timer.report(), file=sys.stderr)
        return int(self._failed)

    def _process(self, chunk: chunks.Chunk) -> list[str]:
        self._emitted.clear()
        output: list[str] = []
        try:
            with self._timer.timing("Parser"):
                module = parse(chunk.text, self._name, chunk.first_line)
                verify(module)
            verify_each = self._flags["verify-each"]
            passes = [each for _, each in self._steps]
            has_notes = passes and _NOTES_OF_A_FILE.search(chunk.text)
            if has_notes:  # Passes keep notes true, and would leave these attributes stale.
                from tacopt.tflite import text_form

                text_form.take_attributes(module)
            self._context.restart_clock()
            run_passes(
                module,
                passes,
                self._context,
                self._observers,
                verify_each=verify_each,
                title=self._title,
            )
            with self._timer.timing("Output"):
                printer = print_pieces if verify_each else print_unverified
                shown = text_form.with_attributes(module) if has_notes else module
                output = [*printer(shown, self._printing), "\n"]
        except CompileError as error:
            self._emitted.append(error.diagnostic)
        self._show(self._unexpected(chunk) if self._flags["verify-diagnostics"] else self._emitted)
        return output

    def _unexpected(self, chunk: chunks.Chunk) -> list[Diagnostic]:
        only_expected = self._flags["verify-diagnostics"] == "only-expected"
        try:
            return check_diagnostics(chunk, self._name, self._emitted, only_expected=only_expected)
        except CompileError as error:
            return [error.diagnostic]

    def _show(self, diagnostics: list[Diagnostic]) -> None:
        for diagnostic in diagnostics:
            self._sources = self._sources or {self._name: self._text.split("\n")}
            print(diagnostic.render(self._sources), file=sys.stderr)
            self._failed |= diagnostic.severity == "error"

    def _flag(self, step: Pass) -> str:
        return next((flag for flag, each in self._steps if each is step), built_in_flag(step))

    def _title(self, step: Pass) -> str:
        return f"{type(step).__name__} ({self._flag(step)})"

    def _dumper(self) -> Dumper:
        return Dumper(
            self._title,
            self._printing,
            before=self._chosen_by("mlir-print-ir-before"),
            after=self._chosen_by("mlir-print-ir-after"),
            only_after_change=self._flags["mlir-print-ir-after-change"],
            only_after_failure=self._flags["mlir-print-ir-after-failure"],
        )

    def _chosen_by(self, flag: str) -> Callable[[Pass], bool]:
        for name in self._flags[flag]:
            if name not in PASSES:
                raise TacoptError(f"-{flag}: {unknown_name('pass', name, PASSES.names())}")
        return lambda step: self._flags[f"{flag}-all"] or self._flag(step) in self._flags[flag]

    def _write_reproducer(self) -> None:
        """Write the test for the first failure. Trouble with it must not hide that failure."""
        if not self._reproducer.test or self._reproducer not in self._observers:
            return
        self._observers.remove(self._reproducer)
        path = self._flags[_REPRODUCER]
        try:
            files.write_pieces(path, self._reproducer.test)
        except TacoptError as error:
            print(f"{PROGRAM}: error: no reproducer was written: {error}", file=sys.stderr)
            self._failed = True
        else:
            print(f"{PROGRAM}: note: reproducer generated at `{printable(path)}`", file=sys.stderr)


def run(words: list[str]) -> int:
    command = parse_command_line(words, FLAGS, PASSES)
    if command.flags["help"] or command.flags["version"]:
        print(_help() if command.flags["help"] else f"tacopt {__version__}")
        return 0
    with one_command():
        claim_target(command.flags["target"], command.flags["o"])
        claim_model(command.input, command.flags["o"])
        if (reproducer := command.flags[_REPRODUCER]) not in ("", files.STANDARD_STREAM):
            claim_target(command.flags["target"], reproducer)
            claim_output(reproducer, f"-{_REPRODUCER}")
        return _Session(command).run()


def main() -> int:
    return run_command(PROGRAM, lambda: run(sys.argv[1:]))
