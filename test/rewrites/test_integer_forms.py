"""The numbers of the lowerings for integer NPUs, on seeded models of each kind."""

import numpy as np
import pytest
from support import npu_kinds as kinds
from support.formulas import check, data, draw
from support.needs import samples
from support.npu_kinds import draw_model

from tacopt.analysis.declining import Declined
from tacopt.ir import F32
from tacopt.rewrites.catalog import LOWERINGS
from tacopt.rewrites.lowering import Exactness
from tacopt.rewrites.picking import quantized_type

#: These come within a step. The others must be exact here, whatever they declare for floats.
ROUNDING = {"resize_by_blending", "transpose_conv_by_phases", "island_with_quantized_kernel"}
CASES = [
    ("convolve_blocks", kinds.wide_stride),
    ("convolve_blocks", kinds.pad_then_wide_stride),
    ("pad_before_window", kinds.wide_stride),
    ("pad_then_crop", kinds.pad_then_wide_stride),
    ("subsample_after_window", kinds.other_wide_stride),
    ("transpose_conv_by_phases", kinds.transposed_stride),
    ("arg_max_along_channels", kinds.arg_max_axis),
    ("arg_max_in_two_steps", kinds.long_arg_max),
    ("arg_max_before_dequantize", kinds.arg_max_of_floats),
    ("transpose_in_halves", kinds.large_transpose),
    ("mean_within_one_image", kinds.mean_axes),
    ("depth_to_space_as_slices", kinds.depth_to_space),
    ("space_to_depth_as_slices", kinds.space_to_depth),
    ("pick_by_slices", kinds.nearest_resize),
    ("pick_by_slices", kinds.broadcast_to),
    ("pick_by_slices", kinds.gather_constant),
    ("pick_by_slices", kinds.slice_steps),
    ("pick_by_slices", kinds.reversal),
    ("pick_channels_by_product", kinds.channel_shuffle),
    ("resize_by_blending", kinds.bilinear_resize),
    ("island_as_table", kinds.function_in_float),
    ("island_with_quantized_kernel", kinds.op_in_float),
    ("island_with_quantized_kernel", kinds.constants_in_float),
    ("quantize_bytes", kinds.cast_bytes),
    ("join_integers_by_sums", kinds.packed_indices),
]


def once(name):
    """Some give an op of the kind that they replace, which only a target's rules tell apart."""
    lowering, calls = LOWERINGS[name], []

    def build(op, builder):
        if calls:
            raise Declined("it has been applied")
        calls.append(op)
        return lowering.build(op, builder)

    exactness = Exactness.ROUNDING if name in ROUNDING else Exactness.BITWISE
    return lowering._replace(build=build, exactness=exactness)


@pytest.mark.parametrize(("name", "kind"), CASES, ids=lambda it: getattr(it, "__name__", it))
def test_the_numbers_stay(name, kind):
    for seed in range(samples(6)):
        check(once(name), *draw_model(kind, seed))


def test_a_table_is_read_in_slabs_and_is_exact_where_a_kernel_would_round_twice():
    image = draw(np.random.default_rng(0), quantized_type(8, 0.011, 3), (3, 50, 70))

    def body(tfl, x):
        magnitude = tfl.abs(tfl.dequantize(x, element=F32))
        return tfl.quantize(magnitude, element=quantized_type(8, 0.037, -128))

    assert check(once("island_as_table"), body, image).count("tfl.minimum") == 2


def test_a_table_serves_a_function_that_some_inputs_are_outside_of():
    image = data(quantized_type(8, 0.05, 3), np.arange(3, 128))

    def body(tfl, x):
        root = tfl.sqrt(tfl.dequantize(x, element=F32))
        return tfl.quantize(root, element=quantized_type(8, 0.01, -128))

    check(once("island_as_table"), body, image)


def test_a_mean_over_a_long_axis():
    image = draw(np.random.default_rng(0), quantized_type(8, 0.05, 3), (2, 5000))
    result = quantized_type(8, 0.001)
    check(
        once("mean_within_one_image"),
        lambda tfl, x: tfl.mean(x, [1], keep_dims=False, element=result),
        image,
    )


def test_an_average_between_conversions_of_one_scale():
    image = draw(np.random.default_rng(0), quantized_type(8, 0.05, 3), (1, 4, 4, 2))

    def body(tfl, x):
        floats = tfl.dequantize(x, element=F32)
        average = tfl.average_pool_2d(floats, filter_height=3, filter_width=2, padding="SAME")
        return tfl.quantize(average, element=image.element)

    check(once("island_with_quantized_kernel"), body, image)
