"""The options that `plan`, `convert` and `split` share, and the ways of showing a plan."""

import argparse
import math
import re
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from tacopt import files
from tacopt.api.planning import PlanOptions
from tacopt.backends.child import DEFAULT_TIMEOUT
from tacopt.claims import claim_output
from tacopt.cli.json_output import print_json
from tacopt.errors import TacoptError, printable
from tacopt.models.formats import load_model
from tacopt.passes.parsing import parse_list
from tacopt.planner.goal import OBJECTIVES
from tacopt.progress import listening
from tacopt.report.plan import Plan
from tacopt.targets import load_target
from tacopt.targets.schema import PRECISIONS
from tacopt.watching import watching

_SECONDS_PER_LINE = 20


def _input_shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, sizes = text.rpartition("=")
    if not name or not re.fullmatch(r"\s*(\d{1,10}\s*[,x]?\s*)*", sizes, re.ASCII):
        raise argparse.ArgumentTypeError(f"expected NAME=1,224,224,3, not '{text}'")
    return name, tuple(map(int, re.findall(r"\d+", sizes)))


def _names(text: str) -> list[str]:
    if not all(names := [name.strip() for name in text.split(",")]):
        raise argparse.ArgumentTypeError(f"expected the names of tensors, not '{text}'")
    return names


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError(f"expected a number of ops, not '{text}'")
    return int(text)


def add_precision(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--precision",
        choices=PRECISIONS,
        default="float16",
        help="what the app will run the accelerator at (default: %(default)s, as in LiteRT)",
    )


def add_timeout(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timeout",
        type=float,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="how long one load or run may take (default: %(default)g)",
    )


def add_plan_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--target",
        default="litert",
        help="a name, a .toml file, or for `plan`, all (default: %(default)s)",
    )
    add(
        "--devices", metavar="A,B", type=parse_list, default=(), help="default: all of the target's"
    )
    add(
        "--objective",
        choices=OBJECTIVES,
        default="coverage",
        help="leave the least work on the CPU (the default), or take the least estimated time",
    )
    add_precision(parser)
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
        "--allow",
        metavar="state,ports,retype",
        type=parse_list,
        action="extend",
        default=[],
        help="let state become inputs and outputs, ports change type or rank, or numbers change",
    )
    add(
        "--outputs",
        metavar="NAME,...",
        type=_names,
        action="extend",
        default=[],
        help="end the model at these tensors, and leave what follows to the app",
    )
    add(
        "--time-limit",
        metavar="SECONDS",
        type=float,
        default=math.inf,
        help="stop planning and repairing after this long (default: 30 to plan, 600 to repair)",
    )
    add_timeout(parser)


def plan_options(arguments: argparse.Namespace) -> PlanOptions:
    _check_picture_paths(vars(arguments))
    return PlanOptions(
        target=arguments.target,
        devices=arguments.devices,
        objective=arguments.objective,
        precision=arguments.precision,
        pins=arguments.pin,
        filters=arguments.filters,
        static_shapes=arguments.static_shapes,
        input_shapes=dict(arguments.input_shape),
        time_limit=arguments.time_limit,
        timeout=arguments.timeout,
        allow=arguments.allow,
        outputs=arguments.outputs,
    )


def add_report_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models",
        nargs="+",
        metavar="MODEL",
        help="a .tflite, .task or .litertlm file, JSON or MLIR text; or several, or a folder",
    )
    parser.add_argument(
        "--max-cpu-ops",
        metavar="N",
        type=_count,
        default=math.inf,
        help="exit 1 if more ops than this stay on the CPU",
    )
    parser.add_argument("--json", action="store_true", help="print the plan as JSON")
    parser.add_argument(
        "--require-full", action="store_true", help="exit 1 unless the model is wholly delegated"
    )
    parser.add_argument(
        "--html", metavar="FILE", help="write the plan as a page that works offline"
    )
    parser.add_argument(
        "--model-explorer", metavar="FILE", help="write each op's device, for Model Explorer"
    )


def _check_picture_paths(given: Mapping[str, Any]) -> None:
    """Refuse, before any work is done, a path that cannot be written or is in use."""
    models = [given[name] for name in ("model", "output") if name in given]
    for flag, name in (("--html", "html"), ("--model-explorer", "model_explorer")):
        if (path := given.get(name)) is None:
            continue
        if path in ("", files.STANDARD_STREAM):
            raise TacoptError(f"{flag} needs the name of a file")
        files.require_place_for_file(path)
        claim_output(path, flag)
    if given.get("model_explorer") and models[-1] == files.STANDARD_STREAM:
        raise TacoptError("--model-explorer describes a model in a file, not one in a pipe")


def report(
    plan: Plan, arguments: argparse.Namespace, *, stderr: bool = False, failure: str = ""
) -> None:
    """`failure` says why `convert` wrote no model."""
    # First, since a reader such as `head` may stop the printing.
    _write_pictures(plan, arguments, failure)
    if arguments.json:
        print_json(plan.to_json(), stderr=stderr)
    else:
        from tacopt.report.terminal import new_console, show_plan

        show_plan(plan, new_console(stderr=stderr))


def _write_pictures(plan: Plan, arguments: argparse.Namespace, failure: str) -> None:
    if arguments.html:
        from tacopt.report.html import render_page
        from tacopt.report.next_steps import Request

        given = vars(arguments)
        options = {**given, "pins": arguments.pin, "input_shapes": dict(arguments.input_shape)}
        options["verify"] = not given.get("no_verify")
        request = Request(arguments.model, options, given.get("output", ""), failure)
        files.write_text(arguments.html, render_page(plan, request))
    if arguments.model_explorer and not failure:
        from tacopt.report.model_explorer import render_overlay

        target, model = load_target(arguments.target), getattr(arguments, "output", arguments.model)
        with watching(model):
            overlay = render_overlay(load_model(model), [target.devices[d] for d in plan.devices])
            files.write_text(arguments.model_explorer, overlay)


@contextmanager
def working(activity: str) -> Iterator[None]:
    """Show what is being done: as a spinner, or in a log as a line now and then."""
    if sys.stderr.isatty():
        from rich.text import Text

        from tacopt.report.terminal import new_console

        console = new_console(stderr=True)
        spinner = "line" if console.options.ascii_only else "dots"
        with (
            console.status(Text(activity), spinner=spinner) as status,
            listening(lambda activity: status.update(Text(activity))),
        ):
            yield
        return
    last = time.monotonic()

    def log(activity: str) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_PER_LINE:
            last = time.monotonic()
            print(printable(activity), file=sys.stderr)

    with listening(log):
        yield
