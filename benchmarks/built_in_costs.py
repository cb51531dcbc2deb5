"""Make the CPU costs of a calibrated target the built-in ones, and leave the GPU's as they are.

tacopt calibrate -o FILE.toml && python -m benchmarks.built_in_costs FILE.toml
"""

import argparse
import tomllib
from pathlib import Path
from typing import Any

import tomlkit

from tacopt import files, targets
from tacopt.calibration.target_file import PREFIX, inline

BUILT_IN = Path(targets.__file__).parent / "costs" / "litert.toml"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calibrated", metavar="FILE.toml")
    calibrated = tomllib.loads(files.read_text(parser.parse_args().calibrated))
    record, costs = calibrated["calibration"], calibrated["devices"]["CPU"]["costs"]
    if skipped := record["CPU"]["skipped"]:
        parser.error(f"some costs were not measured: {skipped}")
    document: Any = tomlkit.parse(files.read_text(BUILT_IN))
    document["calibration"] = {key: value for key, value in record.items() if key != "GPU"}
    document["devices"]["CPU"]["costs"] = {
        name.removeprefix(PREFIX): inline(cost) for name, cost in costs.items()
    }
    files.write_text(BUILT_IN, tomlkit.dumps(document))


if __name__ == "__main__":
    main()
