"""How to make one op of each kind, at sizes drawn from the range that networks use.

A recipe takes a sketch and the name of the op to add to it.
"""

import math
from typing import Any

from tacopt.calibration.sketch import FLOAT, INT8, INT16, UINT8, Sketch, quantized
from tacopt.ir import F32, I1, I32, ComplexType, Type, Value, tensor

#: Multiplications in one op. More would only take longer to time.
_MOST_WORK = 2**25
#: Ops whose results reach up to 1.
_FROM_ZERO, _FROM_MINUS_ONE = ("tfl.logistic", "tfl.softmax"), ("tfl.tanh", "tfl.l2_normalization")


def _most_work(sketch: Sketch) -> int:
    return _MOST_WORK // 16 if sketch.precision is INT16 else _MOST_WORK


def _strides(stride: int) -> dict[str, Any]:
    return {"stride_h": stride, "stride_w": stride, "padding": "SAME"}


def _strided_image(sketch: Sketch, channels: int, pixels: float, stride: int) -> Value:
    _, height, width, _ = sketch.image(channels, min(pixels, 2**19 / channels / stride**2))
    return sketch.input([1, height * stride, width * stride, channels])


def convolution(sketch: Sketch, name: str) -> None:
    choose = sketch.random.choice
    if sketch.random.random() < 0.25:  # A first layer, which sees pixels or a spectrogram.
        inputs, outputs, side = choose([1, 3, 3]), sketch.channels(8, 64), choose([3, 3, 5, 7])
    elif choose([True, True, False]):
        inputs, outputs, side = sketch.channels(8, 1024), sketch.channels(4, 1024), 1
    else:
        inputs, outputs, side = sketch.channels(8, 256), sketch.channels(8, 256), 3
    stride = choose([1, 2]) if side > 1 else 1
    pixels = min(_most_work(sketch) / (inputs * side**2), 2**19) / outputs
    data = _strided_image(sketch, inputs, pixels, stride)
    weights = sketch.weights([outputs, side, side, inputs], 0)
    bias = sketch.bias(outputs, per_channel=True)
    sketch.op(name, data, weights, bias, **_strides(stride))


def depthwise(sketch: Sketch, name: str) -> None:
    _depthwise(sketch, name, sketch.channels(8, 1024), 1)


def multiplying_depthwise(sketch: Sketch, name: str) -> None:
    _depthwise(sketch, name, sketch.size(1, 4), sketch.random.choice([2, 4, 8, 16, 32]))


def _depthwise(sketch: Sketch, name: str, channels: int, multiplier: int) -> None:
    side, stride = sketch.random.choice([3, 3, 3, 3, 5, 7]), sketch.random.choice([1, 1, 2])
    outputs = channels * multiplier
    data = _strided_image(sketch, channels, _most_work(sketch) / 4 / outputs / side**2, stride)
    weights = sketch.weights([1, side, side, outputs], 3)
    bias = sketch.bias(outputs, per_channel=True)
    sketch.op(name, data, weights, bias, depth_multiplier=multiplier, **_strides(stride))


def transposed_convolution(sketch: Sketch, name: str) -> None:
    inputs, outputs, side = sketch.channels(8, 128), sketch.channels(2, 128), sketch.size(2, 4)
    shape = sketch.image(inputs, min(_MOST_WORK / inputs / side**2, 2**17) / outputs)
    result = sketch.integers([1, 2 * shape[1], 2 * shape[2], outputs])
    weights = sketch.weights([outputs, side, side, inputs], 0)
    sketch.op(name, result, weights, sketch.input(shape), sketch.absent(), **_strides(2))


def fully_connected(sketch: Sketch, name: str) -> None:
    inputs, outputs = sketch.channels(16, 1024), sketch.channels(4, 1024)
    rows = sketch.size(2, min(_most_work(sketch) // (inputs * outputs), 256))
    data = sketch.input([sketch.random.choice([1, rows]), inputs])
    weights, bias = sketch.weights([outputs, inputs]), sketch.bias(outputs)
    sketch.op(name, data, weights, bias, keep_num_dims=False)


def matrix_product(sketch: Sketch, name: str) -> None:
    batch, rows = sketch.size(1, 8), sketch.size(1, 128)
    inner, columns = sketch.channels(8, 256), sketch.channels(8, 256)
    sketch.op(name, sketch.input([batch, rows, inner]), sketch.input([batch, inner, columns]))


def pool(sketch: Sketch, name: str) -> None:
    side, stride = sketch.random.choice([(2, 2), (2, 2), (3, 2), (3, 1), (5, 1), (7, 7)])
    data = _strided_image(sketch, sketch.channels(), 2**12 / side, stride)
    sketch.op(name, data, filter_height=side, filter_width=side, **_strides(stride))


def unary(sketch: Sketch, name: str) -> None:
    attributes: dict[str, Any] = {"alpha": 0.25} if name == "tfl.leaky_relu" else {}
    data = sketch.input(sketch.activation())
    sketch.op(name, data, element=_fixed_range(sketch, name), **attributes)


def _fixed_range(sketch: Sketch, name: str) -> Type | None:
    """The element type that a quantized kernel insists on for its result, if it does."""
    type = sketch.precision.data.quantization
    if type and (name in _FROM_MINUS_ONE or (type.bits == 16 and name in _FROM_ZERO)):
        return quantized(type.bits, 2 ** (1 - type.bits))
    return quantized(8, 2**-8, -128) if type and name in _FROM_ZERO else None


def _rescaled(sketch: Sketch) -> Type:
    """The type of the data, with another scale if it has one."""
    if not (type := sketch.precision.data.quantization):
        return F32
    return quantized(
        type.bits, 0.7 * type.scales[0], type.zero_points[0], signed=type.storage.signed
    )


def binary(sketch: Sketch, name: str) -> None:
    shape = sketch.activation()
    others = [shape, shape, shape, (1, 1, 1, shape[3]), (*shape[:3], 1), (1,)]
    sketch.op(name, sketch.input(shape), sketch.input(sketch.random.choice(others)))


def prelu(sketch: Sketch, name: str) -> None:
    shape = sketch.activation()
    sketch.op(name, sketch.input(shape), sketch.weights([1, 1, shape[3]]))


def select(sketch: Sketch, name: str) -> None:
    shape = sketch.activation()
    sketch.op(name, sketch.input(shape, I1), sketch.input(shape), sketch.input(shape))


def cast(sketch: Sketch, name: str) -> None:
    source, result = sketch.random.choice([(F32, I32), (I32, F32), (I1, F32)])
    sketch.op(name, sketch.input(sketch.activation(), source), element=result)


def quantize(sketch: Sketch, name: str) -> None:
    result = INT8.data if sketch.precision is FLOAT else quantized(8, 0.1, 3)
    sketch.op(name, sketch.input(sketch.activation()), element=result)


def change_of_sign(sketch: Sketch, name: str) -> None:
    source, result = sketch.random.sample([INT8.data, UINT8.data], 2)
    sketch.op(name, sketch.input(sketch.activation(), source), element=result)


def dequantize(sketch: Sketch, name: str) -> None:
    sketch.op(name, sketch.input(sketch.activation(), INT8.data), element=F32)


def softmax(sketch: Sketch, name: str) -> None:
    data = sketch.input([sketch.size(1, 256), sketch.size(4, 1024)])
    attributes: dict[str, Any] = {"beta": 1.0} if name == "tfl.softmax" else {}
    sketch.op(name, data, element=_fixed_range(sketch, name), **attributes)


def reduction(sketch: Sketch, name: str) -> None:
    axes = sketch.integers(sketch.random.choice([[1, 2], [3]]))
    sketch.op(
        name, sketch.input(sketch.activation()), axes, element=_rescaled(sketch), keep_dims=True
    )


def arg_reduction(sketch: Sketch, name: str) -> None:
    axis = sketch.integers([sketch.random.choice([1, 3, 3])])
    sketch.op(name, sketch.input(sketch.activation()), axis, element=I32)


def fourier(sketch: Sketch, name: str) -> None:
    frames, length = sketch.size(1, 64), 2 ** sketch.random.randint(5, 10)
    result = tensor([frames, 1, length // 2 + 1], ComplexType(F32))
    sketch.op(name, sketch.input([frames, 1, length]), sketch.integers([1, length]), like=result)


def magnitude(sketch: Sketch, name: str) -> None:
    sketch.op(name, sketch.input(sketch.activation(), ComplexType(F32)), element=F32)


def resize(sketch: Sketch, name: str) -> None:
    channels, factor = sketch.channels(2, 256), sketch.random.choice([2, 2, 4])
    shape = sketch.image(channels, 2**19 / channels / factor**2)
    size = sketch.integers([factor * shape[1], factor * shape[2]])
    sketch.op(name, sketch.input(shape), size, align_corners=False, half_pixel_centers=True)


def shape_of(sketch: Sketch, name: str) -> None:
    sketch.op(name, sketch.input([1, sketch.size(1, 64)]), element=I32)


def reshape(sketch: Sketch, name: str) -> None:
    shape = sketch.activation()
    sketch.op(name, sketch.input(shape), sketch.integers([1, math.prod(shape[:3]), shape[3]]))


def transpose(sketch: Sketch, name: str) -> None:
    order = sketch.random.choice([[0, 3, 1, 2], [0, 2, 3, 1], [0, 2, 1, 3], [0, 1, 3, 2]])
    sketch.op(name, sketch.input(sketch.activation()), sketch.integers(order))


def blocks(sketch: Sketch, name: str) -> None:
    channels = sketch.channels(1, 64)
    _, height, width, _ = sketch.image(channels, 2**16 / channels)
    deep, wide = [1, height, width, 4 * channels], [1, 2 * height, 2 * width, channels]
    sketch.op(name, sketch.input(deep if name == "tfl.depth_to_space" else wide), block_size=2)


def join(sketch: Sketch, name: str) -> None:
    """Concatenation and packing, and their opposites."""
    shape, count = list(sketch.activation()), sketch.size(2, 4)
    axis = sketch.random.choice([1, 3])
    if name == "tfl.concatenation":
        sketch.op(name, *(sketch.input(shape) for _ in range(count)), axis=axis)
    elif name == "tfl.pack":
        pieces = (sketch.input(shape[1:]) for _ in range(count))
        sketch.op(name, *pieces, axis=axis, values_count=count)
    elif name == "tfl.unpack":
        whole = sketch.input([*shape[1 : axis + 1], count, *shape[axis + 1 :]])
        sketch.ops(name, [whole], [None] * count, axis=axis, num=count)
    else:
        shape[axis] *= count
        operands = [sketch.integers(axis), sketch.input(shape)]
        sketch.ops(name, operands, [None] * count, num_splits=count)


def mixed_concatenation(sketch: Sketch, name: str) -> None:
    """The parts of an unsigned concatenation need not have the scale of its result."""
    shape, axis = sketch.activation(), sketch.random.choice([1, 3])
    scales = [sketch.precision.data, _rescaled(sketch)]
    parts = [sketch.input(shape, each) for each in sketch.random.choices(scales, k=2)]
    sketch.op(name, *parts, element=sketch.precision.data, axis=axis)


def repeat(sketch: Sketch, name: str) -> None:
    channels = sketch.channels(2, 256)
    shape = sketch.image(channels, 2**16 / channels)[-sketch.random.choice([2, 3, 4]) :]
    axis = sketch.random.choice([-2, -1])
    given = list(shape)
    given[axis] = 1
    counts = [size // own for size, own in zip(shape, given)]
    sketch.op(name, sketch.input(given), sketch.integers(counts if name == "tfl.tile" else shape))


def part(sketch: Sketch, name: str) -> None:
    shape, axis = sketch.activation(), sketch.random.choice([1, 2, 3])
    end = [size // 2 if at == axis else size for at, size in enumerate(shape)]
    bounds = [[0] * 4, end, [1] * 4] if name == "tfl.strided_slice" else [[0] * 4, end]
    sketch.op(name, sketch.input(shape), *map(sketch.integers, bounds))


def pad(sketch: Sketch, name: str) -> None:
    axes = sketch.random.choice([(1, 2), (1, 2), (1,), (3,)])
    paddings = sketch.integers([[int(axis in axes)] * 2 for axis in range(4)])
    attributes: dict[str, Any] = {"mode": "REFLECT"} if name == "tfl.mirror_pad" else {}
    sketch.op(name, sketch.input(sketch.activation()), paddings, **attributes)


def gather(sketch: Sketch, name: str) -> None:
    rows, count = sketch.size(8, 1024), sketch.size(1, 1024)
    indices = sketch.integers(sketch.random.choices(range(rows), k=count))
    sketch.op(name, sketch.input([rows, sketch.channels(1, 256)]), indices, axis=0)
