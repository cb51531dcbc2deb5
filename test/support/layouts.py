"""Random ops for each lowering of layout and rank, in forms that it must apply to."""

import numpy as np

from support.formulas import choose, draw, quantized
from support.sketches import Sketch
from tacopt.ir import DYNAMIC, F32, I1, I32

INT8, UINT8 = quantized(0.02, 3), quantized(0.03, 120, signed=False)

#: For the name of each lowering, what builds an op for it and returns the results.
CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


class Draft(Sketch):
    def __init__(self, seed, elements):
        super().__init__()
        self.rng = np.random.default_rng(seed)
        self.element = self.choose(*elements)

    def choose(self, *options):
        return choose(self.rng, *options)

    def number(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def shape(self, *ranks):
        """Sizes of 1 are common, and the batch is sometimes dynamic."""
        shape = [self.choose(1, 2, 2, 3, 3, 5) for _ in range(self.choose(*ranks))]
        return [DYNAMIC, *shape[1:]] if len(shape) > 1 and self.number(0, 3) == 0 else shape

    def axis(self, shape):
        """A static axis, counted from either end."""
        axis = self.number(shape[0] == DYNAMIC, len(shape) - 1)
        return self.choose(axis, axis - len(shape))

    def data(self, shape):
        return self.input(shape, self.element)

    def weights(self, shape):
        return self.constant(draw(self.rng, self.element, shape).array, self.element)

    def tfl(self, name, *operands, results=1, **attributes):
        return self.ops(f"tfl.{name}", operands, [None] * results, **attributes)


def random_module(name, seed, elements=(F32, F32, INT8, UINT8, I32)):
    draft = Draft(seed, elements)
    return draft.text(*CASES[name](draft))


@case
def squeeze_as_reshape(d):
    shape = [*d.shape(1, 2, 3, 4), 1]
    ones = [axis for axis, size in enumerate(shape) if size == 1]
    axes = d.choose([-1], ones, ones[:1], ones if DYNAMIC in shape else [])
    return d.tfl("squeeze", d.data(shape), squeeze_dims=axes)


@case
def expand_dims_as_reshape(d):
    shape = d.shape(0, 1, 2, 3, 4)
    return d.tfl("expand_dims", d.data(shape), d.number(-len(shape) - 1, len(shape)))


def _index(d, size):
    """A begin, an end, a stride and the masks to set, for one axis. They keep something."""
    if size == DYNAMIC:
        return d.choose((0, 0, 1, ["begin", "end"]), (0, 0, 1, ["end"]))
    if d.number(0, 3) == 0:
        index = d.number(-size, size - 1)
        return (
            index,
            d.choose(0, index + 1),
            1,
            ["shrink_axis", *d.choose([], [], ["begin"], ["end"])],
        )
    while True:
        begin, end = (d.number(-size - 2, size + 2) for _ in "ab")
        stride, masks = d.choose(1, 1, 2, 3, -1, -2), d.choose([], ["begin"], ["end"])
        if range(size)[
            None if "begin" in masks else begin : None if "end" in masks else end : stride
        ]:
            return begin, end, stride, masks


@case
def strided_slice_without_masks(d):
    shape = d.shape(1, 2, 3, 5)
    if DYNAMIC not in shape and d.number(0, 5) == 0:
        begin, strides = [d.number(0, n - 1) for n in shape], [d.number(1, 2) for _ in shape]
        lengths = [d.number(1, n - start) for n, start in zip(shape, begin)]
        return d.tfl("strided_slice", d.data(shape), begin, lengths, strides, offset=True)
    indices = [_index(d, size) for size in shape]
    start = d.number(0, len(shape) - 1)
    if d.number(0, 1):
        indices[start : d.number(start + 1, len(shape))] = [(0, 0, 1, ["ellipsis"])]
    else:
        del indices[d.choose(start + 1, len(shape)) :]
    if len(shape) < 5 and d.number(0, 1):
        indices.insert(d.number(0, len(indices)), (0, 0, 1, ["new_axis"]))
    *bounds, masks = zip(*indices)
    names = {name for each in masks for name in each}
    bits = {
        f"{n}_mask": sum((n in each) << i for i, each in enumerate(masks)) for n in sorted(names)
    }
    return d.tfl("strided_slice", d.data(shape), *bounds, **bits)


@case
def strided_slice_at_own_rank(d):
    shape = [d.number(1, 3), DYNAMIC, d.number(2, 5)]
    step, stride = d.number(-1, 0), d.number(1, 2)
    bounds = [0, step, d.number(-2, 1)], [0, step + 1, 9], [1, 1, stride]
    return d.tfl("strided_slice", d.data(shape), *bounds, end_mask=1, shrink_axis_mask=2)


@case
def regroup_slice(d):
    shape = d.shape(1, 2, 3, 5, 5)
    begin = [d.number(0, max(size - 1, 0)) for size in shape]
    sizes = [-1 if n < 0 else d.choose(-1, d.number(1, n - at)) for n, at in zip(shape, begin)]
    return d.tfl("slice", d.data(shape), begin, sizes)


def _paddings(d, shape, spare):
    return [[d.number(0, max(size - spare, 0)) for _ in "ab"] for size in shape]


@case
def regroup_pad(d):
    shape, name = d.shape(1, 2, 3, 5), d.choose("pad", "padv2", "mirror_pad")
    if name == "mirror_pad":
        return d.tfl(name, d.data(shape), _paddings(d, shape, 1), mode="REFLECT")
    filler = [d.weights(())] * (name == "padv2")
    return d.tfl(name, d.data(shape), _paddings(d, shape, 0), *filler)


@case
def mirror_pad_as_gather(d):
    shape, mode = d.shape(1, 2, 3, 4, 5), d.choose("SYMMETRIC", "REFLECT")
    return d.tfl("mirror_pad", d.data(shape), _paddings(d, shape, mode == "REFLECT"), mode=mode)


@case
def integer_pad_as_concatenation(d):
    shape = [abs(size) for size in d.shape(1, 2, 3, 4)]
    return d.tfl("pad", d.input(shape, I32), _paddings(d, shape, 0))


@case
def regroup_transpose(d):
    shape = d.shape(1, 2, 3, 5, 5, 6, 6)
    order = d.rng.permutation(len(shape)) - d.choose(0, len(shape))
    return d.tfl("transpose", d.data(shape), order)


def _blocks(d):
    block = [d.number(1, 3) for _ in range(d.number(1, 2))]
    edges = [[d.number(0, by - 1), d.number(0, by - 1)] for by in block]
    return block, edges, [d.number(2, 3) for _ in block]


@case
def space_to_batch_as_transpose(d):
    block, edges, counts = _blocks(d)
    space = [count * by - sum(edge) for count, by, edge in zip(counts, block, edges)]
    shape = [d.choose(1, 2, DYNAMIC), *space, d.number(1, 5)]
    return d.tfl("space_to_batch_nd", d.data(shape), block, edges)


@case
def batch_to_space_as_transpose(d):
    block, edges, counts = _blocks(d)
    shape = [d.number(1, 2) * np.prod(block), *counts, d.number(1, 5)]
    return d.tfl("batch_to_space_nd", d.data(shape), block, edges)


def _thinned(d, shape):
    """A shape that broadcasts to `shape`."""
    return [d.choose(1, size) for size in shape][d.choose(0, 0, d.number(0, len(shape))) :]


def _broadcasting(d, shape, first, second):
    name = d.choose("add", "sub", "mul", "maximum", "less", "select_v2")
    operands = [d.data(first), d.data(second)]
    if DYNAMIC not in second and d.number(0, 1):
        operands[1] = d.weights(second)
        d.arguments.pop()
    operands = d.choose(operands, operands[::-1])
    if name == "select_v2":
        operands.insert(0, d.input(_thinned(d, shape), I1))
    rescales = d.element is INT8 and name in ("add", "sub", "mul")
    return d.tfl(name, *operands, element=quantized(0.05, -7) if rescales else None)


@case
def regroup_elementwise(d):
    shape = d.shape(0, 1, 2, 3, 5, 5, 5)
    if DYNAMIC not in shape and d.element is F32 and d.number(0, 3) == 0:
        name = d.choose("add_n", "prelu")
        return d.tfl(
            name, d.data(shape), d.weights(shape if name == "add_n" else _thinned(d, shape))
        )
    if d.number(0, 4) == 0:
        return d.tfl("abs" if d.element is I32 else "relu", d.data(shape))
    return _broadcasting(d, shape, d.choose(shape, _thinned(d, shape)), _thinned(d, shape))


@case
def broadcast_operands(d):
    shape = [d.number(2, 4) for _ in range(d.number(1, 4))]
    return _broadcasting(d, shape, shape, _thinned(d, [*shape[:-1], 1]) or [1])


@case
def select_as_select_v2(d):
    shape = d.shape(1, 2, 3, 4)
    condition = d.input(d.choose(shape, shape[:1], []), I1)
    return d.tfl("select", condition, d.data(shape), d.data(shape))


@case
def broadcast_to_as_tile(d):
    shape = [abs(size) for size in d.shape(1, 2, 3, 4, 5, 6)]
    return d.tfl("broadcast_to", d.data(_thinned(d, shape) or [1]), shape)


@case
def regroup_tile(d):
    shape = d.shape(1, 2, 3, 5, 6)
    return d.tfl("tile", d.data(shape), [d.choose(1, 1, 2, 3) for _ in shape])


@case
def tile_as_gather(d):
    shape = d.shape(1, 2, 3, 4, 5)
    return d.tfl(
        "tile",
        d.input(shape, d.choose(I1, d.element)),
        [1 if n < 0 else d.number(1, 3) for n in shape],
    )


def _resized(shape, axis, size):
    return [size if place == axis % len(shape) else old for place, old in enumerate(shape)]


@case
def regroup_concatenation(d):
    shape = d.shape(1, 2, 3, 5, 6)
    axis = d.axis(shape)
    parts = [d.data(_resized(shape, axis, d.number(1, 5))) for _ in range(d.number(2, 3))]
    return d.tfl("concatenation", *parts, axis=axis)


@case
def regroup_along_axis(d):
    shape = d.shape(1, 2, 3, 5)
    axis, count = d.axis(shape), d.number(2, 3)
    value = d.data(_resized(shape, axis, count * d.number(1, 3)))
    name = d.choose("split", "split_v", "split_v" if d.element.quantization else "cumsum")
    if name == "cumsum":
        return d.tfl(name, value, axis)
    operands = (axis, value) if name == "split" else (value, [1] * (count - 1) + [-1], axis)
    return d.tfl(name, *operands, results=count, num_splits=count)


@case
def unpack_as_split(d):
    shape = d.shape(1, 2, 3, 4, 5)
    axis = d.axis(shape)
    return d.tfl("unpack", d.data(shape), results=shape[axis], num=shape[axis], axis=axis)


@case
def regroup_normalization(d):
    shape = d.shape(1, 2, 3, 5, 6)
    if d.element is INT8:
        return d.tfl("softmax", d.data(shape), beta=1.0, element=quantized(1 / 256, -128))
    name = d.choose("softmax", "log_softmax", "l2_normalization" if len(shape) < 4 else "softmax")
    return d.tfl(name, d.input(shape, F32), **({"beta": 1.0} if name == "softmax" else {}))


@case
def regroup_arg_extreme(d):
    shape = d.shape(1, 2, 3, 5)
    return d.tfl("arg_max", d.data(shape), d.axis(shape), element=I32)


@case
def regroup_batch_matmul(d):
    *batch, rows, depth = d.shape(3, 5, 5)
    shapes = [*batch, rows, depth], [*batch, depth, d.number(1, 5)]
    flips = {"adj_x": d.choose(False, True), "adj_y": d.choose(False, True)}
    element = INT8 if d.element is INT8 else F32
    operands = [
        d.input([*batch, *shape[-2:][:: -1 if flip else 1]], element)
        for shape, flip in zip(shapes, flips.values())
    ]
    return d.tfl("batch_matmul", *operands, **flips)


@case
def regroup_reduction(d):
    shape = d.shape(1, 2, 3, 5, 5, 6)
    axes = [d.axis(shape) for _ in range(d.number(1, len(shape)))]
    name = d.choose("mean", "sum", "reduce_max", "reduce_min")
    element = quantized(0.05, -7) if d.element is INT8 and name in ("mean", "sum") else None
    if d.element is I32 and d.number(0, 1):
        name, d.element = d.choose("reduce_all", "reduce_any"), I1
    return d.tfl(name, d.data(shape), axes, keep_dims=d.choose(False, True), element=element)
