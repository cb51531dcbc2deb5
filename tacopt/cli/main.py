"""`tacopt`: the commands for people who have a `.tflite` file.

Each is a module of this package, with `add_arguments(parser)` and `run(arguments) -> int`.
"""

import argparse
import sys
from importlib import import_module
from typing import NoReturn

from tacopt import __version__
from tacopt.claims import one_command
from tacopt.cli.entry import run_command
from tacopt.errors import printable

COMMANDS = {
    "plan": "say what the accelerator takes of a model, now and after conversion",
    "convert": "rewrite a model so that the accelerator takes more, with the same outputs",
    "split": "cut a model into parts that each run on one device, with a plan",
    "verify": "check that two models compute the same",
    "reduce": "cut a model down to the few ops on which a command still fails",
    "calibrate": "measure what ops cost on this machine, and write that as a target",
    "bench": "time a model or a split one, beside its estimated latency",
    "targets": "list the targets, or show the devices, rules and costs of one",
    "update-checks": "rewrite the checks of lit tests from what their commands produce",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))  # It repeats arguments, such as the names of files.


def _run(words: list[str]) -> int:
    parser = _Parser(prog="tacopt", description="Get more of a LiteRT model onto an accelerator.")
    parser.add_argument("--version", action="version", version=f"tacopt {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        if words[:1] == [name]:  # Only the chosen command pays for its imports.
            module = import_module(f"tacopt.cli.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    with one_command():
        status: int = arguments.run(arguments)
    return status


def main() -> int:
    return run_command("tacopt", lambda: _run(sys.argv[1:]))
