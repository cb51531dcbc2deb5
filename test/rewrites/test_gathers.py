import numpy as np
import pytest
from support.formulas import check, check_mixed, choose, data, draw, draw_shape, quantized

from tacopt.ir import F16, F32, I1, I16, I32, I64, QuantizedType, Storage, tensor
from tacopt.rewrites.lowerings import gathers

INT8, UINT8 = quantized(0.05, 3), quantized(0.1, 120, signed=False)


@pytest.fixture(params=range(30))
def rng(request):
    return np.random.default_rng(request.param)


def draw_table(rng, shape):
    return draw(rng, choose(rng, F32, F32, I32, I64, I1, INT8, UINT8), shape)


def either_constant(rng):
    return choose(rng, (), (0,), (1,))


def test_gather_with_flat_indices(rng):
    shape, picks = draw_shape(rng, 1, 6), draw_shape(rng, 0, 3)
    axis = int(rng.integers(-len(shape), len(shape)))
    index_type = choose(rng, I16, I64) if len(picks) == 1 else choose(rng, I32, I32, I64)
    operands = draw_table(rng, shape), data(index_type, rng.integers(0, shape[axis], picks))
    check_mixed(
        gathers.gather_with_flat_indices,
        lambda tfl, x, i: tfl.gather(x, i, axis=axis),
        operands,
        either_constant(rng),
    )


@pytest.mark.parametrize("dynamic", [(0,), (1,)])
def test_gather_with_a_dynamic_dimension(dynamic):
    rng = np.random.default_rng(0)
    check(
        gathers.gather_with_flat_indices,
        lambda tfl, x, i: tfl.gather(x, i, axis=0),
        draw(rng, F32, (5, 3)),
        data(I32, rng.integers(0, 5, (3, 4))),
        dynamic=dynamic,
    )


def test_gather_without_batches(rng):
    batch, rest, picks = draw_shape(rng, 1, 2, 3), draw_shape(rng, 1, 3), draw_shape(rng, 0, 2)
    axis = int(rng.integers(len(rest)))
    table = draw_table(rng, batch + rest)
    indices = data(choose(rng, I32, I64), rng.integers(0, rest[axis], batch + picks))
    batch_dims = choose(rng, len(batch), -len(picks) or len(batch))
    check_mixed(
        gathers.gather_without_batches,
        lambda tfl, x, i: tfl.gather(x, i, axis=len(batch) + axis, batch_dims=batch_dims),
        (table, indices),
        either_constant(rng),
    )


def test_gather_nd_as_gather(rng):
    shape, picks = draw_shape(rng, 1, 6), draw_shape(rng, 0, 3)
    depth = rng.integers(1, len(shape) + 1)
    indices = data(choose(rng, I32, I64), rng.integers(0, shape[:depth], (*picks, depth)))
    check_mixed(
        gathers.gather_nd_as_gather,
        lambda tfl, x, i: tfl.gather_nd(x, i),
        (draw_table(rng, shape), indices),
        either_constant(rng),
    )


def test_gather_before_dequantize(rng):
    table = draw(rng, choose(rng, F16, INT8, UINT8), draw_shape(rng, 1, 4))
    axis = int(rng.integers(table.array.ndim))
    check(
        gathers.gather_before_dequantize,
        lambda tfl, i: tfl.gather(tfl.dequantize(table, element=F32), i, axis=axis),
        data(I32, rng.integers(0, table.array.shape[axis], draw_shape(rng, 0, 2))),
    )


def test_embedding_lookup_as_gather(rng):
    shape = tuple(size + 1 for size in draw_shape(rng, 2, 4))
    scales = tuple(rng.uniform(0.01, 1, shape[0]).astype(np.float32).tolist())
    per_row = QuantizedType(Storage.of(8), F32, scales, (0,) * shape[0], 0)
    table = draw(rng, choose(rng, F32, quantized(0.03), per_row), shape)
    result = tensor((5, *shape[1:]), F32)
    check(
        gathers.embedding_lookup_as_gather,
        lambda tfl, i: tfl.embedding_lookup(i, table, like=result),
        data(I32, rng.integers(0, shape[0], 5)),
    )


def test_scatter_nd_as_gather(rng):
    shape = draw_shape(rng, 1, 5)
    depth = int(rng.integers(1, len(shape) + 1))
    places = rng.permutation(list(np.ndindex(shape[:depth])))
    indices = places[: rng.integers(1, len(places) + 1)].reshape(
        choose(rng, (-1, depth), (-1, 1, depth))
    )
    updates = draw(rng, choose(rng, F32, I32), indices.shape[:-1] + shape[depth:])
    check(
        gathers.scatter_nd_as_gather,
        lambda tfl, x: tfl.scatter_nd(indices, x, shape, element=updates.element),
        updates,
    )


def test_reverse_as_gather(rng):
    shape = draw_shape(rng, 1, 5)
    first = int(rng.integers(len(shape)))
    axes = choose(rng, [first], [first - len(shape)], list(range(first, len(shape))))
    check(gathers.reverse_as_gather, lambda tfl, x: tfl.reverse_v2(x, axes), draw_table(rng, shape))


def test_one_hot_as_select(rng):
    shape, depth = draw_shape(rng, 0, 4), int(rng.integers(1, 7))
    axis = int(rng.integers(-1, len(shape) + 1))
    on, off = choose(rng, (1.0, 0.0), (0.0, -np.inf), (7, -2))
    element = F32 if isinstance(on, float) else I32
    indices = data(choose(rng, I32, I64), rng.integers(-2, depth + 2, shape))
    check_mixed(
        gathers.one_hot_as_select,
        lambda tfl, i, hot: tfl.one_hot(i, depth, hot, off, axis=axis),
        (indices, data(element, on)),
        choose(rng, (), (1,)),
    )
