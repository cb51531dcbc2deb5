"""Seeded models of each kind that Vela leaves to the CPU of an Ethos-U55, or fails on.

Each function takes a generator and a quantized type, and gives a formula and its input.
"""

from dataclasses import replace

import numpy as np

from support.formulas import choose, data, draw
from tacopt.ir import F32, I32, UI8
from tacopt.rewrites.picking import quantized_type


def draw_type(rng, name):
    scale = rng.uniform(0.01, 0.05)
    if name == "int16":
        return quantized_type(16, scale / 256)
    signed = name == "int8"
    return quantized_type(8, scale, int(rng.integers(-20, 20)) + 128 * (not signed), signed=signed)


def _like(rng, element):
    return replace(
        element, scales=quantized_type(8, element.scales[0] * rng.uniform(0.6, 3)).scales
    )


def _sizes(rng, count, least=2, most=9):
    return rng.integers(least, most + 1, count).tolist()


def _layer(rng, element, shape, axis=0):
    """A filter and its bias, with a scale for each channel unless they are unsigned."""
    signed, count = element.storage.signed, shape[axis]
    scale = 0.01 / np.sqrt(np.prod(shape) / count)
    kind = quantized_type(8, scale, 0 if signed else 120, signed=signed)
    offset = quantized_type(4 * element.bits, kind.scales[0] * element.scales[0])
    if signed:
        scales = np.float32(scale * rng.uniform(0.5, 1.5, count))
        kind = replace(kind, scales=tuple(scales.tolist()), zero_points=(0,) * count, axis=axis)
        products = tuple((scales * np.float32(element.scales[0])).tolist())
        offset = replace(offset, scales=products, zero_points=(0,) * count, axis=0)
    weights = rng.integers(-127, 128, shape) + 127 * (not signed)
    return data(kind, weights), data(offset, rng.integers(-300, 300, count))


def _strides(rng):
    strides = rng.permutation([rng.integers(4, 9), rng.integers(1, 7)]).tolist()
    return dict(zip(("stride_h", "stride_w"), strides))


def wide_stride(rng, element):
    taps, window = _sizes(rng, 2, 5, 9), _strides(rng) | {"padding": "SAME"}
    window["fused_activation_function"] = choose(rng, "NONE", "RELU6")
    shape = (1, *(window[f"stride_{axis}"] * int(rng.integers(2, 5)) + 1 for axis in "hw"), 3)
    layer, result = _layer(rng, element, (4, *taps, 3)), _like(rng, element)
    return lambda tfl, x: tfl.conv_2d(x, *layer, element=result, **window), draw(
        rng, element, shape
    )


def pad_then_wide_stride(rng, element):
    amounts = [[0, 0], _sizes(rng, 2, 1, 3), _sizes(rng, 2, 0, 3), [0, 0]]
    layer, window = _layer(rng, element, (4, *_sizes(rng, 2, 4, 8), 3)), _strides(rng)
    image = draw(rng, element, (1, *_sizes(rng, 2, 12, 20), 3))
    return lambda tfl, x: tfl.conv_2d(tfl.pad(x, amounts), *layer, **window), image


def other_wide_stride(rng, element):
    taps, window = _sizes(rng, 2, 3, 5), _strides(rng) | {"padding": "SAME"}
    shape = (1, *(window[f"stride_{axis}"] * int(rng.integers(2, 5)) + 1 for axis in "hw"), 3)
    name, layer = choose(rng, "depthwise_conv_2d", "conv_2d", "average_pool_2d", "max_pool_2d"), ()
    if name == "depthwise_conv_2d":
        layer, window["depth_multiplier"] = _layer(rng, element, (1, *taps, 3), 3), 1
        window["padding"] = choose(rng, "SAME", "SAME", "VALID") if min(shape[1:3]) > 4 else "SAME"
    elif name == "conv_2d":
        layer, window["dilation_h_factor"] = _layer(rng, element, (2, *taps, 3)), 2
    else:
        window |= {"filter_height": taps[0], "filter_width": taps[1]}
    return lambda tfl, x: getattr(tfl, name)(x, *layer, **window), draw(rng, element, shape)


def transposed_stride(rng, element):
    strides, counts = (
        rng.permutation([rng.integers(3, 6), rng.integers(1, 5)]),
        _sizes(rng, 2, 1, 4),
    )
    taps, padding = np.array(_sizes(rng, 2, 1, 7)), choose(rng, "SAME", "VALID")
    least = (np.array(counts) - 1) * strides + (taps if padding == "VALID" else 1)
    sizes = [1, *(least + rng.integers(0, strides)).tolist(), 3]
    (weights, bias), result = _layer(rng, element, (3, *taps, 2)), _like(rng, element)
    window = {"stride_h": int(strides[0]), "stride_w": int(strides[1]), "padding": padding}

    def body(tfl, x):
        return tfl.transpose_conv(sizes, weights, x, bias, element=result, **window)

    return body, draw(rng, element, (1, *counts, 2))


def arg_max_axis(rng, element):
    shape = [choose(rng, 1, 2), *_sizes(rng, rng.integers(2, 4))]
    axis = int(rng.integers(1, len(shape) - 1))
    return lambda tfl, x: tfl.arg_max(x, axis, element=I32), draw(rng, element, shape)


def long_arg_max(rng, element):
    shape = _sizes(rng, 3, 1, 4)
    shape[axis := int(rng.integers(3))] = choose(rng, 128, 131, 150, 1001, 2304)
    values = draw(rng, element, shape).array // choose(rng, 1, 16)
    return lambda tfl, x: tfl.arg_max(x, axis, element=I32), data(element, values)


def arg_max_of_floats(rng, element):
    image = draw(rng, element, _sizes(rng, 3))
    return lambda tfl, x: tfl.arg_max(tfl.dequantize(x, element=F32), 1, element=I32), image


def large_transpose(rng, element):
    shape = choose(rng, (2, 257, 257, 2), (1, 2, 65537, 2))
    return lambda tfl, x: tfl.transpose(x, [0, 3, 1, 2]), draw(rng, element, shape)


def mean_axes(rng, element):
    shape = [choose(rng, 1, 3), *_sizes(rng, 3)]
    axes = choose(
        rng, *([3], [-1], [1, 3], [2, 3], [1, 2, 3]), *([[0], [1, 2], [2]] * (shape[0] - 1))
    )
    options = {"keep_dims": choose(rng, True, False), "element": _like(rng, element)}
    return lambda tfl, x: tfl.mean(x, axes, **options), draw(rng, element, shape)


def depth_to_space(rng, element):
    block, (*outer, depth) = choose(rng, 2, 3, 4), _sizes(rng, 4, 1, 3)
    image = draw(rng, element, (*outer, depth * block**2))
    return lambda tfl, x: tfl.depth_to_space(x, block_size=block), image


def space_to_depth(rng, element):
    block, (batch, rows, columns, depth) = choose(rng, 2, 3, 4), _sizes(rng, 4, 1, 3)
    image = draw(rng, element, (batch, rows * block, columns * block, depth))
    return lambda tfl, x: tfl.space_to_depth(x, block_size=block), image


def channel_shuffle(rng, element):
    shape = [*_sizes(rng, rng.integers(4)), 12]
    order = rng.permutation(12)[: rng.integers(2, 13)]
    return lambda tfl, x: tfl.gather(x, order, axis=-1), draw(rng, element, shape)


def _resize(name, rng, element):
    shape = (choose(rng, 1, 1, 2), *_sizes(rng, 2), 3)
    sizes = [shape[1] * choose(rng, 3, 5, 16), choose(rng, shape[2] * 3, int(rng.integers(1, 30)))]
    mode = choose(rng, "align_corners", "half_pixel_centers", "")
    options = {each: each == mode for each in ("align_corners", "half_pixel_centers")}
    return lambda tfl, x: getattr(tfl, name)(x, sizes, **options), draw(rng, element, shape)


def nearest_resize(rng, element):
    return _resize("resize_nearest_neighbor", rng, element)


def bilinear_resize(rng, element):
    return _resize("resize_bilinear", rng, element)


def broadcast_to(rng, element):
    wanted = [choose(rng, 1, 2), choose(rng, 2, 13, 36), *_sizes(rng, 2)]
    shape = [wanted[0], 1, *(choose(rng, 1, size) for size in wanted[2:])][choose(rng, 0, 1, 2) :]
    return lambda tfl, x: tfl.broadcast_to(x, wanted), draw(rng, element, shape)


def gather_constant(rng, element):
    shape = _sizes(rng, rng.integers(2, 5), 2, 7)
    shape[axis := int(rng.integers(len(shape)))] = choose(rng, 5, 24)
    if choose(rng, True, False, False):
        places = rng.integers(0, shape[:2], (5, 2))
        return lambda tfl, x: tfl.gather_nd(x, places), draw(rng, element, shape)
    indices = rng.integers(0, shape[axis], choose(rng, (), (3,), (30,), (2, 3)))
    return lambda tfl, x: tfl.gather(x, indices, axis=axis), draw(rng, element, shape)


def slice_steps(rng, element):
    shape = [choose(rng, 1, 3), choose(rng, 4, 23, 48), *_sizes(rng, 2)]
    steps = [choose(rng, 1, 1, 2, -1, -2) for _ in shape]
    steps[choose(rng, 1, 3)] = choose(rng, -1, -3)
    steps[3] = choose(rng, steps[3], 2, 3) if steps[1] < 0 else steps[3]
    masks = {"begin_mask": 15, "end_mask": 15}
    image = draw(rng, element, shape)
    return lambda tfl, x: tfl.strided_slice(x, [0] * 4, [0] * 4, steps, **masks), image


def reversal(rng, element):
    axis, image = int(rng.integers(3)), draw(rng, element, _sizes(rng, 3, 2, 14))
    return lambda tfl, x: tfl.reverse_v2(x, [axis]), image


def _island(rng, element, formula, values):
    result = _like(rng, element)

    def body(tfl, x):
        return tfl.quantize(formula(tfl, tfl.dequantize(x, element=F32)), element=result)

    return body, data(element, values)


def function_in_float(rng, element):
    formula = choose(
        rng,
        lambda tfl, x: tfl.sqrt(tfl.abs(x)),
        lambda tfl, x: tfl.mul(x, tfl.tanh(tfl.log(tfl.add(tfl.exp(x), 1.0)))),
        lambda tfl, x: tfl.mul(tfl.sin(tfl.mul(x, 40.0)), 9.0),
        lambda tfl, x: tfl.transpose(tfl.floor(tfl.reshape(x, [16, 16])), [1, 0]),
        lambda tfl, x: tfl.neg(x),
        lambda tfl, x: tfl.exp(x),
    )
    return _island(rng, element, formula, np.arange(256).reshape(1, 4, 8, 8))


def op_in_float(rng, element):
    formula = choose(
        rng,
        lambda tfl, x: tfl.relu(x),
        lambda tfl, x: tfl.square(x),
        lambda tfl, x: tfl.neg(x),
        lambda tfl, x: tfl.leaky_relu(x, alpha=0.2),
        lambda tfl, x: tfl.mean(x, [1], keep_dims=True),
        lambda tfl, x: tfl.sum(x, [3], keep_dims=False),
        lambda tfl, x: tfl.add(x, tfl.transpose(x, [0, 1, 3, 2])),
        lambda tfl, x: tfl.concatenation(x, x, axis=1),
    )
    return _island(rng, element, formula, draw(rng, element, (1, 4, 8, 8)).array)


def constants_in_float(rng, element):
    numbers = rng.uniform(0.3, 2, 8) * rng.choice([-1, 1], 8)
    formula = choose(
        rng,
        lambda tfl, x: tfl.mul(numbers, x, fused_activation_function="RELU"),
        lambda tfl, x: tfl.div(x, numbers),
        lambda tfl, x: tfl.sub(numbers, x),
        lambda tfl, x: tfl.maximum(x, numbers),
    )
    return _island(rng, element, formula, draw(rng, element, (1, 4, 8, 8)).array)


def cast_bytes(rng, element):
    result = quantized_type(8, 1, -128)
    image = draw(rng, UI8, _sizes(rng, 3))
    return lambda tfl, x: tfl.quantize(tfl.cast(x, element=F32), element=result), image


def packed_indices(rng, element):
    shape = _sizes(rng, 2)
    known, axis = rng.integers(0, 3, shape), choose(rng, 0, 1, 2, -1)

    def body(tfl, x):
        return tfl.pack(x, known, tfl.mul(x, 2), axis=axis, values_count=3)

    return body, data(I32, rng.integers(-999, 999, shape))


_ALL, _BYTES = ("int8", "uint8", "int16"), ("int8", "uint8")
#: The types that LiteRT runs each kind in.
KINDS = {
    wide_stride: _ALL,
    pad_then_wide_stride: _ALL,
    other_wide_stride: _ALL,
    transposed_stride: _ALL,
    arg_max_axis: _BYTES,
    long_arg_max: _BYTES,
    arg_max_of_floats: _BYTES,
    large_transpose: _ALL,
    mean_axes: _ALL,
    depth_to_space: _BYTES,
    space_to_depth: _BYTES,
    channel_shuffle: _ALL,
    nearest_resize: _ALL,
    bilinear_resize: ("int8",),
    broadcast_to: _ALL,
    gather_constant: _ALL,
    slice_steps: _ALL,
    reversal: _ALL,
    function_in_float: _BYTES,
    op_in_float: _ALL,
    constants_in_float: _BYTES,
    cast_bytes: ("int8",),
    packed_indices: ("int8",),
}


def draw_model(kind, seed):
    """The formula and the input for one seed, with the kind's types in turn."""
    rng, types = np.random.default_rng(seed), KINDS[kind]
    return kind(rng, draw_type(rng, types[seed % len(types)]))
