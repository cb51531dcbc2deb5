"""Ops in other types against LiteRT's kernels for the original ones."""

import numpy as np
import pytest
from support.models import compile_mlir, run_model
from support.probes import mlir_of

from tacopt.dialects import func
from tacopt.ir import numpy_dtype
from tacopt.models.formats import write_scratch
from tacopt.rewrites.retyping import HybridInFloat, Int16InFloat, Uint8AsInt8
from tacopt.text import parse

X = "qi16[1,4,4,3]"


def noise(type, random):
    dtype = numpy_dtype(type.element)
    if not type.quantization:
        return random.uniform(-2, 2, type.shape).astype(dtype)
    limits = np.iinfo(dtype)
    # Small values show the rounding, and large ones the saturation.
    shift = int(random.choice([0, 8])) if type.bits == 16 else 0
    return random.integers(limits.min, limits.max + 1, type.shape, dtype) >> shift


def compare(text, retyping, folder, steps):
    """The outputs may be off by so many quantized steps, or in float by that share of them."""
    module = parse(text)
    ops = retyping.all_in(module, lambda op: True)
    assert ops
    assert set(retyping.apply(module, ops)) == ops
    before, after = compile_mlir(text), write_scratch(module, folder / "new.tflite").read_bytes()
    (main,), random = func.functions(module), np.random.default_rng(0)
    for _ in range(6):
        inputs = [noise(argument.type, random) for argument in main.body.arguments]
        for old, new in zip(run_model(before, inputs), run_model(after, inputs), strict=True):
            assert new.dtype == old.dtype
            allowed = steps * np.abs(old).max() if old.dtype.kind == "f" else steps
            # The largest int16 values are given up, so that float16 cannot round them over.
            old = np.minimum(old, 32752) if old.dtype == np.int16 else old
            np.testing.assert_allclose(new.astype(float), old, 0, allowed)
    return module


@pytest.mark.parametrize(
    ("probe", "steps"),
    [
        (
            f'conv_2d {X} =qi8[2,3,3,3] =qi64[2] -> qi16[1,4,4,2] fused_activation_function="RELU"',
            1,
        ),
        ("fully_connected qi16[2,4] =qi8[5,4] =qi64[5] -> qi16[2,5]", 1),
        (f"add {X} {X} -> {X} ; sub $0 %0 -> {X} ; maximum $1 ={X} -> {X}", 1),
        (f"mul {X} {X} -> {X}! ; mean $0 {{[3]}} -> qi16[1,4,4]", 2),
        (f"pad {X} {{[[0,0],[1,1],[0,0],[0,0]]}} -> qi16[1,6,4,3] ; relu $0 -> qi16[1,6,4,3]", 0),
        (f"quantize f32[1,4,4,3] -> {X} ; add $0 $0 -> {X} ; dequantize $1 -> f32[1,4,4,3]", 0.03),
        (f"quantize ri8[1,4,4,3] -> {X} ; add $0 $0 -> {X} ; quantize $1 -> ri8[1,4,4,3]", 1),
        (f"less {X} {X} -> bool[1,4,4,3]", 0),
    ],
)
def test_int16_ops_in_float(probe, steps, tmp_path):
    module = compare(mlir_of(probe), Int16InFloat(), tmp_path, steps)
    assert {op.name for op in module.walk() if Int16InFloat().suits(op)} == set()


@pytest.mark.parametrize(
    "probe",
    [
        "fully_connected f32[2,8] =qi8[5,8] =f32[5] -> f32[2,5]",
        "batch_matmul f32[2,3,8] =qi8[8,5] -> f32[2,3,5]",
        "conv_2d f32[1,4,4,3] =pi8[2,3,3,3] =f32[2] -> f32[1,4,4,2]",
    ],
)
def test_hybrid_ops_in_float(probe, tmp_path):
    compare(mlir_of(probe), HybridInFloat(), tmp_path, 0.03)


@pytest.mark.parametrize("zero", [128, 100, 160])
@pytest.mark.parametrize("bias", ["=qi32[5]", "none"])
def test_uint8_layers_as_int8(zero, bias, tmp_path):
    probe = f"fully_connected qu8[2,4] =qu8[5,4] {bias} -> qu8[2,5] ; add $0 =qu8[5] -> qu8[2,5]"
    weights = "5x4x!quant.uniform<u8:f32, 0.0625:"
    text = mlir_of(probe).replace(f"{weights}128", f"{weights}{zero}")
    assert f"{weights}{zero}" in text
    module = compare(text, Uint8AsInt8(), tmp_path, 1 if zero == 128 else 16)
    assert sum(op.name == "tfl.quantize" for op in module.walk()) == 2


@pytest.mark.parametrize(
    ("probe", "quantizes", "steps"),
    [
        ("concatenation qu8[2,4] ru8[2,4] -> qu8[4,4]", 4, 1),
        ("quantize f32[8] -> qu8[8] ; add $0 $0 -> qu8[8] ; dequantize $1 -> f32[8]", 1, 0),
        ("relu qu8[8] -> qu8[8] ; quantize $0 -> ru8[8] ; relu $1 -> ru8[8]", 3, 0),
        ("quantize qi8[8] -> qu8[8]! ; relu $0 -> qu8[8]", 3, 0),
    ],
)
def test_uint8_changes_of_scale_as_int8(probe, quantizes, steps, tmp_path):
    text = mlir_of(probe).replace("ru8", "!quant.uniform<u8:f32, 0.1:100>")
    module = compare(text, Uint8AsInt8(), tmp_path, steps)
    assert sum(op.name == "tfl.quantize" for op in module.walk()) == quantizes
