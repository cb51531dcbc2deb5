"""The lowerings that the classic GPU delegate calls for keep their results."""

import numpy as np
import pytest
from support.probes import mlir_of

from tacopt.extend import check_lowering
from tacopt.rewrites.catalog import LOWERINGS

LESS = "less f32[1,1,3] f32{0.0} -> bool[1,1,3]"
CASES = {
    "matmul_without_adjoints": [
        "batch_matmul f32[2,4,3] f32[2,5,4] -> f32[2,3,5] adj_x=true adj_y=true",
        "batch_matmul qi8[1,3,4] =qi8[5,4] -> qi8[1,3,5] adj_y=true",
    ],
    "matmul_with_one_matrix": [
        "batch_matmul f32[2,3,4] =f32[1,4,5] -> f32[2,3,5]",
        "batch_matmul f32[3,4] =w[1,1,5,4] -> f32[1,1,3,5] adj_y=true",
    ],
    "matmul_as_grouped_convolution": [
        "batch_matmul f32[2,3,2,4] =f32[3,4,5] -> f32[2,3,2,5]",
        "batch_matmul f32[1,2,3,2,4] =f32[1,2,3,5,4] -> f32[1,2,3,2,5] adj_y=true",
    ],
    "fully_connected_in_one_batch": [
        "fully_connected f32[2,3,4] =f32[5,4] =f32[5] -> f32[6,5] fused=RELU",
        "fully_connected qi8[3,2,2] =qi8[5,4] =qi32[5] -> qi8[3,5]",
        "fully_connected qu8[3,4] =qu8[5,4] =qi32[5] -> qu8[3,5]",
    ],
    "depthwise_as_convolution": [
        "depthwise_conv_2d f32[1,5,5,2] =w[1,3,2,6] =f32[6] -> f32[1,3,5,6] stride_h=2"
        " depth_multiplier=3",
        "depthwise_conv_2d qu8[1,3,3,2] =qu8[1,2,2,4] =qi32[4] -> qu8[1,3,3,4] depth_multiplier=2",
    ],
    "gather_as_slices": [
        "gather f32[9,2] {[[0,1,2],[2,3,4],[4,5,6],[6,7,8]]} -> f32[4,3,2]",
        "gather qi8[2,6,3] {[4,5,0,0,2]} -> qi8[2,5,3] axis=1",
        "gather f32[2,3] {[0,0,1,1,2,2]} -> f32[2,6] axis=-1",
        "gather f32[2,3] {1} -> f32[3]",
    ],
    "reduction_as_pool": [
        "mean f32[2,3,5] {[1]} -> f32[2,5]",
        "sum f32[2,3,1,4] {[1,-1]} -> f32[2,1,1,1] keep_dims=true",
        "reduce_max f32[2,3] {[0,1]} -> f32[]",
        "reduce_min f32[2,3] {[0]} -> f32[3]",
    ],
    "constant_along_channels": [
        "sub =f32[3,1] f32[2,2,3,4] -> f32[2,2,3,4]",
        "mul qi8[1,2,1,4] =qi8[3,4] -> qi8[1,2,3,4] fused=RELU",
    ],
    "filled_pad_as_sum": [
        "padv2 f32[2,3] {[[1,0],[1,2]]} f32{1.5} -> f32[3,6]",
        "padv2 f32[2,3] {[[1,0],[1,2]]} f32{-Infinity} -> f32[3,6]",
    ],
    "joined_constants_as_sum": [
        "concatenation =f32[1,1,3] f32[1,2,3] f32[1,1,3] =w[1,2,3] -> f32[1,6,3] axis=-2",
    ],
    "shift_channels_first": [
        "exp f32[2,3] -> f32[2,3] ; pad $0 {[[0,0],[0,1]]} -> f32[2,4]",
        "log f32[2,3] -> f32[2,3] ; softmax $0 -> f32[2,3]",
    ],
    "select_by_own_comparison": [
        f"{LESS} ; select_v2 $0 f32[1,2,3] f32{{1.0}} -> f32[1,2,3]",
        f"{LESS} ; reshape $0 {{[3,1]}} -> bool[3,1] ; select_v2 $1 f32[3,1] f32[1] -> f32[3,1]",
        f"{LESS} ; logical_not $0 -> bool[1,1,3] ; logical_or $1 bool[2,1] -> bool[1,2,3]"
        " ; logical_and $2 bool[3] -> bool[1,2,3] ; select_v2 $3 f32[3] f32[2,3] -> f32[1,2,3]",
    ],
    "ceil_as_floor": ["ceil f32[9] -> f32[9]"],
    "as_embedding_lookup": ["gather =f32[9,2,3] {[4,0]} -> f32[2,2,3]"],
    "as_view": ["reshape f32[1,1] =i32[0] -> f32[]", "reshape f32[3] {[1,3]} -> f32[1,3]"],
}


@pytest.mark.parametrize("name", CASES)
def test_it_keeps_the_results(name):
    for model in CASES[name]:
        check_lowering(mlir_of(model), LOWERINGS[name])


def test_halves_round_to_even():
    halves = np.arange(-7, 8, dtype=np.float32) / 2
    near = [np.nextafter(halves, np.float32(way)) for way in (-9, 9)]
    values = np.concatenate([halves, *near, np.float32([2**23 + 1, -(2**25)])])
    text = mlir_of(f"round f32[{values.size}] -> f32[{values.size}]")
    check_lowering(text, LOWERINGS["round_as_floors"], inputs=[values])


def test_only_zeros_are_replaced():
    text = mlir_of("equal f32[5] f32{0.0} -> bool[5] ; select_v2 $0 f32{3.0} %0 -> f32[5]")
    values = np.float32([0, 1e-30, -1e-30, 0.5, -7])
    check_lowering(text, LOWERINGS["zeros_replaced_by_arithmetic"], inputs=[values])
