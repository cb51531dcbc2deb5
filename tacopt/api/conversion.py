"""`tacopt.convert`."""

import math
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Unpack, cast

from msgspec.structs import replace

from tacopt import files
from tacopt.api.bundles import Unbundled, work_on_bundle
from tacopt.api.guarding import guarded
from tacopt.api.in_memory import Inputs, Model, scratch_files
from tacopt.api.planning import PipelineRun, PlanOptions
from tacopt.backends.protocol import Arrays
from tacopt.errors import TacoptError
from tacopt.ir import Handler, Operation
from tacopt.models.containers import is_bundle
from tacopt.models.formats import (
    CountingStream,
    refuse_json,
    refuse_terminal,
    write_flatbuffer,
    write_mlir,
)
from tacopt.models.port_changes import stored_state
from tacopt.models.side_files import replacing_model
from tacopt.models.state_file import replacing_state
from tacopt.passes.pipelines import Convert
from tacopt.passes.verify import UnfitError
from tacopt.pipeline.history import history_of
from tacopt.report.app_changes import without_state_file
from tacopt.report.plan import CpuComparison, Plan
from tacopt.report.summary import in_brief
from tacopt.verification.verdicts import OnDevice

if TYPE_CHECKING:
    from tacopt.verification.verify import Verification


@dataclass(frozen=True)
class Conversion:
    plan: Plan
    #: None if verifying was turned off, or if the file was only copied.
    verification: "Verification | None"
    #: The converted flatbuffer, if no `output` was given.
    data: bytes | None = None
    #: By input, the state that does not start at zero, as `OUT.state.npz` holds it.
    state: Arrays = field(default_factory=dict)

    def __repr__(self) -> str:
        checked = f"\n  Same as the original? {self.verification}" if self.verification else ""
        return f"<Conversion of {in_brief(self.plan)}{checked}>"


def convert(
    model: Model,
    output: files.PathLike | None = None,
    *,
    verify: bool = True,
    inputs: Inputs | None = None,
    require_full: bool = False,
    require_verified: bool = False,
    max_cpu_ops: float = math.inf,
    threads: int = 1,
    **options: Unpack[PlanOptions],
) -> Conversion:
    """Rewrite `model`, a file or its bytes, for the accelerators.

    The result is written to `output`, a `.tflite` or `.mlir` file, or else returned as `data`.
    A `.task` or `.litertlm` bundle gives another, if every model in it passes.
    Raises `TacoptError`, having written nothing, if the outputs are not shown to be the same on
    seeded inputs or on `inputs` (a mapping, an `.npz` file or a folder of them), if an accelerator
    computes the result wrongly beyond repair, or if a requirement or `max_cpu_ops` is not met.
    The result is timed against `model` on the CPU, with `threads` threads.
    """
    stages = {
        "repair": verify,
        "require_full": require_full,
        "require_verified": require_verified,
        "max_cpu_ops": max_cpu_ops,
        "threads": threads,
    }
    with scratch_files() as scratch:
        source = scratch.model(model)
        destination = scratch.path("converted.tflite", "the result") if output is None else output
        name = scratch.names.get(str(source), "")
        run = _convert_bundle if is_bundle(source) else _convert
        result = run(source, destination, scratch.inputs(inputs), name, stages, options)
        if output is not None:
            return result
        plan = result.plan
        if plan.interface:  # The state file that it names goes with the scratch folder.
            plan = replace(plan, interface=without_state_file(plan.interface))
        return Conversion(plan, result.verification, Path(destination).read_bytes(), result.state)


@guarded
def _convert(
    model: files.PathLike,
    output: files.PathLike,
    inputs: files.PathLike | None,
    name: str,
    stages: Mapping[str, Any],
    options: PlanOptions,
    *,
    is_bundled: bool = False,
) -> Conversion:
    refuse_json(output)
    as_text = Path(output).suffix.lower() == ".mlir"
    if not as_text:
        refuse_terminal(output)
    converting = PipelineRun(
        model, Convert, options, name, is_bundled=is_bundled, inputs=str(inputs or ""), **stages
    )
    module, goal = converting.module, converting.goal
    for device in goal.accelerators[:1] if not stages["repair"] else ():
        reason = "verifying was turned off"
        module.add_note(
            OnDevice(verdict="not_run", device=device.name, precision=goal.precision, reason=reason)
        )
    try:
        converting.run()
    except UnfitError as error:
        raise WithheldError(converting.plan(), error) from None
    history = history_of(module)
    with replacing_state(model, output, history.state) as state_file:
        if as_text:
            plan = converting.plan(None, state_file)
            write_mlir(module, output, locations=True, inline=True)
        else:
            with replacing_model(output) as stream:
                unchanged = None if history.original else history.file
                size = _write(unchanged or module, stream, converting.report)
                plan = converting.plan(size, state_file)
    state = stored_state(history.state)
    if not (stages["repair"] and plan.changed):
        return Conversion(plan, None, state=state)
    from tacopt.verification.verify import Verification

    found = module.note(Verification)
    compared = CpuComparison(found.verdict, found.reason, found.notes) if found else None
    return Conversion(replace(plan, verification=compared), found, state=state)


def _convert_bundle(
    bundle: files.PathLike,
    output: files.PathLike,
    inputs: files.PathLike | None,
    name: str,
    stages: Mapping[str, Any],
    options: PlanOptions,
) -> Conversion:
    verifications = {}

    def job(one: Unbundled) -> Plan:
        result = _convert(
            one.file, one.output, one.inputs, one.name, stages, one.options, is_bundled=True
        )
        verifications[one.name] = result.verification
        return result.plan

    plan = work_on_bundle(bundle, name, options, job, output, inputs)
    return Conversion(plan, verifications[plan.model])


class WithheldError(TacoptError):
    """The model was planned, and the plan shows why it is not written."""

    def __init__(self, plan: Plan, cause: UnfitError) -> None:
        super().__init__(f"{cause}; nothing was written")
        self.plan, self.reason = plan, str(cause)


def _write(model: Path | Operation, stream: BinaryIO, report: Handler) -> int | None:
    """Returns the size of a model that was not merely copied."""
    if isinstance(model, Operation):
        write_flatbuffer(model, cast(BinaryIO, counted := CountingStream(stream)), report)
        return counted.size
    with model.open("rb") as original:
        shutil.copyfileobj(original, stream)
    return None
