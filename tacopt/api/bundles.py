"""Planning or converting each model of a bundle, which is then written whole or not at all."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from tacopt import files
from tacopt.api.guarding import guarding
from tacopt.api.in_memory import scratch_files
from tacopt.errors import TacoptError, unknown_name
from tacopt.models.bundles import Bundle, BundledModel
from tacopt.models.formats import refuse_terminal
from tacopt.report.plan import Plan
from tacopt.rewrites.pinning import input_names
from tacopt.tflite.reader import map_file, read_model
from tacopt.tflite.text_form import take_attributes
from tacopt.verification.user_inputs import samples_by_model
from tacopt.watching import require_unchanged, watching

if TYPE_CHECKING:
    from tacopt.api.planning import PlanOptions

#: The options that change what an app gives a model or gets from it.
_INTERFACE_OPTIONS = ("allow", "outputs")
_STATUSES = ("full", "partial", "refused")


class Row(NamedTuple):
    """What came of one model among several."""

    model: str
    #: None if the model could not be planned.
    plan: Plan | None
    #: Why it does not pass; empty if it does.
    error: str = ""


class BundleError(TacoptError):
    """At least one of a bundle's models failed. `rows` has all of them."""

    def __init__(self, rows: list[Row]) -> None:
        named = (
            r.error if r.model in r.error else f"{r.model}: {r.error}" for r in rows if r.error
        )
        super().__init__("\n".join(named))
        self.rows = rows


class Unbundled(NamedTuple):
    """One model, as a file of its own, and what is asked of it."""

    file: Path
    name: str
    options: "PlanOptions"
    inputs: files.PathLike | None
    output: Path


def work_on_bundle(
    source: files.PathLike,
    name: str,
    options: "PlanOptions",
    job: Callable[[Unbundled], Plan],
    output: files.PathLike | None = None,
    inputs: files.PathLike | None = None,
) -> Plan:
    """The plan of the model that ends least delegated, with those of all as its `members`."""
    name = name or files.display_name(source)
    _check_request(source, name, options, output)
    with guarding(source, output):
        bundle = Bundle(map_file(source), name)
        own_options, stems = _share_options(bundle, options), {m: m.stem for m in bundle.models}
        own_inputs = {} if inputs is None else samples_by_model(stems, inputs)
        rows, new = [], dict[BundledModel, memoryview]()
        for model in bundle.models:
            row, data = _work_on(model, own_options[model], own_inputs.get(model), job)
            rows.append(row)
            if data is not None:
                new[model] = data
        if any(row.error for row in rows):
            raise BundleError(rows)
        require_unchanged()
        if output is not None:
            pieces = bundle.pieces(new)
            with files.replacing(output) as stream:
                stream.writelines(pieces)
    plans = tuple(row.plan for row in rows if row.plan)
    worst = max(plans, key=lambda p: (_STATUSES.index(p.after.status), p.after.cpu_ops or 0))
    return replace(worst, changed=any(plan.changed for plan in plans), members=plans)


def _check_request(
    source: files.PathLike, name: str, options: Mapping[str, object], output: files.PathLike | None
) -> None:
    for option in filter(options.get, _INTERFACE_OPTIONS):
        raise TacoptError(
            f"{name}: --{option} is not for a bundle, whose runtime expects each model's inputs "
            "and outputs as they are; take the model out, and convert it alone"
        )
    if output is not None:
        refuse_terminal(output)
        other_formats = {".tflite", ".mlir"} - {Path(source).suffix.lower()}
        if Path(output).is_dir() or Path(output).suffix.lower() in other_formats:
            raise TacoptError(f"{output}: {name} is a bundle, so the output must name one too")


def _work_on(
    model: BundledModel,
    options: "PlanOptions",
    inputs: files.PathLike | None,
    job: Callable[[Unbundled], Plan],
) -> tuple[Row, memoryview | None]:
    """Returns the new model too, if one was written. It is mapped from a copy of its own."""
    try:
        with scratch_files() as scratch:
            with files.naming(file := scratch.path("model.tflite", model.name)):
                file.write_bytes(model.data)
            output = scratch.path("converted.tflite", f"the new {model.name}")
            plan = job(Unbundled(file, model.name, options, inputs, output))
            is_new = plan.changed and output.exists()
            with watching(output):
                return Row(model.name, plan), map_file(output) if is_new else None
    except TacoptError as error:
        # The error about a model that is withheld has its plan.
        return Row(model.name, getattr(error, "plan", None), str(error)), None


def _share_options(bundle: Bundle, options: "PlanOptions") -> dict[BundledModel, "PlanOptions"]:
    """A shape is for each model that has that input, or as `MODEL/INPUT`, for that model."""
    if not (shapes := options.get("input_shapes")):
        return dict.fromkeys(bundle.models, options)
    shared, known = {}, set[str]()
    for model in bundle.models:
        take_attributes(module := read_model(model.data, model.name))
        names = sorted(input_names(module))
        spellings = {prefix + name: name for prefix in ("", f"{model.stem}/") for name in names}
        shared[model] = options.copy()
        shared[model]["input_shapes"] = {
            name: shapes[spelling] for spelling, name in spellings.items() if spelling in shapes
        }
        known |= spellings.keys()
    for name in sorted(shapes.keys() - known):
        raise TacoptError(f"{bundle.name}: {unknown_name('input', name, known)}")
    return shared
