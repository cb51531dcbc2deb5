"""Estimated beside measured one-thread latency, for each model in a folder.

python -m benchmarks.estimates --target FILE.toml $TACOPT_CORPUS/models
"""

import argparse
import statistics
from pathlib import Path

import tacopt
from tacopt.backends.catalog import backend_of
from tacopt.backends.child import Child
from tacopt.backends.hosting import loader
from tacopt.backends.protocol import Settings
from tacopt.backends.timing import latency
from tacopt.calibration.bench import Bench
from tacopt.errors import TacoptError
from tacopt.targets import load_target

_ROUNDS, _SECONDS = 16, 0.05


def measure(paths: list[Path], target: str) -> dict[Path, float]:
    """The best time of each model that runs. Rounds keep a slow spell from falling on only one."""
    calls, times = {}, dict[Path, float]()
    with Child() as child:
        bench = Bench(system := load_target(target), child)
        for path in paths:
            try:
                calls[path] = bench.calls(path)
            except TacoptError as error:
                print(f"Left out: {path.stem} {error}\n")
        for path in list(calls) * _ROUNDS:
            load = loader(backend_of(system.cpu), path, Settings())
            taken = child.call(latency, load, calls[path], _SECONDS)
            times[path] = min(taken, times.get(path, taken))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--target", default="litert")
    arguments = parser.parse_args()
    measured = measure(sorted(arguments.folder.glob("*.tflite")), arguments.target)
    if len(measured) < 2:
        parser.error(f"fewer than two models in {arguments.folder} run")
    print("| Model | Measured (us) | Estimated (us) | Error |\n|---|--:|--:|--:|")
    errors = []
    for path, time in measured.items():
        estimated = tacopt.plan(path, target=arguments.target, devices=["CPU"]).before.estimated_us
        errors.append(abs(estimated / time - 1))
        print(f"| `{path.stem}` | {time:,.1f} | {estimated:,.1f} | {estimated / time - 1:+.0%} |")
    low, median, high = statistics.quantiles(errors, method="inclusive")
    print(
        f"\nAbsolute error: median {median:.0%}, quartiles {low:.0%} and {high:.0%}, "
        f"worst {max(errors):.0%}. {sum(each <= 0.25 for each in errors)} of {len(errors)} "
        "are within 25%."
    )


if __name__ == "__main__":
    main()
