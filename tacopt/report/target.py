"""A target for a person at a terminal."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from tacopt.report.terminal import print_trimmed, printable
from tacopt.rewrites.lowering import Lowering
from tacopt.targets import Device, Target
from tacopt.targets.model import Cost, Rule
from tacopt.targets.schema import Selection

Row = Sequence[str]


def show_table(title: str, headers: Row, rows: Iterable[Row], console: Console) -> None:
    """Nothing if there are no rows. Without headers, each row is a label and its value."""
    columns = [Column(header, overflow="fold") for header in headers or ("", "")]
    table = Table(*columns, box=None, show_header=bool(headers), header_style="dim", pad_edge=False)
    columns[0].no_wrap = True
    for row in rows:
        table.add_row(*("\n".join(map(printable, cell.split("\n"))) for cell in row))
    if table.rows:
        console.print(Text(printable(title), "bold"))
        print_trimmed(console, Padding.indent(table, 2))
        console.print()


def show_target(target: Target, console: Console) -> None:
    transfer = target.transfer
    terms = {"byte": transfer.per_byte, "converted element": transfer.per_converted_element}
    guessed = any(device.table.costs_are_estimates for device in target.devices.values())
    facts = [
        ("devices", ", ".join(target.devices)),
        ("unit of cost", target.unit or "none"),
        ("transfer", _formula(transfer.fixed, terms) + " (estimate)" * guessed),
        *((f"calibration.{key}", _written(value)) for key, value in target.calibration.items()),
    ]
    show_table(_titled(target.name, target.description), (), facts, console)
    for device in target.devices.values():
        _show_device(device, console)
    steps = (
        (name, ", ".join((*each.passes, *each.lowerings)) + " (with --allow retype)" * each.retypes)
        for name, each in target.tuning.items()
    )
    show_table("Tuning", ("rewrite", "what it applies, if that is faster"), steps, console)


def _show_device(device: Device, console: Console) -> None:
    table, name = device.table, device.name
    borrowed = table.costs_from
    guessed = table.costs_are_estimates or (
        device.lender and device.lender.table.costs_are_estimates
    )
    facts = [
        ("ops", _ops(device.ops.included, device.ops.excluded) or "none"),
        ("partitions", f"at most {table.max_partitions}" if table.max_partitions else "any number"),
        ("launch", f"{table.launch:g}" + " (estimate)" * bool(guessed and table.launch)),
    ]
    show_table(_titled(name, table.description), (), facts, console)
    show_table(f"{name} rules", ("rule", "what it asks"), map(_rule, device.rules), console)
    costs = [_cost(cost) for cost in device.costs]
    if borrowed:
        costs.insert(0, ("", f"as on {borrowed.device}, divided by {borrowed.divided_by:g}"))
    title = f"{name} costs" + " (estimates)" * bool(guessed)
    show_table(title, ("cost", "the last that is about an op counts"), costs, console)
    for kind, listed in (
        ("lowering", map(_lowering, device.lowering_names, device.lowerings)),
        ("repair", map(_lowering, table.repairs, device.repairs)),
        ("weight form", map(_lowering, table.weight_forms, device.weight_forms)),
        ("CPU form", map(_lowering, table.cpu_forms, device.cpu_forms)),
    ):
        show_table(f"{name} {kind}s", (kind, "exactness", "equation"), listed, console)


def _lowering(name: str, lowering: Lowering) -> Row:
    equation = lowering.equation + " (only at float32)" * lowering.needs_float32
    return name, lowering.exactness.name.lower(), equation


def _rule(rule: Rule) -> Row:
    table = rule.table
    refusal = "the whole model is refused" + ", if the op is delegated" * table.claimed
    effects = [refusal] * table.fatal
    effects += ["the op is taken, and computed wrongly"] * table.miscomputes
    return rule.name, _labelled(
        _selection(table)
        | {"only at": table.precision or ""}
        | {"only on": "the back end that it falls back to" * table.fallback}
        | {"reads an exit": (table.reads_exit or "").replace("_", " ")}
        | {"require": _settings(table.require), "reason": table.reason}
        | {"if broken": "; ".join(effects), "advice": table.advice}
        | {"lowerings": ", ".join(table.lowerings)}
    )


def _cost(cost: Cost) -> Row:
    table = cost.table
    return cost.name, _labelled(
        _selection(table)
        | {"cost": _formula(table.fixed, table.per), "times": _settings(table.scale)}
        | {"if dynamic": f"{table.if_dynamic:g}" if table.if_dynamic else ""}
    )


def _selection(table: Selection) -> dict[str, str]:
    return {"ops": _ops(table.ops, table.except_ops), "when": _settings(table.when)}


def _labelled(parts: Mapping[str, str]) -> str:
    return "\n".join(f"{label}: {printable(text)}" for label, text in parts.items() if text)


def _titled(name: str, description: str) -> str:
    return f"{name}: {description}" if description else name


def _ops(included: Sequence[str], excluded: Sequence[str]) -> str:
    def listed(names: Sequence[str]) -> str:
        short = {"*": "all", "tfl.*": "all of tfl"}
        return ", ".join(short.get(name, name.removeprefix("tfl.")) for name in names)

    return listed(included) + (f"; except {listed(excluded)}" if excluded else "")


def _formula(fixed: float, per: Mapping[str, float]) -> str:
    terms = [f"{factor:g} per {name}" for name, factor in per.items() if factor]
    return " + ".join([f"{fixed:g}", *terms] if fixed or not terms else terms)


def _settings(table: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {_written(value)}" for key, value in table.items())


def _written(value: Any) -> str:
    """As TOML has it."""
    if isinstance(value, dict):
        return f"{{ {_settings(value)} }}"
    return json.dumps(value, ensure_ascii=False, default=str)
