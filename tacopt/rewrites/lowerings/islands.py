"""Float ops between a DEQUANTIZE and a QUANTIZE, in integer arithmetic."""

import math
from collections.abc import Callable

import numpy as np

from tacopt.analysis.declining import Declined, require
from tacopt.analysis.evaluation import ARITHMETIC, Array, Kernel, activated
from tacopt.analysis.operands import constant_array, producer, shape_of, static_shape
from tacopt.analysis.tensors import type_name
from tacopt.dialects import dense_of, inherent_attributes, setting
from tacopt.ir import F32, Operation, QuantizedType, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.movements import sliced
from tacopt.rewrites.picking import (
    concatenated,
    divisors,
    finer,
    mixed,
    quantization_of,
    quantized_type,
)


def _ops(names: str) -> list[str]:
    return [f"tfl.{name}" for name in names.split()]


def _gelu(op: Operation, x: Array) -> Array:
    if setting(op, "approximate"):
        return np.asarray(x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))))
    return np.asarray(x / 2 * np.vectorize(math.erfc)(-x / math.sqrt(2)))


#: Rounding before one of these gives what rounding after it does. They choose among the elements
#: of their first operand, or of all.
_CHOOSING = _ops(
    "reshape squeeze expand_dims transpose slice strided_slice gather reverse_v2 pad mirror_pad "
    "depth_to_space space_to_depth resize_nearest_neighbor max_pool_2d reduce_max reduce_min"
)
_CHOOSING_AMONG_ALL = _ops("concatenation pack")
_FUNCTIONS: dict[str, Kernel] = {
    **{name: ARITHMETIC[name] for name in _ops(
        "abs add ceil cos div exp floor floor_div floor_mod log logistic maximum minimum mul neg "
        "pow relu relu6 round rsqrt sign sin sqrt square squared_difference sub tanh"
    )},
    "tfl.elu": lambda op, x: np.where(x < 0, np.expm1(x), x),
    "tfl.gelu": _gelu,
    "tfl.hard_swish": lambda op, x: x * np.clip(x + 3, 0, 6) / 6,
    "tfl.leaky_relu": lambda op, x: np.where(x < 0, x * np.float32(op.get("alpha")), x),
    "tfl.relu_0_to_1": lambda op, x: np.clip(x, 0, 1),
    "tfl.relu_n1_to_1": lambda op, x: np.clip(x, -1, 1),
}  # fmt: skip
#: The ops whose quantized kernels take any scales, in LiteRT and in TensorFlow Lite Micro.
_COMMON = _ops("add sub mul square neg mean sum average_pool_2d relu relu6 leaky_relu")
_KERNELS = {
    "qi16": [*_COMMON, "tfl.abs"],
    "qi8": [*_COMMON, *_ops("abs elu hard_swish squared_difference tanh logistic softmax")],
}
_PROBABILITIES = quantized_type(8, 1 / 256, -128)
_MEMBERS = (
    "tfl.dequantize",
    "tfl.mean",
    "tfl.sum",
    "tfl.average_pool_2d",
    "tfl.softmax",
    *_CHOOSING,
    *_CHOOSING_AMONG_ALL,
    *_FUNCTIONS,
)

#: A table is read as this many rows of this many entries, and its input grows as many times wider.
_SIDE = 16
#: So that this takes little memory, it is done to so many elements at a time, and so often at most.
_SLAB, _MOST_SLABS = 8192, 32

#: Builds `quantize(value)` to a type, for a float value that no op of `_CHOOSING` gives.
_Core = Callable[[Value, QuantizedType, Builder], Value]


def _quantized(value: Value, element: QuantizedType, core: _Core, build: Builder) -> Value:
    op = value.defined_by(*_CHOOSING, *_CHOOSING_AMONG_ALL)
    if op is None:
        return core(value, element, build)
    require(op.get("fused_activation_function", "NONE") == "NONE", "an activation is fused")
    data = op.operands[: 1 if op.name in _CHOOSING else None]
    parts = {each: _quantized(each, element, core, build) for each in dict.fromkeys(data)}
    return _anew(op, [parts.get(each, each) for each in op.operands], element, build)


def _anew(op: Operation, operands: list[Value], element: QuantizedType, build: Builder) -> Value:
    type = op.result.type.with_element(element)
    return build.ops(op.name, operands, [type], None, **inherent_attributes(op))[0]


def _stored(value: Value, build: Builder) -> Value:
    """The quantized tensor that `value` is the floats of."""
    op = producer(value, "tfl.dequantize", *_CHOOSING)
    require(value.type.element is F32, "it is not float32")
    require(op.get("fused_activation_function", "NONE") == "NONE", "an activation is fused")
    if op.name == "tfl.dequantize":
        return _converted(op.operands[0], _signed(quantization_of(op.operands[0])), build)
    source = _stored(op.operands[0], build)
    return _anew(op, [source, *op.operands[1:]], quantization_of(source), build)


def _signed(element: QuantizedType) -> QuantizedType:
    """TensorFlow Lite Micro converts uint8, and computes nothing with it."""
    if element.storage.signed or element.bits != 8:
        return element
    return quantized_type(8, element.scales[0], element.zero_points[0] - 128)


def _converted(value: Value, element: QuantizedType, build: Builder) -> Value:
    is_same = value.type.element is element
    return value if is_same else build.op("tfl.quantize", value, element=element)


def _island(op: Operation, core: _Core, build: Builder) -> Value:
    require(op.operands[0].type.element is F32, "its operand is not float32")
    element = quantization_of(op.result)
    require(type_name(_signed(element)) in _KERNELS, "it has neither 8 bits nor 16")
    return _converted(_quantized(op.operands[0], _signed(element), core, build), element, build)


@np.errstate(all="ignore")
def _rounded(values: Array, element: QuantizedType) -> Array:
    """As QUANTIZE, which leaves a NaN or an infinity undefined. They become zero and an end."""
    scaled = np.clip(np.nan_to_num(values / np.float32(element.scales[0])), -(2**17), 2**17)
    steps = np.trunc(scaled + np.copysign(0.5, scaled).astype(float)) + element.zero_points[0]
    return np.asarray(np.clip(steps, *element.storage.limited_to(None).range), int)


def _with_constant(op: Operation, element: QuantizedType, build: Builder) -> Value:
    """Eight bits would not hold the constant well enough, so the op works with 16."""
    require(element.bits == 8, "a constant would lose too much")
    require(op.name != "tfl.div" or dense_of(op.operands[1]), "it divides by a tensor")
    operands = []
    for each in op.operands:
        if dense_of(each):
            with np.errstate(all="ignore"):
                numbers = constant_array(each, "operand") ** (-1 if op.name == "tfl.div" else 1)
            fine = quantized_type(16, float(np.abs(numbers).max(initial=0)) / 32767)
            operands.append(build.constant(_rounded(numbers, fine), fine))
        else:
            coarse = quantization_of(stored := _stored(each, build))
            require(coarse.bits == 8, "its operand and its result differ in type")
            operands.append(_converted(stored, finer(coarse), build))
    name, attributes = op.name.replace("div", "mul"), inherent_attributes(op)
    result = build.ops(name, operands, [None], finer(element), **attributes)[0]
    return _converted(result, element, build)


def _with_kernel(value: Value, element: QuantizedType, build: Builder) -> Value:
    if dense_of(value):
        return build.constant(_rounded(constant_array(value, "operand"), element), element)
    if op := value.defined_by("tfl.maximum", "tfl.minimum"):
        parts = [_quantized(each, element, _with_kernel, build) for each in op.operands]
        return _anew(op, parts, element, build)
    if (op := value.defined_by(*_ops("add sub mul div"))) and any(map(dense_of, op.operands)):
        return _with_constant(op, element, build)
    op = producer(value, "tfl.dequantize", *_KERNELS[type_name(element)])
    if op.name == "tfl.dequantize":
        return _converted(_stored(value, build), element, build)
    is_fixed = op.name in ("tfl.logistic", "tfl.softmax")
    require(not is_fixed or element is _PROBABILITIES, "its kernel gives only steps of 1/256")
    stored = {each: _stored(each, build) for each in op.operands if each.type.is_float}
    types = {type_name(each.type) for each in stored.values()}
    require(types == {type_name(element)}, "its operands and its result differ in type")
    operands = [stored.get(each, each) for each in op.operands]
    keeps_scale = op.name != "tfl.average_pool_2d" or operands[0].type.element is element
    require(keeps_scale, "its kernel cannot change the scale")
    if op.name == "tfl.neg":  # TensorFlow Lite Micro negates only floats.
        minus_one = build.constant(-1, quantized_type(element.bits, 1))
        return build.op("tfl.mul", *operands, minus_one, element=element)
    if op.name == "tfl.square":
        return build.op("tfl.mul", *operands, *operands, element=element)
    return _anew(op, operands, element, build)


@lowering("tfl.quantize", Exactness.ROUNDING, fuses=_MEMBERS)
def island_with_quantized_kernel(op: Operation, build: Builder) -> Value:
    """quantize(f(dequantize(x), ...)) = f(x, ...), for an f that has a quantized kernel"""
    return _island(op, _with_kernel, build)


def _formula(value: Value) -> tuple[Value, list[Operation]]:
    """The one tensor that `value` is a function of, element by element, and the ops in between."""
    found = [value]
    for each in found:
        if op := each.defined_by(*_FUNCTIONS):
            require(each.type.element is F32, "it is not float32")
            found += (
                it for it in dict.fromkeys(op.operands) if it not in found and not dense_of(it)
            )
    ops = {op for each in found if (op := each.defined_by(*_FUNCTIONS))}
    sources = [each for each in found if each.op not in ops]
    require(len(sources) == 1, "it is not a function of one tensor")
    require(sources[0].type.shape == value.type.shape, "a constant adds to its shape")
    return sources[0], [op for op in value.block or () if op in ops]


@np.errstate(all="ignore")
def _table(source: Value, ops: list[Operation], old: QuantizedType, new: QuantizedType) -> Array:
    """The stored result for each stored input, from the lowest."""
    steps = np.arange(-128, 128) - old.zero_points[0]
    values = {source: (steps * old.scales[0]).astype(np.float32)}
    result = values[source]
    for op in ops:
        for each in (each for each in op.operands if each not in values):
            numbers = np.unique(constant_array(each, "other operand"))
            require(numbers.size == 1, "a constant differs from element to element")
            values[each] = numbers
        result = _FUNCTIONS[op.name](op, *(values[each] for each in op.operands))
        values[op.result] = result = activated(op, result.astype(np.float32))
    return _rounded(result, new)


def _rescales_exactly(old: QuantizedType, new: QuantizedType) -> bool:
    """Whether a kernel, which rounds twice, gives the nearest step of `new` for each of `old`."""
    ratio, steps = old.scales[0] / new.scales[0], np.arange(256)
    shift = 2.0 ** min(math.frexp(ratio)[1], 0)
    twice = np.floor(np.floor(steps * ratio / shift + 0.5) * shift + 0.5)
    is_near_tie = np.abs(steps * ratio % 1 - 0.5) < 1e-4
    return not np.any((twice < 256) & (is_near_tie | (twice != np.round(steps * ratio))))


def _has_exact_kernel(ops: list[Operation], old: QuantizedType, new: QuantizedType) -> bool:
    names = [op.name.removeprefix("tfl.") for op in ops]
    if not names:
        return _rescales_exactly(old, new)
    if (
        len(ops) > 1
        or type_name(old) != type_name(new)
        or ops[0].name not in _KERNELS[type_name(new)]
    ):
        return False
    if names[0] in ("abs", "relu", "relu6"):
        return _rescales_exactly(old, new)
    # These kernels read a table themselves.
    return names[0] in ("tanh", "elu") or (names[0] == "logistic" and new is _PROBABILITIES)


def _by_table(value: Value, element: QuantizedType, build: Builder) -> Value:
    source, ops = _formula(value)
    stored = _stored(source, build)
    old, size = quantization_of(stored), math.prod(static_shape(stored))
    require(old.bits == element.bits == 8, "a table serves only for 8 bits")
    require(not _has_exact_kernel(ops, old, element), "its quantized kernel is exact")
    require(0 < size <= _SLAB * _MOST_SLABS, "the tensor is too large")
    table = _table(source, ops, old, element)
    width = max(each for each in divisors(size) if each <= 256)
    rows, at_once = range(size // width), _SLAB // width
    image = build.reshape(stored, (1, len(rows), width, 1))
    slabs = (sliced(image, {1: rows[at : at + at_once]}, build) for at in rows[::at_once])
    parts = [_looked_up(slab, table, element, build) for slab in slabs]
    return build.reshape(concatenated(parts, 1, build), static_shape(stored))


def _flags(image: Value, thresholds: Array, build: Builder) -> Value:
    """A channel for each threshold: 1 where the stored value reaches it, and else 0."""
    bias = quantization_of(image).zero_points[0] - thresholds + 1
    # With the zero point just below the top, an activation and saturation leave only two values.
    flag, ones = quantized_type(8, 1, 126), np.ones((len(thresholds), 1))
    return mixed(image, ones, bias, flag, build, fused_activation_function="RELU")


def _looked_up(image: Value, table: Array, element: QuantizedType, build: Builder) -> Value:
    """The high four bits of each int8 add up a row of the table, and the low four pick from it."""
    old, zero, rows = quantization_of(image), element.zero_points[0], table.reshape(_SIDE, _SIDE)
    rises, marks = np.diff(rows, axis=0).T, np.arange(1, _SIDE)
    copies = max(-(-np.abs(rises).max() // 127), 1)  # A weight holds no more than 127.
    high = _flags(image, np.tile(_SIDE * marks - 128, copies), build)
    shares = np.hstack([(rises + each) // copies for each in range(copies)])
    row = mixed(high, shares, rows[0] - zero, element, build)
    once = [_SIDE * (np.arange(shares.shape[1]) < len(marks))]
    start = mixed(high, once, -128 - old.zero_points[0], old, build)
    rest = build.op("tfl.sub", image, start, element=quantized_type(8, old.scales[0]))
    # This saturates: at the top in the entry's channel, and at the bottom in the others.
    edges = 127 * (np.eye(_SIDE, len(marks), -1) - np.eye(_SIDE, len(marks)))
    bias = 127 * (np.arange(_SIDE) == 0) + (-128 - zero) // 4
    mask = mixed(_flags(rest, marks, build), edges, bias, element, build, gain=4)
    entry = build.op("tfl.minimum", row, mask)
    return mixed(entry, np.ones((1, _SIDE)), len(marks) * (zero + 128), element, build)


@lowering("tfl.quantize", Exactness.ROUNDING, fuses=_MEMBERS)
def island_as_table(op: Operation, build: Builder) -> Value:
    """quantize(f(dequantize(x))) = table[x], which 1x1 convolutions look up, for 8-bit x"""
    return _island(op, _by_table, build)


@lowering("tfl.quantize", Exactness.BITWISE, fuses="tfl.cast")
def quantize_bytes(op: Operation, build: Builder) -> Value:
    """quantize(cast(x)) = quantize(x seen as quantized in steps of 1), for 8-bit integers"""
    source, element = producer(op.operands[0], "tfl.cast").operands[0], quantization_of(op.result)
    if (name := type_name(source.type)) not in ("u8", "i8") or element.bits != 8:
        raise Declined("it is not from 8 bits to 8 bits")
    steps = quantized_type(8, 1, signed=name == "i8")
    require(_rescales_exactly(steps, element), "it would round in another way")
    # A transpose that moves nothing may give integers a scale, and builds in no size.
    order = build.integers(range(len(shape_of(source))))
    seen = build.op("tfl.transpose", source, order, like=source.type.with_element(steps))
    return _converted(seen, element, build)


@lowering("tfl.arg_max", Exactness.BITWISE, fuses=("tfl.dequantize", *_CHOOSING))
def arg_max_before_dequantize(op: Operation, build: Builder) -> Value:
    """arg_max(dequantize(x)) = arg_max(x), for 8-bit x with one scale"""
    stored = _stored(op.operands[0], build)
    require(stored.type.bits == 8, "it does not have 8 bits")
    return build.again(op, stored, op.operands[1], like=op.result)
