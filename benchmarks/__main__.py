"""Measure each speed target, and print it beside its bound."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import inputs
from benchmarks.measuring import Command, installed, side_by_side

OPT, TACOPT = installed("tac-opt-all-backends"), installed("tacopt")
PIPELINE = [
    "-tfl-target-annotation=device-specs=GPU",
    "-tfl-raise-target-subgraphs",
    "-tfl-fold-constants-to-subgraph",
    "-tfl-get-alternative-subgraph=device-specs=GPU",
    "-tfl-compute-cost",
    "-tfl-pick-subgraphs",
]


class Figure(NamedTuple):
    work: str
    value: float
    #: The most that it may be; None if it is only for information.
    bound: float | None
    details: str


class Bench:
    def __init__(self, folder: Path, xdsl_opt: Path, rounds: int) -> None:
        self._folder, self._rounds = folder, rounds
        self._xdsl: Command = [xdsl_opt, "--allow-unregistered-dialect"]

    def _file(self, text: str, name: str = "input.mlir") -> Path:
        (self._folder / name).write_text(text)
        return self._folder / name

    def _ratio(
        self, work: str, bound: float | None, ours: Command, peer: Command, more: int = 1
    ) -> Figure:
        mine, theirs = side_by_side(ours, peer, rounds=self._rounds * more)
        details = f"{mine.seconds:.2f} s against {theirs.seconds:.2f} s"
        return Figure(work, mine.seconds / theirs.seconds, bound, details)

    def small(self) -> Iterator[Figure]:
        path = self._file(inputs.residual_network(5))
        ours: Command = [OPT, PIPELINE[0], path, "-split-input-file", "-verify-diagnostics"]
        yield self._ratio("five ops, one pass / xdsl-opt", 0.75, ours, [*self._xdsl, path], more=5)

    def large(self) -> Iterator[Figure]:
        path = self._file(inputs.residual_network(10_000))
        peer = [*self._xdsl, path]
        yield self._ratio("read, verify, print 10,000 ops / xdsl-opt", 1 / 8, [OPT, path], peer)
        yield self._ratio(
            "annotate to pick 10,000 ops / xdsl-opt", 0.6, [OPT, *PIPELINE, path], peer
        )

    def scaling(self) -> Iterator[Figure]:
        for what, make, size in (
            ("100,000 ops", inputs.residual_network, 100_000),
            ("1,000 functions", inputs.many_functions, 1000),
        ):
            paths = self._file(make(size)), self._file(make(size // 10), "tenth.mlir")
            commands: list[Command] = [[OPT, *PIPELINE, path] for path in paths]
            for unit, whole, tenth in zip(
                ("s", "MB"), *side_by_side(*commands, rounds=self._rounds)
            ):
                work = f"annotate to pick {what} / a tenth, in {unit}"
                yield Figure(work, whole / tenth, 13, f"{whole:.1f} against {tenth:.1f}")

    def weights(self) -> Iterator[Figure]:
        path = self._file(inputs.heavy_model(100))
        peer: Command = [sys.executable, Path(__file__).with_name("real_mlir.py"), path]
        yield self._ratio("text with 100 MB of weights / real MLIR", 2, [OPT, path], peer)

    def planner(self) -> Iterator[Figure]:
        model = self._file(inputs.residual_network(10_000))
        target = self._file(inputs.THREE_DEVICES, "three.toml")
        for objective in ("coverage", "latency"):
            command: Command = [TACOPT, "plan", model, "--target", target, "--objective", objective]
            (usage,) = side_by_side(command, rounds=self._rounds)
            yield Figure(f"plan 10,000 ops on 3 devices, {objective}, in s", usage.seconds, 15, "")

    def corpus(self) -> Iterator[Figure]:
        models = sorted(Path(os.environ.get("TACOPT_CORPUS", self._folder)).glob("models/*.tflite"))
        if not models:
            print("corpus: skipped, as TACOPT_CORPUS names no models")
            return
        convert = ["convert", "--no-verify", "-o", str(self._folder / "out.tflite")]
        for words, most, median in ((convert, 2, 0.7), (["plan"], 3, None)):
            commands: list[Command] = [[TACOPT, *words, model] for model in models]
            seconds = [usage.seconds for usage in side_by_side(*commands, rounds=self._rounds)]
            slowest = models[seconds.index(max(seconds))].stem
            yield Figure(f"{words[0]} a corpus model, slowest, in s", max(seconds), most, slowest)
            yield Figure(
                f"{words[0]} a corpus model, median, in s", statistics.median(seconds), median, ""
            )
        largest = max(models, key=lambda model: model.stat().st_size)
        text = subprocess.check_output([installed("tac-translate"), largest, "-output-mlir"])
        path = self._file(
            subprocess.check_output([OPT, "-mlir-print-op-generic"], input=text).decode()
        )
        yield self._ratio(
            f"text of {largest.stem} / xdsl-opt", None, [OPT, path], [*self._xdsl, path]
        )


ROWS: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    row.__name__: row
    for row in (Bench.small, Bench.large, Bench.scaling, Bench.weights, Bench.planner, Bench.corpus)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}")
    parser.add_argument("--xdsl-opt", type=Path, required=True, help="the peer's command")
    parser.add_argument("--rounds", type=int, default=3, help="of which the best counts")
    options = parser.parse_args()
    for name in set(options.rows) - set(ROWS):
        parser.error(f"unknown row '{name}'")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.xdsl_opt, options.rounds)
        for name in options.rows or ROWS:
            for work, value, bound, details in ROWS[name](bench):
                verdict = (
                    "" if bound is None else f"{'meets' if value <= bound else 'MISSES'} {bound:g}"
                )
                print(f"{work:<54} {value:7.3f}  {verdict:<13} {details}", flush=True)


main()
