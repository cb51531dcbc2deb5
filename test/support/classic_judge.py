"""What the classic GPU delegate makes of many small models, by the corpus's judge.

The judge needs a Python of its own, which runs this file. Starting it takes a second and it may
crash, so each question is put to a fork of one process.
"""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

#: Of an output's range. Quantized probes differ from the CPU by a step or two.
TOLERANCE = 0.03


def ask_classic(pairs, judges):
    """For each original and model: its `cpu_ops`, and its `error` on OpenGL; None if refused."""
    software = {"EGL_PLATFORM": "surfaceless", "LIBGL_ALWAYS_SOFTWARE": "1", "LP_NUM_THREADS": "0"}
    child = subprocess.run(
        [os.environ["TACOPT_CLASSIC_PYTHON"], "-B", "-P", __file__],
        input=json.dumps([list(map(str, pair)) for pair in pairs]),
        env=os.environ | software | {"PYTHONPATH": str(judges), "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    assert child.returncode == 0, child.stderr[-2000:]
    return json.loads(child.stdout)


def _in_fork(ask, *arguments):
    """The answer, or None if the delegate refuses or crashes."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.dup2(2, 1)
            os.write(writing, json.dumps(ask(*arguments)).encode())
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as answer:
        found = json.loads(answer.read() or "null")
    os.waitpid(child, 0)
    return found


def _serve():
    import ctypes

    import ai_edge_litert.interpreter  # noqa: F401
    import classic_gpu as judge
    import gpu_outputs  # noqa: F401

    drivers = Path("/usr/lib").glob("*/dri/swrast_dri.so")
    judge.KEPT += map(ctypes.CDLL, ["libEGL_mesa.so.0", *map(str, drivers)])
    judge.find = cache(judge.find)
    judge.symbols()
    answers = []
    for original, model in json.load(sys.stdin):
        left = _in_fork(lambda path: judge.delegated(path, gl=False)[2], model)
        needs_run = left == 0 or (left is not None and original != model)
        run = _in_fork(judge.compare, original, model) if needs_run else None
        answers.append({"cpu_ops": left, "error": run and max(run.values())})
    print(json.dumps(answers))


if __name__ == "__main__":
    _serve()
