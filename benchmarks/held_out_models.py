"""Write whole models of kinds that the corpus has few of, on which to check estimates.

python -m benchmarks.held_out_models FOLDER

Their layers have the sizes of well-known designs, and their weights are untrained. No cost is
fitted to them.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tacopt.calibration import recurrent_recipes as recurrent
from tacopt.calibration.recurrent_recipes import LstmDesign
from tacopt.calibration.sketch import FLOAT, HYBRID, INT8, UINT8, Precision, Sketch, quantized
from tacopt.ir import F32, I32, Operation, QuantizedType, Type, Value
from tacopt.tflite.writer import write_model


class Network(Sketch):
    """As in a trained model, weights lie around zero, and each layer has a scale of its own."""

    def values(self, shape: Sequence[int], element: Type) -> NDArray[np.int16]:
        zero = element.quantization.zero_points[0] if element.quantization else 0
        drawn = np.random.default_rng(self.random.getrandbits(32)).normal(zero, 30, shape)
        return drawn.clip(zero - 127, zero + 127).astype(np.int16)

    def scale(self) -> QuantizedType:
        is_signed = self.precision is INT8
        zero = self.random.randint(-20, 20) + 128 * (not is_signed)
        return quantized(8, self.random.uniform(0.04, 0.09), zero, signed=is_signed)

    def _layer(self, name: str, x: Value, shape: list[int], size: int, **options: Any) -> Value:
        weights = self.weights(shape)
        if not (steps := x.type.quantization) or not (own := weights.type.quantization):
            return self.op(name, x, weights, self.bias(size), **options)
        bias = self.filled([size], quantized(32, steps.scales[0] * own.scales[0]))
        return self.op(name, x, weights, bias, element=self.scale(), **options)

    def conv(self, x: Value, size: int, side: int = 1, stride: int = 1) -> Value:
        shape = [size, side, side, _channels(x)]
        return self._layer("tfl.conv_2d", x, shape, size, **_window(stride))

    def depthwise(self, x: Value, side: int = 3, stride: int = 1) -> Value:
        size, name = _channels(x), "tfl.depthwise_conv_2d"
        return self._layer(
            name, x, [1, side, side, size], size, depth_multiplier=1, **_window(stride)
        )

    def linear(self, x: Value, size: int) -> Value:
        return self._layer("tfl.fully_connected", x, [size, _channels(x)], size, keep_num_dims=True)

    def separable(self, x: Value, size: int, stride: int = 1) -> Value:
        return self.conv(self.depthwise(x, 3, stride), size)

    def pool(self, kind: str, x: Value, side: int, stride: int) -> Value:
        sides: dict[str, Any] = {"filter_height": side, "filter_width": side}
        return self.op(f"tfl.{kind}_pool_2d", x, **sides, **_window(stride))

    def whole_pool(self, x: Value) -> Value:
        return self.pool("average", x, _shape(x)[1], _shape(x)[1])

    def join(self, *parts: Value, axis: int = 3) -> Value:
        return self.op("tfl.concatenation", *parts, element=self.scale(), axis=axis)

    def resize(self, kind: str, x: Value, side: int) -> Value:
        return self.op(f"tfl.resize_{kind}", x, self.integers([side, side]), align_corners=False)

    def shares(self, name: str, x: Value, **options: float) -> Value:
        """An op whose results lie between 0 and 1."""
        is_signed = self.precision is INT8
        steps = x.type.quantization and quantized(8, 2**-8, -128 * is_signed, signed=is_signed)
        return self.ops(name, [x], [None], steps, **options)[0]

    def classify(self, x: Value, classes: int) -> Value:
        if x.type.rank == 4:
            x = self.reshape(self.whole_pool(x), [1, _channels(x)])
        return self.shares("tfl.softmax", self.linear(x, classes), beta=1.0)


def _shape(x: Value) -> tuple[int, ...]:
    return x.type.shape or ()


def _channels(x: Value) -> int:
    return _shape(x)[-1]


def _window(stride: int) -> dict[str, Any]:
    return {"stride_h": stride, "stride_w": stride, "padding": "SAME"}


def inception(net: Network) -> None:
    x = net.pool("max", net.conv(net.input([1, 160, 160, 3]), 32, 5, 2), 3, 2)
    for size in (24, 40, 64):
        for _ in range(2):
            deep = net.conv(net.conv(x, size), 2 * size, 3)
            x = net.join(net.conv(x, size), deep, net.conv(net.pool("average", x, 3, 1), size))
        x = net.pool("max", x, 3, 2)
    net.classify(x, 1001)


def squeezenet(net: Network) -> None:
    x = net.conv(net.input([1, 192, 192, 3]), 64, 3, 2)
    for size in (16, 32, 48):
        x = net.pool("max", x, 3, 2)
        for _ in range(2):
            x = net.conv(x, size)
            x = net.join(net.conv(x, 4 * size), net.conv(x, 4 * size, 3))
    net.classify(x, 1000)


def mobilenet_v3(net: Network) -> None:
    x = net.op("tfl.hard_swish", net.conv(net.input([1, 224, 224, 3]), 16, 3, 2))
    for wide, size, stride in [(16, 16, 2), (72, 24, 2), (96, 40, 2), (240, 40, 1), (288, 96, 2)]:
        y = net.depthwise(net.op("tfl.hard_swish", net.conv(x, wide)), 5, stride)
        gate = net.shares("tfl.logistic", net.conv(net.conv(net.whole_pool(y), wide // 4), wide))
        y = net.conv(net.op("tfl.mul", net.op("tfl.hard_swish", y), gate), size)
        x = net.op("tfl.add", x, y, element=net.scale()) if stride == 1 else y
    net.classify(x, 1001)


def pyramid_detector(net: Network) -> None:
    x, levels = net.conv(net.input([1, 256, 256, 3]), 16, 3, 2), []
    for size in (24, 48, 96, 192):
        x = net.separable(net.separable(x, size, 2), size)
        levels.append(x)
    merged = [net.conv(levels[3], 64)]
    for level in levels[2], levels[1]:
        above = net.resize("nearest_neighbor", merged[-1], _shape(level)[1])
        merged.append(net.op("tfl.add", net.conv(level, 64), above))
    for size in (4, 91):
        heads = [net.separable(each, 3 * size) for each in merged]
        rows = [net.reshape(each, [1, 3 * _shape(each)[1] ** 2, size]) for each in heads]
        x = net.join(*rows, axis=1)
        net.op("tfl.dequantize", net.shares("tfl.logistic", x) if size > 4 else x, element=F32)


def tiny_yolo(net: Network) -> None:
    x, levels = net.input([1, 224, 224, 3]), []
    for size in (8, 16, 32, 64, 128):
        levels.append(net.op("tfl.leaky_relu", net.conv(x, size, 3), alpha=0.1))
        x = net.pool("max", levels[-1], 2, 2)
    finer = net.join(net.resize("nearest_neighbor", net.conv(x, 64), 14), levels[-1])
    for each in x, finer:
        net.shares("tfl.logistic", net.conv(each, 255))


def segmenter(net: Network) -> None:
    x = net.conv(net.input([1, 193, 193, 3]), 16, 3, 2)
    for size in (24, 48):
        x = net.separable(net.separable(x, size, 2), size)
    context = net.resize("bilinear", net.conv(net.whole_pool(x), 128), 25)
    x = net.conv(net.conv(net.join(context, net.conv(x, 128)), 128), 21)
    net.op("tfl.arg_max", net.resize("bilinear", x, 193), net.integers([3]), element=I32)


def face_embedder(net: Network) -> None:
    x = net.conv(net.input([1, 112, 112, 3]), 32, 3, 2)
    for size in (64, 64, 128, 128):
        x = net.separable(net.op("tfl.prelu", x, net.weights([1, 1, _channels(x)])), size, 2)
    x = net.op("tfl.mean", x, net.integers([1, 2]), element=net.scale(), keep_dims=False)
    net.linear(x, 192)


def byte_interface(net: Network) -> None:
    """A signed model that takes and gives unsigned bytes, as converters write them."""
    x = net.op("tfl.quantize", net.input([1, 192, 192, 3], UINT8.data), element=INT8.data)
    x = net.conv(x, 8, 3, 2)
    for size in (16, 32, 64, 128):
        x = net.separable(x, size, 2)
    net.op("tfl.quantize", net.classify(x, 10), element=quantized(8, 2**-8, signed=False))


def _svdf_stack(net: Network, x: Value, layers: Sequence[tuple[int, int, int]]) -> None:
    for units, rank, memory in layers:
        x = recurrent.add_svdf(net, x, units, rank, memory)
    net.classify(x, 2)


def svdf_hotword(net: Network) -> None:
    _svdf_stack(net, net.input([1, 120]), [(192, 1, 8)] * 4 + [(32, 1, 32)] * 3)


def svdf_speaker(net: Network) -> None:
    _svdf_stack(net, net.input([4, 80]), [(256, 2, 40), (100, 3, 10), (64, 5, 100)])


def _lstm_stack(net: Network, name: str, x: Value, designs: Sequence[LstmDesign]) -> None:
    for design in designs:
        x = recurrent.add_lstm(net, f"tfl.{name}", x, design, time_major=x.type.rank == 3)
    net.classify(x, 40)


def lstm_speech_step(net: Network) -> None:
    _lstm_stack(net, "lstm", net.input([1, 80]), [LstmDesign(512, 160, has_norms=True)] * 3)


def lstm_beam_step(net: Network) -> None:
    design = LstmDesign(200, 96, has_peepholes=True, has_input_gate=False)
    _lstm_stack(net, "lstm", net.input([5, 96]), [design] * 2)


def lstm_tagger(net: Network) -> None:
    designs = [LstmDesign(96), LstmDesign(48, has_norms=True)]
    _lstm_stack(net, "unidirectional_sequence_lstm", net.input([40, 8, 50]), designs)


def lstm_sensor(net: Network) -> None:
    x = net.input([2, 128, 6])
    for units in (20, 32):
        x = recurrent.add_lstm(net, "tfl.unidirectional_sequence_lstm", x, LstmDesign(units))
    net.classify(x, 6)


def lstm_bidirectional(net: Network) -> None:
    _lstm_stack(net, "bidirectional_sequence_lstm", net.input([60, 1, 64]), [LstmDesign(128)] * 2)


def lstm_basic(net: Network) -> None:
    x = net.input([1, 64])
    for _ in range(3):
        x = recurrent.add_basic_lstm(net, x, 160)


def rnn_sequence(net: Network) -> None:
    x = net.input([50, 3, 40])
    for units in (150, 70):
        x = recurrent.add_rnn(net, x, units, time_major=True)
    net.classify(x, 12)


def rnn_step(net: Network) -> None:
    x = net.input([1, 42])
    for units in (300, 300, 96):
        x = recurrent.add_rnn(net, x, units)
    net.classify(x, 12)


def repeats(net: Network) -> None:
    """Keys that several heads share, a mask for each channel, and a vector for each position."""
    keys = net.op("tfl.broadcast_to", net.input([2, 1, 64, 96]), net.integers([2, 4, 64, 96]))
    x = net.op("tfl.batch_matmul", net.input([8, 4, 64]), net.reshape(keys, [8, 64, 96]))
    x = net.op("tfl.mul", x, net.op("tfl.tile", net.input([8, 4, 1]), net.integers([1, 1, 96])))
    mask = net.op("tfl.broadcast_to", net.input([1, 40, 40, 1]), net.integers([1, 40, 40, 24]))
    style = net.op("tfl.tile", net.input([1, 1, 1, 24]), net.integers([1, 40, 40, 1]))
    net.conv(net.op("tfl.add", mask, style), 8)


_IMAGES = inception, squeezenet, mobilenet_v3, pyramid_detector, tiny_yolo, segmenter, face_embedder
_STATEFUL = svdf_hotword, svdf_speaker, lstm_speech_step, lstm_beam_step, lstm_tagger, lstm_sensor
_UNQUANTIZED = lstm_bidirectional, rnn_sequence, rnn_step
_DESIGNS: dict[str, tuple[Precision, Sequence[Callable[[Network], None]]]] = {
    "uint8": (UINT8, [*_IMAGES, lstm_basic]),
    "int8": (INT8, [*_STATEFUL, byte_interface]),
    "hybrid": (HYBRID, [*_STATEFUL, *_UNQUANTIZED]),
    "f32": (FLOAT, [*_STATEFUL, *_UNQUANTIZED, lstm_basic, repeats]),
}


def models() -> Iterator[tuple[str, Operation]]:
    for suffix, (precision, designs) in _DESIGNS.items():
        for design in designs:
            design(net := Network(precision))
            yield f"{design.__name__}_{suffix}", net.module()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, module in models():
        with (folder / f"{name}.tflite").open("wb") as stream:
            write_model(module, stream, warnings.warn)


if __name__ == "__main__":
    main()
