"""How long a model with gigabytes of weights takes to convert, against `cp`, and in what memory.

It needs Linux, and twice the model's size on disk.
"""

import argparse
import filecmp
import re
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from tacopt.text import parse
from tacopt.tflite.writer import write_model

#: A disk's speed varies, so each command's best time counts.
ROUNDS = 3
WIDTH = 4096
LAYER_BYTES = 4 * WIDTH * WIDTH


def generate(path: Path, layers: int) -> None:
    """A stack of fully connected layers, each with weights of its own."""
    row, weights = f"tensor<1x{WIDTH}xf32>", f"tensor<{WIDTH}x{WIDTH}xf32>"
    options = (
        'fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"'
    )
    lines = [f"func.func @main(%x0: {row}) -> {row} {{", '%none = "tfl.no_value"() : () -> none']
    for layer in range(layers):
        lines += [
            f"%w{layer} = arith.constant dense<{(1 + layer / 1000) / WIDTH:e}> : {weights}",
            f'%x{layer + 1} = "tfl.fully_connected"(%x{layer}, %w{layer}, %none) {{{options}}}'
            f" : ({row}, {weights}, none) -> {row}",
        ]
    with path.open("wb") as stream:
        write_model(parse("\n".join([*lines, f"return %x{layers} : {row} }}"])), stream, print)


def measure(output: Path, *command: str | Path) -> tuple[float, int]:
    """A command's seconds, and its peak anonymous memory in bytes, sampled every 5 ms."""
    output.unlink(missing_ok=True)
    subprocess.run(["sync"], check=True)
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"RssAnon:\s*(\d+)", status))])
            time.sleep(0.005)
    if process.returncode:
        sys.exit(f"{command[0]} failed")
    return time.perf_counter() - start, 1024 * peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2.5, help="of weights")
    parser.add_argument("--directory", help="for the files; by default the temporary one")
    options = parser.parse_args()
    translate = Path(sysconfig.get_path("scripts"), "tac-translate")
    with tempfile.TemporaryDirectory(dir=options.directory) as directory:
        model, output = Path(directory, "model.tflite"), Path(directory, "output.tflite")
        generate(model, -(-int(options.gigabytes * 1e9) // LAYER_BYTES))
        copies, conversions = [], []
        for _ in range(ROUNDS):
            copies.append(measure(output, "cp", "--reflink=never", model, output))
            conversions.append(measure(output, translate, model, "-o", output))
        if not filecmp.cmp(model, output, shallow=False):
            sys.exit("the converted model differs from the generated one")
        print(f"model: {model.stat().st_size / 1e9:.2f} GB")
    (copying, _), (converting, _) = min(copies), min(conversions)
    peak = max(memory for _, memory in conversions)
    print(f"cp: {copying:.2f} s")
    print(f"tac-translate: {converting:.2f} s, {converting / copying:.2f} times cp")
    print(f"peak anonymous memory: {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
