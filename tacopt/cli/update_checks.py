"""`tacopt update-checks`: rewrite tests to expect what their RUN lines produce."""

import argparse
import sys
from pathlib import Path

from tacopt.errors import TacoptError, printable
from tacopt.harness.updating import update_checks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "This runs the commands in each file's RUN lines. A file that would not pass afterwards is "
        "left as it was, and the exit status is then 1."
    )
    parser.add_argument("files", metavar="FILE", type=Path, nargs="+", help="a lit test")


def run(arguments: argparse.Namespace) -> int:
    status = 0
    for path in arguments.files:
        try:
            outcome = "updated" if update_checks(path) else "up to date"
            print(printable(f"{path}: {outcome}"), flush=True)
        except TacoptError as error:
            print(f"tacopt: error: {error}", file=sys.stderr)
            status = 1
    return status
