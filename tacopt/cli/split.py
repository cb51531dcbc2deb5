"""`tacopt split`: cut a model into parts of one device each, verify them, and write them."""

import argparse
import sys

from rich.table import Column, Table
from rich.text import Text

from tacopt.api.splitting import Split, split
from tacopt.cli.json_output import print_json
from tacopt.cli.planning import add_plan_options, plan_options, working
from tacopt.report.split import SplitReport
from tacopt.report.summary import account
from tacopt.report.terminal import new_console, printable, show_fault
from tacopt.report.words import counted, readable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a .tflite file, flatbuffer JSON or MLIR text")
    add("-o", "--output", metavar="DIR", required=True, help="the folder for the parts")
    add_plan_options(parser)
    add("--json", action="store_true", help="print the report as JSON")
    add("--no-verify", action="store_true", help="do not compare outputs first")
    add("--inputs", metavar="PATH", help="verify on this .npz or .npy file, or folder of them")


def run(arguments: argparse.Namespace) -> int:
    with working("Splitting"):
        result = split(
            arguments.model,
            arguments.output,
            verify=not arguments.no_verify,
            inputs=arguments.inputs,
            **plan_options(arguments),
        )
    if arguments.json:
        print_json(result.report.to_json())
    else:
        _show(result.report)
    stream = sys.stderr if arguments.json else sys.stdout
    parts = counted(len(result.report.parts), "part")
    print(f"\nWrote {parts} to {printable(arguments.output)}{_assurance(result)}", file=stream)
    for note in result.verification.notes if result.verification else ():
        print(f"note: {readable(note)}", file=stream)
    return 0


def _show(report: SplitReport) -> None:
    console = new_console()
    if chosen := report.devices[1:]:
        used = {part.device for part in report.parts}
        accelerators = " and ".join(filter(used.__contains__, chosen)) or " or ".join(chosen)
        before = report.before
        stock = "refuses the model" if before.status == "refused" else "gives it {:.1%}"
        console.print(
            f"{report.delegated_arithmetic:.1%} of the arithmetic is on the {accelerators}; "
            f"the stock runtime {stock.format(before.delegated_arithmetic)}."
        )
        if seen := report.on_device:
            verdict = "right" if seen.verdict == "right" else "not tried:"
            console.print(readable(f"On the {seen.device} the parts are {verdict} {account(seen)}"))
            for fault in seen.faults:
                show_fault(fault, console)
        console.print()
    numbers = (Column(title, justify="right") for title in ("ops", "arithmetic", "steps"))
    table = Table("part", "device", *numbers, box=None, pad_edge=False)
    for part in report.parts:
        figures = part.ops, f"{part.arithmetic:.1%}", part.steps
        table.add_row(part.file, printable(part.device), *map(str, figures))
    console.print(table)
    if report.lowerings:
        console.print(f"\nRewrites: {', '.join(report.lowerings)}")
    for warning in report.warnings:
        console.print(Text.assemble(("warning: ", "yellow"), readable(warning)))


def _assurance(result: Split) -> str:
    if result.verification and result.verification.same:
        return f". Verified {result.verification.verdict}: {readable(result.verification.reason)}."
    return ", not verified."
