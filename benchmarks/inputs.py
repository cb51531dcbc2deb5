"""Generated programs, in the generic form that every peer reads."""

import random
from collections.abc import Iterator

_IMAGE = "tensor<1x32x32x16xf32>"
_CONVOLUTION = (
    "<{dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, "
    'fused_activation_function = "RELU", padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32}>'
)

#: The `litert` target with a third device, which takes other ops and has room for three partitions.
THREE_DEVICES = """
format = 1
extends = "litert"

[devices.NPU]
ops = ["conv_2d", "matrix_set_diag"]
max_partitions = 3
launch = 100
costs.any = { fixed = 4, per = { arithmetic = 2e-6 } }
"""


def _constant(name: str, value: str, type: str) -> str:
    return f'{name} = "tfl.pseudo_const"() <{{value = dense<{value}> : {type}}}> : () -> {type}'


def _function(name: str, type: str, body: Iterator[str], result: str) -> str:
    lines = "".join(f"  {line}\n" for line in body)
    return (
        f"func.func @{name}(%x0: {type}) -> {type} {{\n{lines}  func.return {result} : {type}\n}}\n"
    )


def _residual_blocks(count: int) -> Iterator[str]:
    weights, bias, diagonal = "tensor<16x3x3x16xf32>", "tensor<16xf32>", "tensor<1x32x16xf32>"
    convolves = f"{_CONVOLUTION} : ({_IMAGE}, {weights}, {bias}) -> {_IMAGE}"
    adds = f'<{{fused_activation_function = "NONE"}}> : ({_IMAGE}, {_IMAGE}) -> {_IMAGE}'
    yield _constant("%w", "0.01", weights)
    yield _constant("%b", "0.5", bias)
    yield _constant("%d", "1.0", diagonal)
    for n in range(count):
        yield f'%a{n} = "tfl.conv_2d"(%x{n}, %w, %b) {convolves}'
        yield f'%c{n} = "tfl.conv_2d"(%a{n}, %w, %b) {convolves}'
        yield f'%s{n} = "tfl.add"(%c{n}, %x{n}) {adds}'
        yield f'%n{n} = "tfl.matrix_set_diag"(%s{n}, %d) : ({_IMAGE}, {diagonal}) -> {_IMAGE}'
        yield f'%x{n + 1} = "tfl.add"(%n{n}, %s{n}) {adds}'


def residual_network(ops: int, name: str = "main") -> str:
    """Convolutions and adds. Every fifth op is one that neither built-in GPU takes."""
    return _function(name, _IMAGE, _residual_blocks(ops // 5), f"%x{ops // 5}")


def many_functions(count: int, ops_each: int = 50) -> str:
    return "".join(residual_network(ops_each, f"f{number}") for number in range(count))


def heavy_model(megabytes: int) -> str:
    """Adds of random weights, 4 MB to a constant, in hex as MLIR prints them."""
    type, count, bits = "tensor<1000x1000xf32>", megabytes // 4, random.Random(0)

    def body() -> Iterator[str]:
        for n in range(count):
            yield _constant(f"%w{n}", f'"0x{bits.randbytes(4_000_000).hex().upper()}"', type)
            yield (
                f'%x{n + 1} = "tfl.add"(%x{n}, %w{n}) <{{fused_activation_function = "NONE"}}>'
                f" : ({type}, {type}) -> {type}"
            )

    return _function("main", type, body(), f"%x{count}")
