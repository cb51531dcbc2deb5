"""A plan for a person at a terminal: the forecast, then what is left in the way."""

from rich.console import Console
from rich.filesize import decimal
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from tacopt.brevity import brief
from tacopt.errors import printable as printable
from tacopt.report import summary
from tacopt.report.console import GuardedConsole
from tacopt.report.plan import AppChanges, Blocker, Plan
from tacopt.report.words import duration, readable
from tacopt.verification.verdicts import LocatedFault

_STYLES = {"good": "bold green", "fair": "bold yellow", "bad": "bold red", "plain": "bold"}
_MOST_TENSORS, _MOST_FAULTS, _MOST_LINES = 3, 4, 6


def new_console(*, stderr: bool = False) -> Console:
    """Users' names are never markup, and piped lines are never wrapped."""
    console = GuardedConsole(stderr=stderr, highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.soft_wrap, console.width = True, 10_000
    return console


def show_fault(fault: LocatedFault, console: Console) -> None:
    console.print(Text.assemble(("Fault: ", "bold"), readable(fault.reason)), soft_wrap=True)
    for label, lines in (("op", fault.ops), ("range", fault.ranges)):
        more = [f"and {len(lines) - _MOST_LINES} more"] if len(lines) > _MOST_LINES else []
        for line in (*lines[:_MOST_LINES], *more):
            console.print(Text.assemble((f"  {label}: ", "dim"), readable(line)), soft_wrap=True)


def _verdicts(plan: Plan) -> Table:
    table = Table.grid(padding=(0, 2))

    def add(label: str, answer: summary.Answer | None, more: str = "") -> None:
        if answer:
            word = Text(answer.word, _STYLES[answer.tone])
            table.add_row(printable(label), word, readable(answer.text + more))

    for when, forecast in (("Now:", plan.before), ("Converted:", plan.after)):
        time = f"; estimated {duration(forecast.estimated_us, plan.unit)}"
        size = "" if forecast.file_bytes is None else f"; {decimal(forecast.file_bytes)}"
        add(when, summary.coverage(forecast, plan), time + size)
    add(f"On {summary.checked_on(plan)}:", summary.correctness(plan))
    add("On the CPU:", summary.cpu_speed(plan))
    return table


def show_plan(plan: Plan, console: Console) -> None:
    seen = plan.on_device
    print_trimmed(console, _verdicts(plan))
    print_trimmed(console, f"Rewrites: {', '.join(plan.lowerings)}" if plan.lowerings else None)
    for attempt in plan.tuning.attempts if plan.tuning else ():
        console.print(f"  {readable(str(attempt))}", soft_wrap=True)
    for fault in seen.faults[:_MOST_FAULTS] if seen else ():
        show_fault(fault, console)
    if seen and len(seen.faults) > _MOST_FAULTS:
        console.print(f"and {len(seen.faults) - _MOST_FAULTS} more faults, which --json lists")
    if plan.interface:
        _show_app_changes(plan.interface, console)
    if plan.blockers:
        console.print(Text(f"\n{printable(summary.blockers_title(plan))}:", "bold"))
        console.print(f"  {printable(summary.causes(plan))}", soft_wrap=True)
    for blocker in plan.blockers:
        _show_blocker(blocker, plan, console)
    notes = [("warning", "yellow", readable(text)) for text in plan.warnings]
    notes += [("note", "cyan", readable(text)) for text in (seen.notes if seen else ())]
    # The names in a hint are the values of flags, which must be whole to be of use.
    notes += [("hint", "cyan", printable(text)) for text in plan.hints]
    print_trimmed(console, "" if notes else None)
    for label, style, text in notes:
        console.print(Text.assemble((f"{label}: ", style), text))


def _show_app_changes(changes: AppChanges, console: Console) -> None:
    console.print(Text("\nWhat the app must do differently:", "bold"))
    for step in changes.steps:
        console.print(f"  {readable(step)}", soft_wrap=True)
    for line in ("", *changes.python.splitlines()):
        console.print(f"    {printable(line)}".rstrip(), soft_wrap=True)


def _show_blocker(blocker: Blocker, plan: Plan, console: Console) -> None:
    effect = f" ({found})" if (found := summary.effect(blocker, plan)) else ""
    title = Text(f"{blocker.count} x {printable(brief(blocker.op))}", "bold")
    print_trimmed(
        console,
        Padding.indent(Text.assemble(title, f": {readable(blocker.reason)}{effect}"), 2),
    )
    more = len(blocker.tensors) - _MOST_TENSORS
    # The converter joins the names of ops that it fuses; the first is enough to find one by.
    names = [brief(name.partition(";")[0]) for name in blocker.tensors[:_MOST_TENSORS]]
    details = Table.grid(padding=(0, 1))
    details.add_column(style="dim")
    details.add_column(overflow="fold")
    rows = [
        ("at:", ", ".join(names) + (f" and {more} more" * (more > 0))),
        ("rule:", blocker.rule),
        *(("tried:", readable(attempt)) for attempt in blocker.attempts),
        ("to do:", summary.to_do(blocker, plan)),
    ]
    for label, text in rows:
        if text:
            details.add_row(label, printable(text))
    print_trimmed(console, Padding.indent(details, 6))


def print_trimmed(console: Console, item: Table | Padding | str | None) -> None:
    """Print, without the spaces that rich pads a table's rows with."""
    if item is None:
        return
    for segments in console.render_lines(item, pad=False) or [[]]:
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        console.print(line)
