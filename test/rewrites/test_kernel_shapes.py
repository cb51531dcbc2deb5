from dataclasses import replace

import numpy as np
import pytest
from support.formulas import check, choose, data, draw, draw_shape, module_of, quantized

from tacopt.extend import check_lowering
from tacopt.ir import F16, F32, Storage
from tacopt.rewrites.lowerings.broadcasts import concatenation_in_steps, repeat_by_concatenation
from tacopt.rewrites.lowerings.cleanup import drop_sum_with_zero
from tacopt.rewrites.lowerings.kernel_shapes import (
    convolve_neighbours_at_once,
    depthwise_in_parts,
    stride_into_channels,
    upsample_by_depth_to_space,
)
from tacopt.rewrites.lowerings.pads import pad_whole_rows

INT8, UINT8 = quantized(0.02, 3), quantized(0.03, 120, signed=False)


@pytest.fixture(params=range(25))
def rng(request):
    return np.random.default_rng(request.param)


def draw_weights(rng, element, shape, axis):
    """A filter and a bias for an image of `element`, and the element of their result."""
    outputs = shape[axis]
    if element is F32:
        return draw(rng, choose(rng, F32, F16), shape), draw(rng, F32, (outputs,)), F32
    own = quantized(0.01, 99, signed=False) if element is UINT8 else quantized(0.01)
    if element is INT8:
        scales = tuple(float(np.float32(each)) for each in rng.uniform(0.005, 0.01, outputs))
        own = replace(own, axis=axis, scales=scales, zero_points=(0,) * outputs)
    sums = tuple(float(np.float32(scale * element.scales[0])) for scale in own.scales)
    wide = replace(own, storage=Storage.of(32, signed=True), scales=sums)
    wide = replace(wide, axis=own.axis and 0, zero_points=(0,) * len(sums))
    result = replace(element, scales=(0.125,))
    weights = data(own, rng.integers(0, 255, shape) - 127 * (element is INT8))
    return weights, data(wide, rng.integers(-999, 999, outputs)), result


@pytest.mark.parametrize("lowering", [convolve_neighbours_at_once, stride_into_channels])
def test_a_convolution_of_few_channels(rng, lowering):
    element, is_depthwise = choose(rng, F32, INT8, UINT8), choose(rng, False, False, True)
    channels, outputs = 1 if is_depthwise else choose(rng, 1, 2, 3), choose(rng, 1, 2, 3, 8)
    taps, sizes, strides = rng.integers(1, 5, 2), rng.integers(9, 14, 2), rng.integers(2, 4, 2)
    if choose(rng, False, False, True):  # A signal that lies along the height.
        taps[1] = sizes[1] = 1
    shape = (1, *taps, outputs) if is_depthwise else (outputs, *taps, channels)
    weights, bias, result = draw_weights(rng, element, shape, 3 * is_depthwise)
    attributes = {"stride_h": int(strides[0]), "stride_w": int(strides[1]), "element": result}
    attributes["padding"] = choose(rng, "SAME", "VALID")
    attributes["fused_activation_function"] = choose(rng, "NONE", "RELU")

    def body(tfl, x):
        w = tfl.dequantize(weights, element=F32) if weights.element is F16 else weights
        if is_depthwise:
            return tfl.depthwise_conv_2d(x, w, bias, depth_multiplier=outputs, **attributes)
        return tfl.conv_2d(x, w, bias, **attributes)

    image = draw(rng, element, (choose(rng, 1, 2), *sizes, channels))
    check(lowering, body, image, dynamic=choose(rng, (), (0,)))


def test_a_long_depthwise_filter(rng):
    taps = choose(rng, (31, 1), (1, 60), (7, 7), (3, 9))
    attributes = {"padding": choose(rng, "SAME", "VALID"), "depth_multiplier": 1}
    attributes["fused_activation_function"] = choose(rng, "NONE", "RELU6")
    for side in "hw":
        attributes[choose(rng, f"stride_{side}", f"dilation_{side}_factor")] = choose(rng, 1, 2)
    weights, bias = draw(rng, F32, (1, *taps, 3)), draw(rng, F32, (3,))
    image = draw(rng, F32, (1, *(2 * each + choose(rng, 0, 3) for each in taps), 3))
    check(
        depthwise_in_parts,
        lambda tfl, x: tfl.depthwise_conv_2d(x, weights, bias, **attributes),
        image,
    )


def test_a_transposed_convolution_whose_taps_do_not_overlap(rng):
    size, outputs, (rows, columns) = choose(rng, 2, 3), choose(rng, 1, 3), draw_shape(rng, 2, 2)
    weights = draw(rng, F32, (outputs, size, size, 5))
    bias = choose(rng, None, draw(rng, F32, (outputs,)))
    attributes = {"stride_h": size, "stride_w": size, "padding": choose(rng, "SAME", "VALID")}
    shape = [2, rows * size, columns * size, outputs]
    check(
        upsample_by_depth_to_space,
        lambda tfl, x: tfl.transpose_conv(shape, weights, x, bias, **attributes),
        draw(rng, F32, (2, rows, columns, 5)),
    )


def test_repeats(rng):
    x = draw(rng, choose(rng, F32, INT8), (*draw_shape(rng, 0, 2, 2), 1))
    times = [choose(rng, 1, 3) if size == 1 else 1 for size in x.array.shape]
    times[-1] = int(rng.integers(2, 30))
    shape = [2, *(np.array(x.array.shape) * times)]
    check(repeat_by_concatenation, lambda tfl, x: tfl.broadcast_to(x, shape), x)
    check(repeat_by_concatenation, lambda tfl, x: tfl.tile(x, [2] * len(times)), x)


@pytest.mark.parametrize("count", [6, 11, 26])
def test_a_concatenation_of_many_parts(count):
    rng = np.random.default_rng(count)
    parts = [draw(rng, INT8, (2, 1 + at % 3)) for at in range(count)]
    check(concatenation_in_steps, lambda tfl, *xs: tfl.concatenation(*xs, axis=1), *parts)


def test_a_pad_of_short_rows(rng):
    x = draw(rng, choose(rng, F32, INT8, UINT8), draw_shape(rng, 2, 4))
    amounts = rng.integers(0, 3, (x.array.ndim, 2))
    amounts[-1], amounts[0, 0] = 0, 1
    check(pad_whole_rows, lambda tfl, x: tfl.pad(x, amounts), x)


@pytest.mark.parametrize("name", ["add", "sub"])
@pytest.mark.parametrize("scale", [1e-6, 0.02, 5])
def test_a_quantized_zero_changes_no_value(name, scale):
    every_value = data(INT8, np.arange(-128, 128))
    zero = data(quantized(scale, 7), [7])

    def body(tfl, x):
        return tfl.reshape(getattr(tfl, name)(x, zero), [16, 16])

    check(drop_sum_with_zero, body, every_value)


def test_a_stored_zero_that_stands_for_another_number_stays():
    term = data(quantized(0.02, 7), [0])
    text = module_of(lambda tfl, x: tfl.neg(tfl.add(x, term)), data(INT8, [1, 2]))
    with pytest.raises(AssertionError, match="does not apply"):
        check_lowering(text, drop_sum_with_zero)
