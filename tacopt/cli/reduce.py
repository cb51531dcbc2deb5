"""`tacopt reduce`: cut a model down to the few ops on which a command still fails."""

import argparse
import sys

from tacopt.api.reducing import reduce
from tacopt.backends.child import DEFAULT_TIMEOUT
from tacopt.cli.planning import working


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="FILE", help="a .tflite file, JSON or MLIR text")
    add(
        "--test",
        required=True,
        metavar="COMMAND",
        help="fails on what is to be kept; it gets a candidate as %%s, or as its last argument",
    )
    add("-o", "--output", default="-", help="a .mlir or .tflite file (default: print the text)")
    add(
        "--timeout",
        type=float,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="a test that takes longer counts as a hang (default: %(default)g)",
    )


def run(arguments: argparse.Namespace) -> int:
    with working("Reducing"):
        before, after = reduce(arguments.model, arguments.output, arguments.test, arguments.timeout)
    print(f"Kept {after} of {before} ops.", file=sys.stderr)
    return 0
