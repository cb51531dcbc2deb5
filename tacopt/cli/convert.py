"""`tacopt convert`: rewrite a model for the accelerator, verify it, and write it."""

import argparse
import sys
from pathlib import Path

from tacopt import files
from tacopt.api.bundles import BundleError, Row
from tacopt.api.conversion import Conversion, WithheldError, convert
from tacopt.cli import batch
from tacopt.cli.planning import add_plan_options, add_report_options, plan_options, report, working
from tacopt.errors import TacoptError
from tacopt.models.containers import is_bundle
from tacopt.report.terminal import printable
from tacopt.report.words import readable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        help="a .tflite or .mlir file; for a bundle, a bundle; for several models, a folder",
    )
    add_plan_options(parser)
    add_report_options(parser)
    parser.add_argument(
        "--no-verify", action="store_true", help="do not run the model; go by the rules alone"
    )
    parser.add_argument(
        "--require-verified", action="store_true", help="exit 1 unless it ran on the accelerator"
    )
    parser.add_argument(
        "--inputs", metavar="PATH", help="verify on this .npz or .npy file, or folder of them"
    )
    parser.add_argument(
        "--threads",
        metavar="N",
        type=int,
        default=1,
        help="time it on the CPU with this many threads (default: %(default)s)",
    )


def _convert(
    arguments: argparse.Namespace,
    model: files.PathLike,
    output: files.PathLike,
    inputs: files.PathLike | None,
) -> Conversion:
    with working("Converting"):
        return convert(
            model,
            output,
            verify=not arguments.no_verify,
            inputs=inputs,
            require_full=arguments.require_full,
            require_verified=arguments.require_verified,
            max_cpu_ops=arguments.max_cpu_ops,
            threads=arguments.threads,
            **plan_options(arguments),
        )


def _run_batch(arguments: argparse.Namespace) -> int:
    models = batch.models_of(arguments)
    inputs = batch.inputs_for(models, arguments.inputs)
    outputs = dict(zip(models, batch.outputs_for(models, Path(arguments.output))))

    def rows(model: Path) -> list[Row]:
        try:
            result = _convert(arguments, model, outputs[model], inputs.get(model))
        except WithheldError as error:
            return [Row(str(model), error.plan, str(error))]
        except BundleError as error:
            reason = "another model of its bundle failed; nothing was written"
            return [row._replace(error=row.error or reason) for row in error.rows]
        return batch.rows_of(model, result.plan)

    return batch.run_each(models, rows, as_json=arguments.json)


def _run_bundle(arguments: argparse.Namespace) -> int:
    (bundle,) = batch.models_of(arguments)
    piped = files.is_standard_output(arguments.output)
    try:
        plan = _convert(arguments, bundle, arguments.output, arguments.inputs).plan
    except BundleError as error:
        batch.show_rows(error.rows, as_json=arguments.json, stderr=piped)
        raise TacoptError(f"{error}\n{arguments.output} was not written") from None
    batch.show_rows(batch.rows_of(bundle, plan), as_json=arguments.json, stderr=piped)
    stream = sys.stderr if piped or arguments.json else sys.stdout
    changed = f"{sum(each.changed for each in plan.members)} of {len(plan.members)}"
    print(f"\nWrote {printable(arguments.output)}. Models changed: {changed}.", file=stream)
    for each in plan.members:
        for note in each.verification.notes if each.verification else ():
            print(readable(f"note: {each.model}: {note}"), file=stream)
    return 0


def run(arguments: argparse.Namespace) -> int:
    if batch.is_batch(arguments.models):
        return _run_batch(arguments)
    (arguments.model,) = arguments.models
    if is_bundle(arguments.model):
        return _run_bundle(arguments)
    piped = files.is_standard_output(arguments.output)
    try:
        result = _convert(arguments, arguments.model, arguments.output, arguments.inputs)
    except WithheldError as error:
        report(error.plan, arguments, stderr=piped, failure=error.reason)
        raise
    report(result.plan, arguments, stderr=piped)
    stream = sys.stderr if piped or arguments.json else sys.stdout
    print(f"\nWrote {printable(arguments.output)}{_assurance(result)}", file=stream)
    for note in result.verification.notes if result.verification else ():
        print(f"note: {readable(note)}", file=stream)
    return 0


def _assurance(result: Conversion) -> str:
    if not result.plan.changed:
        return ", unchanged."
    if found := result.verification:
        return f". Verified {found.verdict} on the CPU: {readable(found.reason)}."
    return ", not verified."
