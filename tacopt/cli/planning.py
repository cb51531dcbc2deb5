"""The options that `plan`, `convert` and `split` share, and the ways of showing a plan."""

import argparse
import re
import sys
from contextlib import AbstractContextManager, nullcontext

from tacopt.api.planning import PlanOptions
from tacopt.passes.catalog import parse_list
from tacopt.placement.planner import DEFAULT_TIME_LIMIT, OBJECTIVES
from tacopt.report.plan import Plan


def _input_shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, sizes = text.rpartition("=")
    if not name or not re.fullmatch(r"\s*(\d{1,10}\s*[,x]?\s*)*", sizes, re.ASCII):
        raise argparse.ArgumentTypeError(f"expected NAME=1,224,224,3, not '{text}'")
    return name, tuple(map(int, re.findall(r"\d+", sizes)))


def add_plan_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a .tflite file, flatbuffer JSON or MLIR text")
    add("--target", default="litert", help="a name or a .toml file (default: %(default)s)")
    add(
        "--devices", metavar="A,B", type=parse_list, default=(), help="default: all of the target's"
    )
    add(
        "--objective",
        choices=OBJECTIVES,
        default="coverage",
        help="leave the least work on the CPU (the default), or take the least estimated time",
    )
    add(
        "--pin",
        metavar="PATTERN=DEVICE",
        action="append",
        default=[],
        help="hold ops to a device; PATTERN is a regular expression for an op's or a tensor's name",
    )
    add("--filters", metavar="FILE", default="", help="TAC filters, for ops to keep on the CPU")
    add(
        "--static-shapes",
        action="store_true",
        help="pin dynamic dimensions to the sizes stored in the file",
    )
    add(
        "--input-shape",
        metavar="NAME=1,224,224,3",
        type=_input_shape,
        action="append",
        default=[],
        help="pin an input to this shape",
    )
    add(
        "--time-limit",
        metavar="SECONDS",
        type=float,
        default=DEFAULT_TIME_LIMIT,
        help="after this long, settle for the best plan so far (default: %(default)g)",
    )


def plan_options(arguments: argparse.Namespace) -> PlanOptions:
    return PlanOptions(
        target=arguments.target,
        devices=arguments.devices,
        objective=arguments.objective,
        pins=arguments.pin,
        filters=arguments.filters,
        static_shapes=arguments.static_shapes,
        input_shapes=dict(arguments.input_shape),
        time_limit=arguments.time_limit,
    )


def add_report_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the plan as JSON")
    parser.add_argument(
        "--require-full", action="store_true", help="exit 1 unless the model is wholly delegated"
    )


def report(plan: Plan, arguments: argparse.Namespace, *, stderr: bool = False) -> None:
    if arguments.json:
        print(plan.to_json(), file=sys.stderr if stderr else sys.stdout)
    else:
        from tacopt.report.terminal import new_console, show_plan

        show_plan(plan, new_console(stderr=stderr))


def working(message: str) -> AbstractContextManager[object]:
    """A spinner, if anyone is watching."""
    if not sys.stderr.isatty():
        return nullcontext()
    from tacopt.report.terminal import new_console

    return new_console(stderr=True).status(message)
