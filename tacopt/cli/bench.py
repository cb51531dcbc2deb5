"""`tacopt bench`: time a model, and print that beside its estimate."""

import argparse
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rich.table import Column, Table

from tacopt.api.in_memory import scratch_files
from tacopt.api.runnable import as_flatbuffer
from tacopt.backends.child import Child
from tacopt.backends.protocol import Identity
from tacopt.calibration.bench import Bench, Timing
from tacopt.cli.planning import working
from tacopt.files import display_name
from tacopt.report.terminal import new_console, printable
from tacopt.report.words import duration
from tacopt.targets import Target, load_target


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL|DIR", help="a .tflite file, JSON or MLIR text, or a split's folder")
    add("--target", default="litert", help="a name or a .toml file (default: %(default)s)")


def run(arguments: argparse.Namespace) -> int:
    target, is_plan = load_target(arguments.target), Path(arguments.model).is_dir()
    with scratch_files() as scratch, Child() as child, working("Timing"):
        bench = Bench(target, child)
        if is_plan:
            timings = list(bench.parts(arguments.model))
        else:
            model = Path(display_name(arguments.model)).name
            path = as_flatbuffer(arguments.model, scratch)
            timings = [each._replace(name=model) for each in bench.model(path)]
    figures = (Column(title, justify="right") for title in ("measured", "estimated", "ratio"))
    name = Column("part" if is_plan else "model", overflow="fold")
    table = Table(name, "device", *figures, box=None, pad_edge=False)
    for timing in [*timings, _total(timings)] if is_plan else timings:
        table.add_row(*_cells(timing, target.unit))
    console = new_console()
    console.print(table)
    for note in dict.fromkeys(_notes(timings, target, bench.identities)):
        console.print(f"note: {printable(note)}")
    return 0


def _total(parts: Sequence[Timing]) -> Timing:
    times = [part.measured for part in parts if part.measured is not None]
    measured = math.fsum(times) if len(times) == len(parts) else None
    return Timing("total", "", math.fsum(part.estimated for part in parts), measured)


def _cells(timing: Timing, unit: str) -> tuple[str, ...]:
    measured, estimated = timing.measured, timing.estimated
    return (
        printable(timing.name),
        printable(timing.device),
        duration(measured, "us") if measured else "-",
        printable(duration(estimated, unit)),
        f"{estimated / measured:.2f}" if measured and unit == "us" else "-",
    )


def _notes(
    timings: Sequence[Timing], target: Target, identities: Mapping[str, Identity]
) -> Iterator[str]:
    yield from (f"{each.name} on the {each.device}: {each.note}" for each in timings if each.note)
    for device, identity in identities.items():
        caveat = f": its times say nothing of a real {device}" if identity.is_software else ""
        yield f"the {device} is {identity}{caveat}"
    for each in timings:
        if each.measured and target.device(each.device).table.costs_are_estimates:
            yield f"the {each.device}'s costs are estimates; `tacopt calibrate` measures them here"
