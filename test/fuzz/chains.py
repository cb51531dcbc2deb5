"""Convert seeded random chains of ops on this machine's GPU, and say how each one ends.

    PYTHONPATH=test python -m fuzz.chains FOLDER FIRST_SEED COUNT

The folder gets each chain as SEED.tflite, and what `convert` wrote as SEED-converted.tflite.
"""

import math
import random
import sys
from collections import Counter
from pathlib import Path

from support.models import compile_mlir
from support.probes import mlir_of

import tacopt

UNARY = (
    "abs neg exp tanh logistic relu relu6 square sin cos elu gelu hard_swish softmax log_softmax "
    "l2_normalization floor"
)
BINARY = "add sub mul maximum minimum squared_difference"
REDUCTIONS = "sum mean reduce_max reduce_min"


def _f32(shape):
    return f"f32[{','.join(map(str, shape))}]"


def _list(numbers):
    return "{" + str(list(numbers)).replace(" ", "") + "}"


def _steps(rng, x, shape, alike):
    """Some ops that could follow `x`, each as its text, its result's shape and its attributes."""
    rank, axis = len(shape), rng.randrange(len(shape))

    def resized(size):
        return [*shape[:axis], size, *shape[axis + 1 :]]

    order, spread = rng.sample(range(rank), rank), rng.choice([2, 2, 30, 400])
    weights = [rng.choice([size, 1]) for size in shape][rng.randrange(rank) :]
    kept, units = rng.randint(1, shape[axis]), rng.choice([3, 4, 8])
    pads = [[int(at == axis)] * 2 for at in range(rank)]
    flat = [math.prod(shape[:axis]), math.prod(shape[axis:])]
    steps = [(f"{rng.choice(UNARY.split())} {x}", shape, "") for _ in range(3)] + [
        (f"{rng.choice(BINARY.split())} {x} ={_f32(weights)}~-{spread}:{spread}", shape, ""),
        (f"{rng.choice(BINARY.split())} {x} ={_f32(weights)}", shape, ""),
        (f"{rng.choice(BINARY.split())} {x} {rng.choice(alike)}", shape, ""),
        (f"{rng.choice(REDUCTIONS.split())} {x} {_list([axis])}", resized(1), "keep_dims=true"),
        (f"transpose {x} {_list(order)}", [shape[at] for at in order], ""),
        (f"reshape {x} {_list(flat)}", flat, ""),
        (f"slice {x} {_list([0] * rank)} {_list(resized(kept))}", resized(kept), ""),
        (f"pad {x} {_list(pads)}", resized(shape[axis] + 2), ""),
        (f"concatenation {x} {rng.choice(alike)}", resized(2 * shape[axis]), f"axis={axis}"),
        (f"reverse_v2 {x} {_list([axis])}", shape, ""),
        (f"cumsum {x} {{{axis}}}", shape, ""),
        (
            f"fully_connected {x} ={_f32([units, shape[-1]])} ={_f32([units])}",
            [*shape[:-1], units],
            "keep_num_dims=true",
        ),
    ]
    if rank == 4:
        pool = f"{rng.choice(['max', 'average'])}_pool_2d {x}"
        filter = f"={_f32([units, 3, 3, shape[3]])} ={_f32([units])}"
        steps += [
            (pool, shape, "filter_height=2 filter_width=2"),
            (f"conv_2d {x} {filter}", [*shape[:3], units], ""),
        ] * 2
    return steps


def random_chain(seed):
    rng = random.Random(seed)
    shape = [rng.choice([1, 1, 2, 3]), *rng.choices([2, 3, 4, 5, 8], k=rng.randint(1, 3))]
    made, lines = {"%0": shape}, []
    for at in range(rng.randint(2, 6)):
        alike = [name for name, each in made.items() if each == shape]
        text, result, attributes = rng.choice(
            _steps(rng, f"${at - 1}" if at else _f32(shape), shape, alike)
        )
        lines.append(f"{text} -> {_f32(result)}{'!' * (rng.random() < 0.15)} {attributes}")
        made[f"${at}"] = shape = result
    return " ; ".join(lines)


def main(folder, first, count):
    folder.mkdir(parents=True, exist_ok=True)
    endings = Counter()
    for seed in range(first, first + count):
        model = folder / f"{seed}.tflite"
        model.write_bytes(compile_mlir(mlir_of(chain := random_chain(seed))))
        try:
            plan = tacopt.convert(model, folder / f"{seed}-converted.tflite").plan
            ending = f"{plan.on_device.verdict}, {plan.after.status}"
            ending += ", after a fault" * bool(plan.on_device.faults)
        except tacopt.TacoptError as error:
            ending = "not written"
            print(seed, chain, error, sep="\n  ", flush=True)
        endings[ending] += 1
    print(dict(endings))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
