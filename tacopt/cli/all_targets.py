"""`tacopt plan --target all`: what each built-in real target makes of one model."""

import argparse

import msgspec
from rich.table import Column, Table

from tacopt.analysis.naming import as_text
from tacopt.api.planning import PlanOptions, plan
from tacopt.cli import batch
from tacopt.cli.json_output import print_json
from tacopt.cli.planning import plan_options, working
from tacopt.errors import TacoptError
from tacopt.files import STANDARD_STREAM
from tacopt.report.command import convert_command
from tacopt.report.plan import FORMAT, Forecast, Plan
from tacopt.report.terminal import new_console, print_trimmed, printable
from tacopt.targets.loading import real_targets

ALL = "all"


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
            rows.append((plan(model, **options), as_text(convert_command(model, options))))
    if arguments.json:
        listed = [{"command": command, "plan": each} for each, command in rows]
        print_json(
            msgspec.json.format(msgspec.json.encode({"format": FORMAT, "targets": listed})).decode()
        )
    else:
        _show(rows)
    return int(all(batch.shortfall(each, arguments) for each, _ in rows))


def _show(rows: list[tuple[Plan, str]]) -> None:
    titles = "target", "takes now", "after converting"
    table = Table(*titles, Column("command", overflow="fold"), box=None, pad_edge=False)
    for each, command in rows:
        after = "wrong, and not written" if each.hazards else _taken(each.after, each)
        table.add_row(each.target, _taken(each.before, each), after, printable(command))
    console = new_console()
    print_trimmed(console, table)
    console.print(
        "\nThese are predictions from each target's rules. Converting checks what it can."
    )


def _taken(forecast: Forecast, plan: Plan) -> str:
    taken = forecast.ops - forecast.ops_by_device[plan.devices[0]]
    return f"{'all' if taken == forecast.ops else taken or 'none'} of {forecast.ops} ops"
