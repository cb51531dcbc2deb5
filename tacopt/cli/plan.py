"""`tacopt plan`: say what converting would achieve, without writing a model."""

import argparse
import sys
from functools import partial
from pathlib import Path

from tacopt.api.bundles import Row
from tacopt.api.planning import plan
from tacopt.cli import all_targets, batch
from tacopt.cli.planning import add_plan_options, add_report_options, plan_options, report, working
from tacopt.models.containers import is_bundle
from tacopt.report.terminal import printable
from tacopt.watching import watching


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_plan_options(parser)
    add_report_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.target == all_targets.ALL:
        return all_targets.run(arguments)
    if batch.is_batch(arguments.models) or is_bundle(arguments.models[0]):
        models = batch.models_of(arguments)
        return batch.run_each(models, partial(_rows, arguments), as_json=arguments.json)
    (arguments.model,) = arguments.models
    with watching(arguments.model):  # The overlay reads the model again.
        with working("Planning"):
            result = plan(arguments.model, **plan_options(arguments))
        report(result, arguments)
    if problem := batch.shortfall(result, arguments):
        print(f"{printable(result.model)}: {problem}", file=sys.stderr)
    return int(bool(problem))


def _rows(arguments: argparse.Namespace, model: Path) -> list[Row]:
    with working("Planning"):
        result = plan(model, **plan_options(arguments))
    rows = batch.rows_of(model, result)
    return [Row(name, each, batch.shortfall(each, arguments)) for name, each, _ in rows if each]
