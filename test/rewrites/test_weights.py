"""The forms for dequantized weights, and FAKE_QUANT, against LiteRT's kernels."""

import numpy as np
import pytest
from support.probes import mlir_of

from tacopt.harness.numerics import check_lowering
from tacopt.rewrites.lowerings import fake_quant, weights


def reading(stored, reader):
    """`reader`, whose `$0` is dequantized from a constant of the type `stored`."""
    return mlir_of(f"dequantize ={stored}~-7:8 -> f32{stored[3:]} ; {reader}")


PRODUCTS = [
    ("[8,16]", "fully_connected f32[2,3,16] $0 =f32[8] -> f32[2,3,8] keep_num_dims=true"),
    ("[5,7]", "fully_connected f32[2,3,7] $0 none -> f32[6,5] fused=RELU"),
    ("[5,7]", "fully_connected f32[?,7] $0 =f32[5] -> f32[?,5]"),
    ("[5,7]", "batch_matmul f32[2,3,7] $0 -> f32[2,3,5] adj_y=true"),
]
UNTRANSPOSED = "[7,5]", "batch_matmul f32[2,3,7] $0 -> f32[2,3,5]"


@pytest.mark.parametrize("element", ["qi8", "pi8", "pi4"])
@pytest.mark.parametrize(("shape", "reader"), PRODUCTS)
def test_product_with_stored_weights(element, shape, reader):
    check_lowering(reading(element + shape, reader), weights.product_with_stored_weights)


def test_a_right_operand_is_transposed_into_weights():
    shape, reader = UNTRANSPOSED
    check_lowering(reading(f"qi4{shape}", reader), weights.product_with_stored_weights)


@pytest.mark.parametrize("element", ["pi8", "pi4"])
@pytest.mark.parametrize(
    "rest",
    [
        "=f32[5] -> f32[2,3,5] keep_num_dims=true fused=RELU6",
        "none -> f32[6,5] fused=RELU",
    ],
)
def test_scale_after_product(element, rest):
    text = mlir_of(f"fully_connected f32[2,3,8] ={element}[5,8]~-7:8 {rest}")
    check_lowering(text, weights.scale_after_product)


def test_long_rows_of_one_sign():
    text = "dequantize =qi8[2,4096]~20:30 -> f32[2,4096] ; "
    text += "fully_connected f32[1,4096] $0 none -> f32[1,2]"
    inputs = [np.random.default_rng(0).uniform(0, 1, (1, 4096)).astype(np.float32)]
    check_lowering(mlir_of(text), weights.product_with_stored_weights, inputs=inputs)


@pytest.mark.parametrize("element", ["ri8", "pi8", "pi4"])
@pytest.mark.parametrize(("shape", "reader"), [*PRODUCTS, UNTRANSPOSED])
def test_product_as_convolution(element, shape, reader):
    check_lowering(reading(element + shape, reader), weights.product_as_convolution)


@pytest.mark.parametrize(
    ("stored", "reader"),
    [
        ("pi4[6,3,3,4]", "conv_2d f32[1,5,5,4] $0 =f32[6] -> f32[1,5,5,6]"),
        ("qi8[6,3,3,2]", "conv_2d f32[1,5,5,4] $0 =f32[6] -> f32[1,5,5,6]"),
        (
            "qi8[1,3,3,4]",
            "depthwise_conv_2d f32[1,5,5,2] $0 =f32[4] -> f32[1,5,5,4] depth_multiplier=2",
        ),
        ("pi8[6,3,3,4]", "transpose_conv {[1,5,5,6]} $0 f32[1,5,5,4] none -> f32[1,5,5,6]"),
    ],
)
def test_convolution_with_stored_filter(stored, reader):
    check_lowering(reading(stored, reader), weights.convolution_with_stored_filter)


@pytest.mark.parametrize("element", ["qi8", "ri8", "pi8", "qi4", "pi4"])
@pytest.mark.parametrize(
    "reader", ["embedding_lookup i32[6] $0 -> f32[6,4]", "gather $0 i32[2,3] -> f32[2,3,4] axis=0"]
)
def test_look_up_in_stored_table(element, reader):
    check_lowering(reading(f"{element}[5,4]", reader), weights.look_up_in_stored_table)


def test_rows_with_zero_points_of_their_own():
    text = reading("pi8[5,4]", "embedding_lookup i32[6] $0 -> f32[6,4]")
    check_lowering(text.replace("0.0625,", "0.0625:3,"), weights.look_up_in_stored_table)


@pytest.mark.parametrize(
    ("low", "high", "bits"),
    [
        (-1.0, 1.1, 8),
        (0.0, 6.0, 8),
        (0.3, 1.7, 4),
        (-1.9, -0.2, 2),
        (-127.5, 127.5, 8),
        (-1, 2, 16),
    ],
)
def test_fake_quant_picks_the_same_levels(low, high, bits):
    op = f"fake_quant f32[4001] -> f32[4001] min={low:.1f} max={high:.1f} num_bits={bits}"
    # Steps of a half include the ties, where the range has steps of 1.
    values = np.linspace(-1000, 1000, 4001) if high > 100 else np.linspace(-7, 7, 4001)
    form = (
        fake_quant.fine_fake_quant_as_rounding if bits > 15 else fake_quant.fake_quant_as_rounding
    )
    check_lowering(mlir_of(f"{op} narrow_range=false"), form, inputs=[values.astype(np.float32)])
