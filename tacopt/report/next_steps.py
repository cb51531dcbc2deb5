"""What a user should do about a plan: the commands to run, and the changes to make in the app."""

from collections.abc import Iterator, Mapping
from pathlib import PurePath
from types import MappingProxyType
from typing import Any, NamedTuple

from rich.filesize import decimal

from tacopt.planner.size_guards import GUARD
from tacopt.report import summary
from tacopt.report.command import convert_command, split_command, with_suggestion
from tacopt.report.plan import Plan, Suggestion


class Request(NamedTuple):
    """The command that a plan came from."""

    model: str
    #: Keywords of `tacopt.convert`.
    options: Mapping[str, Any] = MappingProxyType({})
    #: Empty if the model was only planned.
    output: str = ""
    #: Why nothing was written there, if nothing was.
    failure: str = ""
    #: Where the next `convert` is to write; if empty, beside the model.
    next_output: str = ""


class NextStep(NamedTuple):
    text: str
    command: str = ""
    #: For each flag that the command adds, what it changes.
    changes: Mapping[str, str] = MappingProxyType({})
    points: tuple[str, ...] = ()
    python: str = ""


def next_steps(plan: Plan, request: Request) -> list[NextStep]:
    """The most useful first."""
    sure, unsure = list[NextStep](), list[NextStep]()
    for each in plan.suggestions:
        (unsure if each.gain.startswith("perhaps") else sure).append(
            _following(each, plan, request)
        )
    if not request.output:
        own = list(_converting(plan, request, is_alternative=bool(sure)))
        steps = [*sure, *own, *unsure] if plan.changed else [*sure, *unsure, *own]
    elif request.failure:
        steps = [NextStep(f"Nothing was written. {request.failure}."), *sure, *unsure]
        if plan.changed and not summary.is_wrong(plan):
            command = convert_command(request.model, request.options, request.next_output)
            steps.append(
                NextStep("To have it as it is, convert it without that requirement:", command)
            )
    else:
        steps = [_written(plan, request), *_for_the_app(plan, request), *sure, *unsure]
    if not plan.suggestions and not summary.is_wrong(plan):
        steps += _by_hand(plan)
    steps += _splitting(plan, request, is_needed=not sure)
    if summary.speed(plan).tone == "fair" and not plan.tuning and not summary.is_wrong(plan):
        where = summary.accelerators(plan)
        steps.append(
            NextStep(f"Before you ship it, time it on the device with and without {where}.")
        )
    return steps


def _following(suggestion: Suggestion, plan: Plan, request: Request) -> NextStep:
    options = with_suggestion(request.options, suggestion)
    flags = "this flag" if len(suggestion.changes) == 1 else "these flags"
    command = convert_command(request.model, options, request.next_output)
    return NextStep(f"With {flags}, {summary.gain(suggestion, plan)}:", command, suggestion.changes)


def _converting(plan: Plan, request: Request, *, is_alternative: bool) -> Iterator[NextStep]:
    command = convert_command(request.model, request.options)
    can_check = plan.after.accelerators and not is_alternative
    if plan.hazards:
        yield NextStep("`tacopt convert` would write nothing for this model.")
    elif plan.tuning:
        yield NextStep(
            "Convert it, which times each rewrite here and keeps those that win:", command
        )
    elif plan.changed:
        how = "Or convert it without more flags" if is_alternative else "Convert it"
        yield NextStep(f"{how}, for the result that this page shows:", command)
        if plan.interface:
            changes = plan.interface
            yield NextStep("The app must then change:", points=changes.steps, python=changes.python)
    elif can_check:
        text = "No rewrite gains anything. Convert it all the same, to have it checked:"
        yield NextStep(text, command)
    elif not plan.devices[1:]:
        yield NextStep(
            "There is nothing to convert. Leave out --devices to plan for an accelerator."
        )


def _written(plan: Plan, request: Request) -> NextStep:
    size = f" ({decimal(plan.after.file_bytes)})" if plan.after.file_bytes else ""
    name = "the model to standard output" if request.output == "-" else f"`{request.output}`"
    found, state_file = plan.verification, plan.interface and plan.interface.state_file
    if not plan.changed:
        check = "It is the original, unchanged."
    elif found:
        check = f"Compared with the original on the CPU, it is {found.verdict}: {found.reason}."
    else:
        check = "It was not compared with the original."
    state = f", and its starting state to `{PurePath(state_file).name}`" if state_file else ""
    return NextStep(f"Wrote {name}{size}{state}. {check}")


def _for_the_app(plan: Plan, request: Request) -> Iterator[NextStep]:
    options, seen, where = request.options, plan.on_device, summary.accelerators(plan)
    points = list(plan.interface.steps) if plan.interface else []
    if plan.changed and (options.get("static_shapes") or options.get("input_shapes")):
        points.append("Do not resize the inputs whose sizes were fixed.")
    if plan.after.accelerators and options.get("precision") == "float32":
        points.append(f"Run {where} at float32, which is what the model was converted for.")
    if seen and seen.verdict == "compiled":
        points.append(f"Compile the file with {seen.release} for {seen.adapter}.")
    if points:
        python = plan.interface.python if plan.interface else ""
        yield NextStep("What the app must change:", points=tuple(points), python=python)
    elif plan.changed:
        text = "The inputs and outputs are the same, so the app only has to load the new file."
        if GUARD.names[0] in plan.lowerings:
            text += " It will fail if the app resizes an input that the file calls static."
        yield NextStep(text)


def _by_hand(plan: Plan) -> Iterator[NextStep]:
    """No flag is known to help, so the first blocker is the user's to remove."""
    firm = (each for each in plan.blockers if not each.advice.startswith("nothing"))
    first = None if summary.aims_at_speed(plan) else next(firm, None)
    if first:
        advice = summary.to_do(first, plan)
        yield NextStep(f"To have more of it delegated, start with the {first.op}: {advice}.")


def _splitting(plan: Plan, request: Request, *, is_needed: bool) -> Iterator[NextStep]:
    if "placement-not-binding" in plan.warning_codes:
        text = "The runtime would not put every op where the plan does. Splitting makes it do so:"
    elif is_needed and summary.is_wrong(plan) and not plan.tuning:
        text = "Splitting can keep the ops that go wrong on the CPU, in files of their own:"
    elif is_needed and summary.SPLIT_HINT in plan.hints:
        text = "Splitting the model into several files can get more of it delegated:"
    else:
        return
    if command := split_command(request.model, request.options):
        yield NextStep(text, command)
