"""Hoisting slices in random graphs, against LiteRT's results for the original."""

import math

import numpy as np
from support.needs import samples
from support.random_graphs import RandomGraph, ints, rewritten_alike

from tacopt.rewrites.layouts.hoisting import hoist_slices
from tacopt.targets.measures import arithmetic


class SlicedGraph(RandomGraph):
    """It goes on with the ops of a transformer, and only a corner of its last value is used."""

    def __init__(self, seed):
        super().__init__(seed)
        steps = [self.dense, self.product, self.binary, self.reshape, self.transpose]
        self.grow([*steps, self.softmax, self.reduce, self.unary], 6)
        self.grow([self.corner, self.stride], 1)

    def dense(self, x, shape):
        if self.element == "f32":
            keeps = self.rng.random() < 0.5
            rows = shape[:-1] if keeps else [math.prod(shape[:-1])]
            attributes = f"keep_num_dims={str(keeps).lower()}"
            operands = f"{x} =f32[3,{shape[-1]}] =f32[3]"
            self.add(f"fully_connected {operands}", [*rows, 3], attributes=attributes)

    def product(self, x, shape):
        if self.element == "f32" and len(shape) > 1:
            flag, size = self.rng.choice([("adj_x", shape[-1]), ("adj_y", shape[-2])])
            left = f"batch_matmul {x} {self.alike(shape)}"
            self.add(left, [*shape[:-2], size, size], attributes=f"{flag}=true")

    def corner(self, x, shape):
        begin = [self.rng.randrange(size) for size in shape]
        sizes = [self.rng.randint(1, size - start) for size, start in zip(shape, begin)]
        self.add(f"slice {x} {ints(begin)} {ints(sizes)}", sizes)


def products(module):
    names = ("tfl.fully_connected", "tfl.batch_matmul")
    return sum(arithmetic(op) for op in module.walk() if op.name in names)


def test_random_graphs(tmp_path):
    probes = (" ; ".join(SlicedGraph(seed).lines) for seed in range(samples(150)))
    work = [list(map(products, rewritten_alike(it, hoist_slices, tmp_path))) for it in probes]
    assert all(after <= before for before, after in work)
    # Most graphs have other outputs too, which need the whole of each product.
    assert np.mean([after < before for before, after in work if before]) > 0.05
