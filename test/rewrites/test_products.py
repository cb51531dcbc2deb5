import math

import numpy as np
import pytest
from support.formulas import check_mixed, choose, draw, draw_shape, quantized

from tacopt.ir import F32
from tacopt.rewrites.lowerings import products

#: The element types of the first operand, the second and the result.
FLOAT = F32, F32, F32
INT8 = quantized(0.02, 5), quantized(0.01), quantized(0.05, -9)


@pytest.fixture(params=range(24))
def rng(request):
    return np.random.default_rng(request.param)


def layer(rng, **attributes):
    activation = choose(rng, "NONE", "RELU", "RELU_N1_TO_1")
    return lambda tfl, x, w, b=None: tfl.fully_connected(
        x, w, b, fused_activation_function=activation, **attributes
    )


def test_fully_connected_on_rows(rng):
    shape = choose(rng, draw_shape(rng, 1, 1), draw_shape(rng, 5, 5), (2, 3, 2), (4, 2, 2, 1))
    keep = len(shape) in (1, 5)
    depth = shape[-1] if keep else math.prod(shape[1:])
    value, weights, result = choose(rng, FLOAT, INT8, (F32, quantized(0.01), F32))
    check_mixed(
        products.fully_connected_on_rows,
        layer(rng, keep_num_dims=keep, element=result),
        (draw(rng, value, shape), draw(rng, weights, (3, depth))),
        (1,),
    )


def test_fully_connected_then_bias(rng):
    shape, units = draw_shape(rng, 1, 4), int(rng.integers(1, 6))
    check_mixed(
        products.fully_connected_then_bias,
        layer(rng, keep_num_dims=choose(rng, True, False)),
        [draw(rng, F32, each) for each in (shape, (units, shape[-1]), (units,))],
        choose(rng, (), (1,), (2,)),
    )


def test_fully_connected_swapped(rng):
    shape = draw_shape(rng, 1, 4)
    check_mixed(
        products.fully_connected_swapped,
        layer(rng, keep_num_dims=choose(rng, True, False)),
        (draw(rng, F32, shape), draw(rng, F32, (5, shape[-1]))),
        (0,),
    )


def draw_product(rng, left_batch, right_batch):
    rows, depth, columns = draw_shape(rng, 3, 3, 5)
    adj_x, adj_y = map(bool, rng.integers(0, 2, 2))
    left, right, result = choose(rng, FLOAT, FLOAT, INT8)
    operands = (
        draw(rng, left, (*left_batch, *((depth, rows) if adj_x else (rows, depth)))),
        draw(rng, right, (*right_batch, *((columns, depth) if adj_y else (depth, columns)))),
    )
    return lambda tfl, x, y: tfl.batch_matmul(
        x, y, adj_x=adj_x, adj_y=adj_y, element=result
    ), operands


def part_of(rng, batch):
    """A batch that broadcasts to `batch`."""
    return tuple(choose(rng, 1, size) for size in batch[rng.integers(len(batch) + 1) :])


def test_matmul_swapped(rng):
    batch = draw_shape(rng, 0, 2)
    check_mixed(products.matmul_swapped, *draw_product(rng, part_of(rng, batch), batch), (0,))


def test_matmul_with_equal_batches(rng):
    batch = tuple(size + 1 for size in draw_shape(rng, 1, 3, 2))
    first, second = (1, *batch[1:]), (batch[0], *(choose(rng, 1, size) for size in batch[1:]))
    batches = choose(rng, (first, second), (second, first), (batch, part_of(rng, batch[1:])))
    formula, operands = draw_product(rng, *batches)
    check_mixed(products.matmul_with_equal_batches, formula, operands, choose(rng, (), (0,), (1,)))
