"""`plan` and `convert` on several models or on bundles, which end with one row for each."""

import argparse
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
from rich.filesize import decimal
from rich.table import Column, Table

from tacopt import files
from tacopt.analysis.naming import as_text
from tacopt.api.bundles import BundleError, Row
from tacopt.brevity import with_brief_names
from tacopt.claims import claim_input, is_same_file
from tacopt.cli.json_output import print_json
from tacopt.errors import TacoptError
from tacopt.models.containers import SUFFIXES, is_bundle
from tacopt.report.plan import FORMAT, Plan
from tacopt.report.summary import coverage
from tacopt.report.terminal import new_console, print_trimmed, printable, show_plan
from tacopt.verification.user_inputs import samples_by_model


def is_batch(paths: Sequence[str]) -> bool:
    return len(paths) > 1 or Path(paths[0]).is_dir()


def models_of(arguments: argparse.Namespace) -> list[Path]:
    """The models that are named, with each folder's models and bundles in its place."""
    if arguments.html or arguments.model_explorer:
        raise TacoptError("--html and --model-explorer describe one model, and several were given")
    return [model for path in map(Path, arguments.models) for model in _listed(path)]


def _listed(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    with files.naming(path):
        visible = files.visible_in(path)
    if models := [each for each in visible if each.suffix.lower() in (".tflite", *SUFFIXES)]:
        return models
    raise TacoptError(f"{path}: the folder holds no .tflite files and no bundles")


def outputs_for(models: Sequence[Path], folder: Path) -> list[Path]:
    names = [model.name if is_bundle(model) else f"{model.stem}.tflite" for model in models]
    for name, count in Counter(names).items():
        if count > 1:
            raise TacoptError(f"{folder / name}: {count} of the models would be written there")
    if folder.name == files.STANDARD_STREAM or folder.suffix.lower() in (
        ".tflite",
        ".mlir",
        *SUFFIXES,
    ):
        raise TacoptError(f"{folder}: for several models, -o names a folder")
    if folder.exists() and not folder.is_dir():
        raise TacoptError(f"{folder}: not a folder")
    for model, name in zip(models, names):
        if not is_same_file(model, folder / name):
            claim_input(model)  # Now, or an earlier model's output could take its place.
    return [folder / name for name in names]


def inputs_for(models: Sequence[Path], folder: str | None) -> Mapping[Path, files.PathLike]:
    """A model that has no samples gets seeded inputs."""
    return {} if folder is None else samples_by_model({it: it.stem for it in models}, folder)


def shortfall(plan: Plan, arguments: argparse.Namespace) -> str:
    """The requirement that `plan` does not meet, if there is one."""
    left = plan.after.cpu_ops
    if arguments.require_full and plan.after.status != "full":
        return "it would not be wholly delegated"
    if (math.inf if left is None else left) > arguments.max_cpu_ops:
        return f"it would leave more than {arguments.max_cpu_ops} ops on the CPU"
    return ""


def rows_of(model: Path, plan: Plan) -> list[Row]:
    """A bundle has one for each model in it."""
    return [Row(each.model, each) for each in plan.members] or [Row(str(model), plan)]


def run_each(models: Sequence[Path], job: Callable[[Path], list[Row]], *, as_json: bool) -> int:
    """One model's failure does not stop the others."""

    def attempt(model: Path) -> list[Row]:
        try:
            return job(model)
        except BundleError as error:
            return error.rows
        except TacoptError as error:
            return [Row(str(model), None, str(error))]

    return show_rows((row for model in models for row in attempt(model)), as_json=as_json)


def show_rows(results: Iterable[Row], *, as_json: bool, stderr: bool = False) -> int:
    """Show each plan as it comes, and then the table. Returns the exit status."""
    rows, console = [], new_console(stderr=stderr)
    for row in results:
        rows.append(row)
        if not as_json and (plan := row.plan):
            console.print(printable(plan.model), style="bold")
            show_plan(plan, console)
            console.print()
    if as_json:
        listed = [
            {"model": as_text(r.model), "error": as_text(r.error) or None, "plan": r.plan}
            for r in rows
        ]
        text = msgspec.json.format(msgspec.json.encode({"format": FORMAT, "models": listed}))
        print_json(text.decode(), stderr=stderr)
    else:
        titles = ("now", "converted", "on the CPU", "on the device", "size")
        table = Table(Column("model", overflow="fold"), *titles, "result", box=None, pad_edge=False)
        for row in rows:
            table.add_row(
                *map(printable, (row.model, *_cells(row.plan), with_brief_names(row.error) or "ok"))
            )
        print_trimmed(console, table)
    return int(any(row.error for row in rows))


def _cells(plan: Plan | None) -> tuple[str, ...]:
    if plan is None:
        return ("-",) * 5
    sizes = (each.file_bytes for each in (plan.before, plan.after))
    return (
        *(coverage(each, plan).word for each in (plan.before, plan.after)),
        "all" if plan.after.cpu_ops is None else str(plan.after.cpu_ops),
        plan.on_device.verdict.replace("_", " ") if plan.on_device else "-",
        " to ".join("?" if size is None else decimal(size) for size in sizes),
    )
