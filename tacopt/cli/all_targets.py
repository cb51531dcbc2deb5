"""`tacopt plan --target all`: what each built-in real target makes of one model."""

import argparse
from collections.abc import Iterator

import msgspec
from rich.table import Table

from tacopt.api.planning import PlanOptions, plan
from tacopt.cli import batch
from tacopt.cli.json_output import print_json
from tacopt.cli.planning import plan_options, working
from tacopt.errors import TacoptError
from tacopt.files import STANDARD_STREAM
from tacopt.report import summary
from tacopt.report.command import convert_command, with_suggestion
from tacopt.report.plan import FORMAT, Forecast, Plan
from tacopt.report.terminal import new_console, print_trimmed, printable
from tacopt.targets.loading import real_targets

ALL = "all"


class _TargetRow(msgspec.Struct):
    command: str
    #: The command for each of the plan's suggestions.
    suggested_commands: list[str]
    plan: Plan


def run(arguments: argparse.Namespace) -> int:
    """Exits with 1 only if no target meets the requirement that was given."""
    if batch.is_batch(arguments.models) or arguments.models == [STANDARD_STREAM]:
        raise TacoptError("--target all compares the targets for one model, in a file")
    for flag in ("devices", "pin", "html", "model_explorer"):
        if getattr(arguments, flag):
            raise TacoptError(f"--{flag.replace('_', '-')} is about one target, and not about all")
    (model,), rows = arguments.models, []
    for target in real_targets():
        options: PlanOptions = {**plan_options(arguments), "target": target}
        with working(f"Planning for {target}"):
            rows.append(_row(plan(model, **options), model, options))
    if arguments.json:
        encoded = msgspec.json.encode({"format": FORMAT, "targets": rows})
        print_json(msgspec.json.format(encoded).decode())
    else:
        _show(rows)
    return int(all(batch.shortfall(row.plan, arguments) for row in rows))


def _row(found: Plan, model: str, options: PlanOptions) -> _TargetRow:
    better = (with_suggestion(options, each) for each in found.suggestions)
    commands = [convert_command(model, each) for each in better]
    return _TargetRow(convert_command(model, options), commands, found)


def _show(rows: list[_TargetRow]) -> None:
    """Commands are printed on lines of their own, which a narrow terminal does not break up."""
    table = Table("target", "takes now", "after converting", "speed", box=None, pad_edge=False)
    for each in (row.plan for row in rows):
        after = "wrong, and not written" if each.hazards else _taken(each.after, each)
        table.add_row(each.target, _taken(each.before, each), after, summary.speed(each).word)
    console = new_console()
    print_trimmed(console, table)
    console.print(
        "\nThese are predictions from each target's rules. Converting checks what it can."
    )
    for row in rows:
        console.print(f"\nFor {row.plan.target}:", style="bold")
        for line in _commands(row):
            console.print(f"  {printable(line)}", soft_wrap=True)


def _commands(row: _TargetRow) -> Iterator[str]:
    yield row.command
    for suggestion, command in zip(row.plan.suggestions, row.suggested_commands):
        yield f"With more flags, {summary.gain(suggestion, row.plan)}:"
        yield command
        yield from (f"  {flag} {change}" for flag, change in suggestion.changes.items())


def _taken(forecast: Forecast, plan: Plan) -> str:
    taken = forecast.ops - forecast.ops_by_device[plan.devices[0]]
    return f"{'all' if taken == forecast.ops else taken or 'none'} of {forecast.ops} ops"
