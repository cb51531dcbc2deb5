"""A plan for a person at a terminal: the forecast, then what is left in the way."""

from rich.console import Console
from rich.filesize import decimal
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from tacopt.errors import printable as printable
from tacopt.report.console import GuardedConsole
from tacopt.report.plan import AppChanges, Blocker, Forecast, Plan
from tacopt.verification.verdicts import LocatedFault, OnDevice

_STYLES = {"full": "bold green", "partial": "bold yellow", "refused": "bold red"}
_SEEN = {
    "right": ("right", "bold green"),
    "right_at_float32": ("wrong", "bold red"),
    "wrong": ("wrong", "bold red"),
    "not_run": ("not tried", "bold yellow"),
    "compiled": ("compiled", "bold green"),
    "not_compiled": ("unfit", "bold red"),
}
_SPEEDS = {"faster": "bold green", "slower": "bold yellow"}
PREDICTED = (
    "tacopt cannot run this runtime, so these verdicts are predictions from the target's rules"
)
_MOST_TENSORS, _MOST_FAULTS, _MOST_LINES = 3, 4, 6
_GENERAL_ADVICE = "change the op in the model's source, or move that step into the app"


def new_console(*, stderr: bool = False) -> Console:
    """Users' names are never markup, and piped lines are never wrapped."""
    console = GuardedConsole(stderr=stderr, highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.soft_wrap, console.width = True, 10_000
    return console


def counted(number: int, noun: str = "op") -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def duration(amount: float, unit: str) -> str:
    if unit == "us" and amount >= 1000:
        amount, unit = amount / 1000, "ms"
    return f"{amount:,.{0 if amount >= 100 else 1}f} {unit}".strip()


def share(fraction: float) -> str:
    """A percentage that is 0% or 100% only if it is exactly that."""
    text = f"{fraction:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text) if 0 < fraction < 1 else text


def describe(forecast: Forecast, plan: Plan) -> str:
    ops, (cpu, *chosen) = counted(forecast.ops), plan.devices
    if not chosen:
        return f"all {ops} on {plan.called(cpu)}"
    if forecast.status == "refused":
        return f"{' or '.join(map(plan.called, chosen))} takes none of its {ops}"
    if forecast.status == "full":
        return f"all {ops} on {' and '.join(map(plan.called, forecast.accelerators or chosen))}"
    return (
        f"{forecast.ops_by_device[cpu]} of {ops} on {plan.called(cpu)}, "
        f"with {share(1 - forecast.delegated_arithmetic)} of the arithmetic"
    )


def speed_verdict(plan: Plan) -> tuple[str, str] | None:
    """A word and its account, if speed was the aim or if converting lost some on the CPU."""
    speed, tuning = plan.cpu_speed, plan.tuning
    is_tuned = bool(tuning and any(each.outcome == "kept" for each in tuning.attempts))
    if speed and (is_tuned or speed.is_slower):
        word = "slower" if speed.is_slower else "faster" if speed.is_faster else "as fast"
        times = f"{duration(speed.after_us, 'us')}, from {duration(speed.before_us, 'us')}"
        where = f"{counted(speed.threads, 'thread')} of {speed.processor}, under {speed.release}"
        return (
            word,
            f"{speed.speedup:.2f} times as fast (+/- {speed.spread:.2f}): {times}, on {where}",
        )
    if not tuning:
        return None
    if is_tuned:
        ratio = plan.before.estimated_us / (plan.after.estimated_us or 1)
        return "not timed", f"an estimated {ratio:.2f} times as fast; `tacopt convert` measures it"
    if tuning.is_measured:
        return "as fast", "no rewrite made it faster by more than the noise"
    return "not timed", "the costs favour no rewrite; `tacopt convert` measures each"


def account(seen: OnDevice) -> str:
    """What follows the verdict of a run on an accelerator."""
    if not seen.is_run:
        return seen.reason
    remedy = (
        f". It is right at float32: {seen.remedy}" if seen.verdict == "right_at_float32" else ""
    )
    return f"at {seen.precision} on {seen.adapter}, under {seen.release}: {seen.reason}{remedy}"


def show_fault(fault: LocatedFault, console: Console) -> None:
    console.print(Text.assemble(("Fault: ", "bold"), printable(fault.reason)), soft_wrap=True)
    for label, lines in (("op", fault.ops), ("range", fault.ranges)):
        more = [f"and {len(lines) - _MOST_LINES} more"] if len(lines) > _MOST_LINES else []
        for line in (*lines[:_MOST_LINES], *more):
            console.print(Text.assemble((f"  {label}: ", "dim"), printable(line)), soft_wrap=True)


def _verdicts(plan: Plan) -> Table:
    table = Table.grid(padding=(0, 2))
    for when, forecast in (("Now:", plan.before), ("Converted:", plan.after)):
        time = f"estimated {duration(forecast.estimated_us, plan.unit)}"
        size = "" if forecast.file_bytes is None else f"; {decimal(forecast.file_bytes)}"
        table.add_row(
            when,
            Text(forecast.status, _STYLES[forecast.status]),
            printable(f"{describe(forecast, plan)}; {time}{size}"),
        )
    seen = plan.on_device
    if plan.is_prediction and not (seen and seen.is_wrong):
        where = " and ".join(map(plan.called, plan.devices[1:]))
        table.add_row(f"On {printable(where)}:", Text("predicted", "bold yellow"), PREDICTED)
    elif seen:
        where = f"On {printable(plan.called(seen.device))}:"
        table.add_row(where, Text(*_SEEN[seen.verdict]), printable(account(seen)))
    if speed := speed_verdict(plan):
        table.add_row(
            "On the CPU:", Text(speed[0], _SPEEDS.get(speed[0], "bold")), printable(speed[1])
        )
    return table


def show_plan(plan: Plan, console: Console) -> None:
    seen = plan.on_device
    print_trimmed(console, _verdicts(plan))
    print_trimmed(console, f"Rewrites: {', '.join(plan.lowerings)}" if plan.lowerings else None)
    for attempt in plan.tuning.attempts if plan.tuning else ():
        console.print(f"  {printable(str(attempt))}", soft_wrap=True)
    for fault in seen.faults[:_MOST_FAULTS] if seen else ():
        show_fault(fault, console)
    if seen and len(seen.faults) > _MOST_FAULTS:
        console.print(f"and {len(seen.faults) - _MOST_FAULTS} more faults, which --json lists")
    if plan.interface:
        _show_app_changes(plan.interface, console)
    if plan.blockers:
        console.print(Text("\nStill in the way:", "bold"))
    for blocker in plan.blockers:
        _show_blocker(blocker, console)
    notes = [("warning", "yellow", text) for text in plan.warnings]
    notes += [("note", "cyan", text) for text in (seen.notes if seen else ())]
    notes += [("hint", "cyan", text) for text in plan.hints]
    print_trimmed(console, "" if notes else None)
    for label, style, text in notes:
        console.print(Text.assemble((f"{label}: ", style), printable(text)))


def _show_app_changes(changes: AppChanges, console: Console) -> None:
    console.print(Text("\nWhat the app must do differently:", "bold"))
    for step in changes.steps:
        console.print(f"  {printable(step)}", soft_wrap=True)
    for line in ("", *changes.python.splitlines()):
        console.print(f"    {printable(line)}".rstrip(), soft_wrap=True)


def _show_blocker(blocker: Blocker, console: Console) -> None:
    effect = f" (strands {counted(blocker.stranded)})" if blocker.stranded else ""
    effect = " (so the whole model is refused)" if blocker.fatal else effect
    title = Text(f"{blocker.count} x {printable(blocker.op)}", "bold")
    print_trimmed(
        console,
        Padding.indent(Text.assemble(title, f": {printable(blocker.reason)}{effect}"), 2),
    )
    more = len(blocker.tensors) - _MOST_TENSORS
    # The converter joins the names of ops that it fuses; the first is enough to find one by.
    names = [name.partition(";")[0] for name in blocker.tensors[:_MOST_TENSORS]]
    details = Table.grid(padding=(0, 1))
    details.add_column(style="dim")
    details.add_column(overflow="fold")
    rows = [
        ("at:", ", ".join(names) + (f" and {more} more" * (more > 0))),
        ("rule:", blocker.rule),
        *(("tried:", attempt) for attempt in blocker.attempts),
        ("to do:", blocker.advice or _GENERAL_ADVICE),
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
