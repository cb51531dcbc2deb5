"""`tacopt.split`."""

from dataclasses import dataclass
from typing import Unpack

from tacopt import files
from tacopt.api.guarding import guarded
from tacopt.api.in_memory import Inputs, Model, scratch_files
from tacopt.api.planning import PipelineRun, PlanOptions
from tacopt.passes.pipelines import SplitIntoParts
from tacopt.report.split import SplitReport, split_report
from tacopt.splitting.dividing import Division
from tacopt.splitting.plan_destination import replacing_plan
from tacopt.verification.verify import Verification


@dataclass(frozen=True)
class Split:
    report: SplitReport
    #: None if verifying was turned off.
    verification: Verification | None

    def __repr__(self) -> str:
        checked = f"\n  Same as the original? {self.verification}" if self.verification else ""
        return f"<Split of {self.report}{checked}>"


def split(
    model: Model,
    folder: files.PathLike,
    *,
    verify: bool = True,
    inputs: Inputs | None = None,
    **options: Unpack[PlanOptions],
) -> Split:
    """Cut `model`, a file or its bytes, into parts of one device each.

    They are written to `folder` with a `plan.json`.
    Raises `TacoptError`, having changed nothing, if the outputs are not shown to be the same on
    seeded inputs or on `inputs`: arrays, an `.npz` or `.npy` file, or a folder of them.
    """
    with scratch_files() as scratch:
        source = scratch.model(model)
        name = scratch.names.get(str(source), "")
        return _split(source, folder, scratch.inputs(inputs), name, options, verify=verify)


@guarded
def _split(
    model: files.PathLike,
    folder: files.PathLike,
    inputs: files.PathLike | None,
    name: str,
    options: PlanOptions,
    *,
    verify: bool,
) -> Split:
    splitting = PipelineRun(
        model, SplitIntoParts, options, name, repair=verify, inputs=str(inputs or "")
    )
    with replacing_plan(folder, model) as draft:
        splitting.run()
        division = splitting.module.note(Division)
        assert division is not None
        manifest = division.writer.write(draft, splitting.goal.target)
        report = split_report(division, manifest.parts, splitting.goal, splitting.warnings)
        return Split(report, division.whole.note(Verification))
