"""Fuzz tacopt's readers. Every input must end in success or a `TacoptError`."""

import argparse
import math
import sys
import traceback
from pathlib import Path

from fuzz.engine import Hang, attempt, cap_memory, fuzz
from fuzz.readers import READERS

from tacopt.tflite import buffers


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("reader", choices=READERS)
    bound = parser.add_mutually_exclusive_group(required=True)
    bound.add_argument("--seconds", type=float, default=math.inf, help="run for this long")
    bound.add_argument("--inputs", type=int, default=math.inf, help="try this many inputs")
    bound.add_argument("--replay", type=Path, nargs="+", metavar="FOLDER", help="try saved ones")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default="build/fuzz", help="where faults are saved")
    return parser.parse_args()


def _replays_cleanly(reader, folder):
    try:
        print(f"{folder}: {'accepted' if attempt(reader, folder) else 'refused'}")
    except (Exception, Hang):
        print(f"{folder}: {traceback.format_exc()}")
        return False
    return True


def main():
    given = _arguments()
    reader = READERS[given.reader]
    cap_memory()
    # Writing a splat of gigabytes is allowed, but would take all the time.
    buffers.MAX_EXPANDED_BYTES = 2**24
    if given.replay:
        return sum(not _replays_cleanly(reader, folder) for folder in given.replay) > 0
    output = given.output / given.reader
    tally = fuzz(reader, output, seed=given.seed, seconds=given.seconds, inputs=given.inputs)
    print(
        f"{given.reader}: {tally.tried} inputs in {tally.seconds:.0f} s, "
        f"{tally.accepted / max(tally.tried, 1):.0%} accepted, {len(tally.faults)} faults"
    )
    for fault, folder in tally.faults.items():
        print(f"  {fault}: {folder}")
    return bool(tally.faults)


sys.exit(main())
