"""`tacopt verify`: check that two models compute the same."""

import argparse

from rich.table import Column, Table
from rich.text import Text

from tacopt.api.verifying import verify
from tacopt.brevity import brief
from tacopt.cli.planning import add_precision, add_timeout, working
from tacopt.models.interface import qualified
from tacopt.report.terminal import new_console, show_fault
from tacopt.report.words import readable
from tacopt.verification.compare import Verdict
from tacopt.verification.verify import Verification

#: Status 2 is argparse's, for a wrong command line.
EXIT_STATUSES = {
    Verdict.IDENTICAL: 0,
    Verdict.CLOSE: 0,
    Verdict.DIFFERENT: 1,
    Verdict.NOT_VERIFIED: 3,
}
_STYLES = {0: "green", 1: "red", 3: "yellow"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 the same, 1 different or bad input, 3 not verified."
    parser.add_argument("original", metavar="ORIGINAL", help="a .tflite file, JSON or MLIR text")
    parser.add_argument(
        "converted", metavar="CONVERTED", help="the model, or the folder from split, to compare"
    )
    parser.add_argument(
        "--inputs", metavar="PATH", help="run on this .npz or .npy file, or folder of them"
    )
    parser.add_argument(
        "--on",
        type=str.upper,
        default="CPU",
        metavar="DEVICE",
        help="where CONVERTED, or a folder's parts for that device, run (default: CPU)",
    )
    parser.add_argument(
        "--target", default="litert", help="a name or a .toml file (default: litert)"
    )
    add_precision(parser)
    parser.add_argument(
        "--locate", action="store_true", help="find the ops that the accelerator gets wrong"
    )
    parser.add_argument(
        "--save-fault", metavar="DIR", help="also write them as a model, with its inputs"
    )
    parser.add_argument(
        "--steps",
        type=int,
        default=1,
        metavar="N",
        help="how far apart quantized outputs may be (default: 1)",
    )
    add_timeout(parser)


def run(arguments: argparse.Namespace) -> int:
    with working("Running both models"):
        result = verify(
            arguments.original,
            arguments.converted,
            inputs=arguments.inputs,
            on=arguments.on,
            target=arguments.target,
            precision=arguments.precision,
            locate=arguments.locate,
            save_fault=arguments.save_fault,
            steps=arguments.steps,
            timeout=arguments.timeout,
        )
    show(result)
    return EXIT_STATUSES[result.verdict]


def show(result: Verification) -> None:
    """Print the verdict, then each output, then the notes."""
    console = new_console()
    console.print(
        Text.assemble(_styled(result.verdict), f": {readable(result.reason)}"), soft_wrap=True
    )
    if result.outputs:
        numbers = (Column(title, justify="right") for title in ("largest error", "allowed"))
        table = Table(Column("output", overflow="fold"), "verdict", *numbers, box=None)
        for check in result.outputs:
            name = Text(repr(brief(qualified(check.signature, check.name)))[1:-1])
            figures = ("-" if it is None else f"{it:.3g}" for it in (check.error, check.allowed))
            table.add_row(name, _styled(check.verdict), *figures)
        console.print(table)
    if result.fault:
        show_fault(result.fault, console)
    for note in result.notes:
        console.print(Text(f"note: {readable(note)}"), soft_wrap=True)


def _styled(verdict: Verdict) -> Text:
    return Text(verdict, _STYLES[EXIT_STATUSES[verdict]])
