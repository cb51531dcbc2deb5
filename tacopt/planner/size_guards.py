"""Ops that change nothing, and make a rewritten model fail if an app resizes a static input."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from tacopt.analysis.call_tree import is_plain
from tacopt.analysis.declining import Declined, require
from tacopt.analysis.operands import shape_of
from tacopt.analysis.resizing import unchecked_axes, unnoticed_axes
from tacopt.analysis.tensors import type_name
from tacopt.dialects import func, integers_of, is_compute
from tacopt.dialects.shapes.rules import replaced
from tacopt.errors import TacoptError
from tacopt.ir import DYNAMIC, Operation, Value
from tacopt.planner.marks import Lowered
from tacopt.planner.recipes import suits
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.indices import is_index_check
from tacopt.rewrites.movements import require_listable
from tacopt.targets import Device
from tacopt.tflite.operators import tensor_name

#: The elements that LiteRT splits and joins, quantized or not. It joins booleans too.
_CARRIED = frozenset(["f32", "i8", "u8", "i16", "i32", "i64"])
_CONVERSIONS = ("tfl.cast", "tfl.dequantize", "tfl.quantize")
GUARD = Lowered(("guard_input_sizes",))


def _split_whole(value: Value, axes: Sequence[int], build: Builder) -> Value:
    """A split into one part of a stated size checks one axis."""
    require(type_name(value.type).removeprefix("q") in _CARRIED, "no kernel splits its type")
    for axis in axes:
        size, place = build.integers([shape_of(value)[axis]]), build.integers(axis)
        value = build.op("tfl.split_v", value, size, place, like=value, num_splits=1)
    return value


def _joined(
    value: Value, axes: Sequence[int], build: Builder, *, is_first: bool, filler: int = 1
) -> tuple[Value, int]:
    """Joining a constant checks every axis but the one that it is joined along."""
    require(type_name(value.type).removeprefix("q") in {*_CARRIED, "bool"}, "no kernel joins it")
    shape = shape_of(value)
    along = max(range(len(shape)), key=lambda a: (shape[a] == DYNAMIC, a not in axes, shape[a]))
    edge = replaced(shape, along, 1)
    require(DYNAMIC not in edge, "more than one dimension is dynamic")
    require_listable(int(np.prod(edge, dtype=float)))
    # Ones by default, because accelerators take a border of zeros for padding.
    border = build.constant(np.full(edge, filler), value.type.element)
    parts = (value, border) if is_first else (border, value)
    joined = build.op("tfl.concatenation", *parts, axis=along)
    return _count_elements(joined, axes, build) if along in axes else joined, along


def _join_and_cut(value: Value, axes: Sequence[int], build: Builder, filler: int = 1) -> Value:
    joined, along = _joined(value, axes, build, is_first=True, filler=filler)
    shape = shape_of(value)
    bounds = [0] * len(shape), replaced((0,) * len(shape), along, -1), [1] * len(shape)
    others = (1 << len(shape)) - 1 - (1 << along)
    operands = map(build.integers, bounds)
    return build.op("tfl.strided_slice", joined, *operands, like=value, end_mask=others)


def _join_and_slice(value: Value, axes: Sequence[int], build: Builder) -> Value:
    """For a device that has no strided slice of this type."""
    (joined, along), rank = _joined(value, axes, build, is_first=False), len(shape_of(value))
    bounds = replaced((0,) * rank, along, 1), [-1] * rank
    return build.op("tfl.slice", joined, *map(build.integers, bounds), like=value)


def _join_zeros_at_rank_4(value: Value, axes: Sequence[int], build: Builder) -> Value:
    """For a device that joins no other constant. A pack of one adds an axis, and knows no size."""
    image, quantization = value, value.type.quantization
    require(value.type.is_static and value.type.rank, "it has no static image")
    while len(shape_of(image)) < 4:
        image = build.op("tfl.pack", image, values_count=1, axis=1)
    zero = quantization.zero_points[0] if quantization else 0
    image = _join_and_cut(image, range(len(shape_of(image))), build, zero)
    return build.reshape(image, shape_of(value))


def _count_elements(value: Value, axes: Sequence[int], build: Builder) -> Value:
    """A reshape checks only the number of elements, but it takes every type."""
    require(value.type.is_static, "a dimension is dynamic")
    return build.op("tfl.reshape", value, build.integers(shape_of(value)), like=value)


Guard = Callable[[Value, Sequence[int], Builder], Value]


class UnguardableError(TacoptError):
    """A rewrite depends on the size of an input, and no op can check that size."""


def guard_input_sizes(
    module: Operation, original: Operation, devices: Sequence[Device]
) -> list[Operation]:
    """Guard the inputs that need it, with ops that suit `devices`, and return the new ops."""
    originals = func.symbol_table(original)
    return [
        op
        for function in filter(func.is_public, filter(is_plain, module.body))
        for op in guard_function(function, originals[func.name_of(function)], devices)
    ]


def guard_function(
    function: Operation, original: Operation, devices: Sequence[Device]
) -> list[Operation]:
    axes, guards = unnoticed_axes(function, original), list[Operation]()
    for argument in function.body.arguments:
        if own := [axis for position, axis in axes if position == argument.index]:
            guards += _guard(argument, own, devices)
    for position, axis in unchecked_axes(function, original, axes):
        name = tensor_name(function.body.arguments[position])
        raise UnguardableError(
            f"rewriting would build in dimension {axis} of the input {name!r}, and no op can make "
            "the model fail at another size"
        )
    return guards


def _guard(argument: Value, axes: Sequence[int], devices: Sequence[Device]) -> list[Operation]:
    def objections(option: tuple[Value, list[Operation], Builder]) -> tuple[bool, int]:
        pairs = [(device, op) for op in option[2].built if is_compute(op) for device in devices]
        is_fatal = any((why := device.rejection(op)) and why.fatal for device, op in pairs)
        return is_fatal, sum(not suits(device, op) for device, op in pairs)

    guards = _split_whole, _join_and_cut, _join_and_slice, _join_zeros_at_rank_4
    options = list(_options(argument, axes, guards))
    options = options or list(_options(argument, axes, (_count_elements,)))
    best = min(options, key=objections, default=None)
    for value, users, build in options:
        if best is None or build is not best[2]:
            build.discard()
            continue
        for op in build.insert():
            op.add_note(GUARD)
        for user, position in [use for use in value.uses if use[0] in users]:
            user.set_operand(position, build.built[-1].result)
    return best[2].built if best else []


def _options(
    value: Value, axes: Sequence[int], guards: Sequence[Guard]
) -> Iterator[tuple[Value, list[Operation], Builder]]:
    """Each guard, with the value that it reads and the ops that are to read it instead.

    A guard may also stand behind the op that converts the input to another type.
    """
    users = [op for op in value.users if op.name != func.RETURN]
    readers = (op for op in value.block or () if op.name != func.RETURN and value in op.inputs())
    if first := next(readers, None):
        for guard in guards:
            build = Builder(first)
            with suppress(Declined):
                guard(value, axes, build)
                yield value, users, build
                continue
            build.discard()
    if len(users) == 1 and (_converts(users[0]) or is_index_check(users[0])):
        yield from _options(users[0].result, axes, guards)
    elif chooser := next(filter(_makes_numbers, users), None):
        yield from _options(chooser.result, axes, guards)


def _makes_numbers(op: Operation) -> bool:
    """Whether `op` converts a mask, by choosing between two numbers."""
    return op.name == "tfl.select_v2" and all(x.type.rank == 0 for x in op.operands[1:])


def _converts(op: Operation) -> bool:
    """A transpose does too, if it only gives integers a scale."""
    if op.name != "tfl.transpose":
        return op.name in _CONVERSIONS
    order = integers_of(op.operands[1]) or []
    return order == sorted(order) and op.result.type.element is not op.operands[0].type.element
