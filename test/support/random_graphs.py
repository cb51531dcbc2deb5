"""Random graphs of ops that move and combine axes, and checking a rewrite of one."""

import json
import math
import random

import numpy as np

from support.models import run_model
from support.probes import mlir_of
from tacopt.dialects import func
from tacopt.dialects.shapes import check_shapes
from tacopt.dialects.verifier import verify
from tacopt.ir import numpy_dtype
from tacopt.models.formats import load_model, write_scratch
from tacopt.models.interface import changes, read_interface
from tacopt.text import parse


def ints(values):
    return "{" + json.dumps(values).replace(" ", "") + "}"


class RandomGraph:
    """Each step adds an op that reads a recent value."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.element = rng.choice(["f32", "f32", "qi8"])
        self.lines, self.shapes = [], []
        shape = [rng.choice([1, 2, 3, 4, 4]) for _ in range(rng.randint(2, 5))]
        self.transpose(self.type(shape), shape)
        steps = [self.transpose] * 7 + [self.binary, self.reshape] * 2 + [self.unary, self.join]
        steps += [self.split, self.slice, self.stride, self.pad, self.reduce, self.gather]
        steps += [self.tile, self.stack, self.softmax, self.arg_max, self.binary, self.convert]
        self.grow(steps, rng.randint(4, 14))

    def grow(self, steps, count):
        rng = self.rng
        for _ in range(count):
            usable = [at for at, it in enumerate(self.shapes) if it and math.prod(it) < 2000]
            at = rng.choice(usable[-2:] + usable[-1:])
            rng.choice(steps)(f"${at}", self.shapes[at])

    def type(self, shape, element=None):
        return f"{element or self.element}[{','.join(map(str, shape))}]"

    def add(self, left, *shapes, attributes="", element=None):
        mark = "!" * (self.rng.random() < 0.1)
        types = " ".join(self.type(shape, element) + mark for shape in shapes)
        self.lines.append(f"{left} -> {types} {attributes}")
        self.shapes += [None if element else list(shape) for shape in shapes]
        return f"${len(self.shapes) - 1}"

    def axis(self, shape):
        return self.rng.randrange(-len(shape), len(shape))

    def alike(self, shape):
        return f"${self.rng.choice([at for at, it in enumerate(self.shapes) if it == shape])}"

    def transpose(self, x, shape):
        order = self.rng.sample(range(len(shape)), len(shape))
        self.add(f"transpose {x} {ints(order)}", [shape[axis] for axis in order])

    def unary(self, x, shape):
        self.add(f"relu {x}", shape)

    def softmax(self, x, shape):
        if self.element == "f32":
            self.add(f"softmax {x}", shape)

    def convert(self, x, shape):
        there, back, element = ("quantize", "dequantize", "ri8")
        if self.element != "f32":
            there, back, element = back, there, "f32"
        self.add(f"{back} {self.add(f'{there} {x}', shape, element=element)}", shape)

    def binary(self, x, shape):
        small = [self.rng.choice([1, size]) for size in shape][self.rng.randrange(len(shape)) :]
        others = [self.alike(shape)] * 2 + [self.type(small), "=" + self.type(small)]
        names = ["add", "sub", "mul"]
        if self.element == "f32":
            others += ["=" + self.type(small, "w"), "per axis"]
            names += ["prelu"] * (len(shape) < 5)
        if (other := self.rng.choice(others)) == "per axis":
            other = self.add(f"dequantize ={self.type(small, 'pi8')}", small, element="f32")
        self.add(f"{self.rng.choice(names)} {x} {other}", shape)

    def reshape(self, x, shape):
        at = self.rng.randrange(len(shape))
        before, size, after = shape[:at], shape[at], shape[at + 1 :]
        choices = [[*before, 1, size, *after], [*before, math.prod(shape[at : at + 2]), *after[1:]]]
        choices += [[*before, 2, size // 2, *after]] * (size % 2 == 0) + [shape[::-1]]
        new = self.rng.choice([each for each in choices if len(each) <= 5])
        self.add(f"reshape {x} {ints(new)}", new)

    def join(self, x, shape):
        new, axis = shape[:], self.axis(shape)
        new[axis] *= 3
        left = f"concatenation {x} {self.alike(shape)} ={self.type(shape)}"
        self.add(left, new, attributes=f"axis={axis}")

    def stack(self, x, shape):
        axis = self.axis(shape) % len(shape)
        if self.rng.random() < 0.5 and len(shape) < 5:
            new, attributes = [*shape[:axis], 2, *shape[axis:]], f"axis={axis} values_count=2"
            self.add(f"pack {x} {self.alike(shape)}", new, attributes=attributes)
        elif shape[axis] <= 4:
            pieces = [shape[:axis] + shape[axis + 1 :]] * shape[axis]
            self.add(f"unpack {x}", *pieces, attributes=f"axis={axis} num={shape[axis]}")

    def split(self, x, shape):
        first, second, axis = shape[:], shape[:], self.axis(shape)
        first[axis] //= 2
        second[axis] -= first[axis]
        if first == second:
            self.add(f"split {ints(axis)} {x}", first, second, attributes="num_splits=2")
        elif first[axis]:
            left = f"split_v {x} {ints([first[axis], -1])} {ints(axis)}"
            self.add(left, first, second, attributes="num_splits=2")

    def slice(self, x, shape):
        begin = [self.rng.randrange(min(size, 2)) for size in shape]
        new = [size - start for size, start in zip(shape, begin)]
        self.add(f"slice {x} i64{ints(begin)} i64{ints([*new[:-1], -1])}", new)

    def stride(self, x, shape):
        count = self.rng.randint(1, len(shape))
        steps = [self.rng.choice([1, 2, -1]) for _ in range(count)]
        shrunk = [step > 0 and self.rng.random() < 0.2 for step in steps]
        index = [0 if gone else slice(None, None, step) for gone, step in zip(shrunk, steps)]
        mask = sum(gone << axis for axis, gone in enumerate(shrunk))
        whole = 2**count - 1 - mask
        self.add(
            f"strided_slice {x} {ints([0] * count)} {ints([1] * count)} {ints(steps)}",
            np.empty(shape)[tuple(index)].shape,
            attributes=f"begin_mask={whole} end_mask={whole} shrink_axis_mask={mask}",
        )

    def pad(self, x, shape):
        edges = [[self.rng.randrange(min(size, 2)), 0] for size in shape]
        new = [size + sum(edge) for size, edge in zip(shape, edges)]
        self.add(f"{self.rng.choice(['pad', 'mirror_pad'])} {x} {ints(edges)}", new)

    def tile(self, x, shape):
        times = [self.rng.choice([1, 1, 2]) for _ in shape]
        name, new = self.rng.choice(["tile", "reverse_v2"]), np.multiply(shape, times).tolist()
        if name == "tile":
            self.add(f"tile {x} {ints(times)}", new)
        else:
            self.add(f"reverse_v2 {x} {ints([self.axis(shape)])}", shape)

    def reduce(self, x, shape):
        axes, keeps = [self.axis(shape), self.axis(shape)], self.rng.random() < 0.5
        new = np.zeros(shape).sum(tuple({axis % len(shape) for axis in axes}), keepdims=keeps).shape
        name = self.rng.choice(["mean", "sum", "reduce_max"])
        self.add(f"{name} {x} {ints(axes)}", new, attributes=f"keep_dims={json.dumps(keeps)}")

    def arg_max(self, x, shape):
        axis = self.axis(shape)
        self.add(f"arg_max {x} {ints([axis])}", np.zeros(shape).sum(axis).shape, element="i32")

    def gather(self, x, shape):
        axis = self.axis(shape)
        last = shape[axis] - 1
        indices = self.rng.choice([last, [last, 0], [[0, last, 0], [last, last, 0]]])
        if len(new := np.zeros(shape).take(indices, axis).shape) <= 5:
            self.add(f"gather {x} {ints(indices)}", new, attributes=f"axis={axis}")


def rewritten_alike(probe, rewrite, folder, batch=3):
    """The modules before and after `rewrite`, which must keep the interface and the results."""
    old = write_scratch(parse(mlir_of(probe)), folder / "old.tflite")
    module, rng = load_model(old), np.random.default_rng(0)
    rewrite(module)
    verify(module)
    for op in module.walk():
        check_shapes(op)
    new = write_scratch(module, folder / "new.tflite")
    assert not list(changes(read_interface(old), read_interface(new))), probe
    inputs = []
    for type in func.signature_of(func.functions(module)[0]).inputs:
        values = rng.uniform(-20, 20, [batch if size < 0 else size for size in type.shape])
        inputs.append((values / 10 if type.is_float else values).astype(numpy_dtype(type.element)))
    sums = any(name in probe for name in ("mean", "sum", "softmax", "fully", "matmul"))
    for want, got in zip(*(run_model(it.read_bytes(), inputs) for it in (old, new)), strict=True):
        assert want.shape == got.shape, probe
        slack = 1e-5 * np.abs(want).max() + 1e-6 if sums and want.dtype.kind == "f" else 0
        np.testing.assert_allclose(got, want, 0, slack, err_msg=probe)
    return load_model(old), module
