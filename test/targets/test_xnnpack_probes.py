"""The `xnnpack` target's rules against XNNPACK itself. `T` stands for each element type in turn."""

from support.models import save_probe

from tacopt.backends.litert.xnnpack import Xnnpack
from tacopt.backends.protocol import Settings
from tacopt.models.formats import load_model
from tacopt.planner.delegation import simulate
from tacopt.targets import load_target

XNNPACK = load_target("xnnpack").device("XNNPACK")
X = "T[1,4,4,8]"
ALL, SIGNED, FLOAT = ("f32", "qi8", "qu8"), ("f32", "qi8"), ("f32",)


def unary(names):
    return [f"{name} {X} -> {X}" for name in names.split()]


def binary(names):
    return [f"{name} {X} {X} -> {X}" for name in names.split()]


PROBES = {
    FLOAT: [
        *unary("ceil cos elu floor round sin square softmax log_softmax l2_normalization"),
        *binary("pow"),
        f"softmax {X} -> {X} beta=2.0",
        "add f32[4] f32[4] -> f32[4] fused=TANH",
        "add i32[4] i32[4] -> i32[4]",
        "add qi16[4] qi16[4] -> qi16[4]",
        "add =w[4] f32[4] -> f32[4] ; sign $0 -> f32[4]",
        "add qi8[4] fi8[4] -> qi8[4]",
        "mul fi8[4] fi8[4] -> qi8[4]",
        "cast f32[4] -> i32[4]",
        "quantize qi8[4] -> ri8[4]",
        "quantize qi8[4] -> qu8[4]",
        "quantize f32[4] -> qu8[4]",
        "quantize qi16[4] -> qi8[4]",
        "dequantize qi8[4] -> f32[4]",
        "dequantize qi16[4] -> f32[4]",
        "softmax qi8[2,4] -> si8[2,4]",
        "logistic qi8[4] -> si8[4]",
        f"conv_2d {X} =T[4,3,3,8] =f32[4] -> T[1,4,4,4]",
        f"conv_2d {X} =qi8[4,3,3,8] =f32[4] -> T[1,4,4,4]",
        f"conv_2d {X} T[4,3,3,8] =f32[4] -> T[1,4,4,4]",
        f"depthwise_conv_2d {X} =T[1,3,3,8] =f32[8] -> {X}",
        f"depthwise_conv_2d {X} =qi8[1,3,3,8] =f32[8] -> {X}",
        f"dequantize =qi8[1,3,3,8] -> f32[1,3,3,8] ; depthwise_conv_2d {X} $0 =f32[8] -> {X}",
        "fully_connected f32[2,8] =qi8[4,8] =f32[4] -> f32[2,4]",
        "fully_connected f32[2,8] f32[4,8] none -> f32[2,4]",
    ],
    SIGNED: [*unary("abs log rsqrt sqrt"), "batch_matmul T[2,4,8] T[2,8,4] -> T[2,4,4]"],
    ALL: [
        *unary("exp gelu hard_swish leaky_relu neg relu relu6 relu_0_to_1 sign tanh"),
        *binary("add sub mul div maximum minimum squared_difference prelu"),
        f"prelu {X} =T[8] -> {X}",
        "add T[2,2,2,2,2,2] T[2] -> T[2,2,2,2,2,2]",
        "add T[2,2,2,2,2,2,2] %0 -> T[2,2,2,2,2,2,2]",
        f"average_pool_2d {X} -> {X} filter_height=2 filter_width=2",
        f"max_pool_2d {X} -> {X} filter_height=2 filter_width=2",
        "max_pool_2d T[1,6,6,8] -> T[1,2,2,8] filter_height=2 filter_width=2 stride_h=3 stride_w=3",
        *(f"concatenation T[1,4] {'%0 ' * more}-> T[{more + 1},4]" for more in (0, 1, 4, 5)),
        *(f"split {{0}} T[{n},4] -> {'T[1,4] ' * n}num_splits={n}" for n in (1, 2, 4, 5)),
        "split_v T[4,4] {[1,3]} {0} -> T[1,4] T[3,4] num_splits=2",
        "depth_to_space T[1,2,2,8] -> T[1,4,4,2] block_size=2",
        "space_to_depth T[1,4,4,2] -> T[1,2,2,8] block_size=2",
        "expand_dims T[4] {0} -> T[1,4]",
        "squeeze T[1,4] -> T[4]",
        "reshape T[4] {[2,2]} -> T[2,2]",
        "reshape T[4] i32[2] -> T[2,2]",
        *(f"{name} T[4,4,8] {{[2]}} -> T[4,4]" for name in ("mean", "sum", "reduce_max")),
        "pad T[4,4] {[[1,1],[0,0]]} -> T[6,4]",
        "mirror_pad T[4,4] {[[1,1],[0,0]]} -> T[6,4]",
        "resize_bilinear T[1,2,2,4] {[4,4]} -> T[1,4,4,4]",
        "resize_nearest_neighbor T[1,2,2,4] {[4,4]} -> T[1,4,4,4]",
        "slice T[4,4] {[1,1]} {[2,-1]} -> T[2,3]",
        "slice T[4,4] i32[2] {[2,2]} -> T[2,2]",
        "strided_slice T[4,4] {[0,1]} {[3,0]} {[1,1]} -> T[3,3] begin_mask=1 end_mask=2",
        "strided_slice T[4,4] {[0,0]} {[4,4]} {[2,1]} -> T[2,4]",
        "strided_slice T[4,4] {[0,0]} {[1,4]} {[1,1]} -> T[4] shrink_axis_mask=1",
        "transpose T[2,4] {[1,0]} -> T[4,2]",
        "tile T[2,4] {[2,1]} -> T[4,4]",
        "broadcast_to T[1,4] {[2,4]} -> T[2,4]",
        "pack T[4] T[4] -> T[2,4] values_count=2",
        "gather T[4,4] {[1,2]} -> T[2,4]",
        "fully_connected T[2,8] =T[4,8] none -> T[2,4]",
        f"transpose_conv {{[1,8,8,4]}} =T[4,2,2,8] {X} none -> T[1,8,8,4] stride_h=2 stride_w=2",
    ],
}


def test_the_rules_leave_the_ops_that_xnnpack_leaves(tmp_path):
    broken = set()
    for types, probes in PROBES.items():
        for probe in (each.replace("T[", f"{type}[") for each in probes for type in types):
            path = save_probe(probe, tmp_path)
            outcome = simulate(load_model(path), [XNNPACK])
            assert outcome.cpu_ops == Xnnpack().compile(path, Settings()).cpu_ops, probe
            broken |= {why.rule for why in outcome.rejections.values()}
    assert {rule.name for rule in XNNPACK.rules} - broken == {"custom_op"}
