"""Computing ops in another type: int16 and hybrid ops in float, and uint8 ones in int8.

The tensors between such ops change their types. Those that anything else reads keep theirs.
"""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from tacopt.analysis.declining import Declined, require
from tacopt.analysis.evaluation import CLAMPS
from tacopt.analysis.hybrids import CHANNEL_AXES, is_quantized_constant
from tacopt.analysis.operands import constant_array, real_values
from tacopt.analysis.tensors import type_name
from tacopt.dialects import dense_of, func, inherent_attributes, is_absent, is_ordered, spec_of
from tacopt.ir import F32, Operation, QuantizedType, Type, Value
from tacopt.ir.types import Storage
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.driver import is_dead

#: These work on the stored integers, or on tensors whose meaning only their kernel knows.
_ON_STORED = frozenset(
    f"tfl.{name}"
    for name in ("basic_lstm", "bitcast", "bitwise_xor", "cast", "custom", "densify", "right_shift")
)
_CONVERSIONS = ("tfl.quantize", "tfl.dequantize")
#: The kernels of these fix their result's scale so that it holds every value.
_NEVER_SATURATE = ("tfl.logistic", "tfl.softmax", "tfl.tanh")
#: The largest int16 that float16 holds. A larger one would be rounded up, out of the range.
_LARGEST_INT16 = 32752


def _is_plain(op: Operation) -> bool:
    """Whether `op` computes real numbers from real numbers, and does nothing else."""
    is_special = op.regions or op.name in _ON_STORED or is_ordered(op)
    return op.dialect == "tfl" and bool(op.operands and op.results) and not is_special


def _has(op: Operation, name: str) -> bool:
    return name in map(type_name, (*op.operand_types, *op.result_types))


def _scale_and_zero(type: Type) -> tuple[float, int]:
    quantization = type.quantization
    if not (quantization and quantization.is_per_tensor):
        raise Declined("a computed tensor has no single scale")
    return quantization.scales[0], quantization.zero_points[0]


class Retyping:
    """One change of types. `apply` goes through the ops in order, each at most once."""

    #: What the report calls it.
    name: str

    def __init__(self) -> None:
        #: For a tensor that was put back into its old type, what it was made of.
        self._inner: dict[Value, Value] = {}

    def suits(self, op: Operation) -> bool:
        raise NotImplementedError

    def group(self, op: Operation) -> Collection[Operation]:
        """The ops that had better change if `op` does."""
        return [op]

    def all_in(self, module: Operation, may_change: Callable[[Operation], bool]) -> set[Operation]:
        """The ops to change, whatever the device."""
        return {op for op in module.walk() if self.suits(op) and may_change(op)}

    def _results(self, op: Operation, build: Builder) -> list[Value]:
        raise NotImplementedError

    def _restored(self, value: Value, type: Type, build: Builder) -> Value:
        if value.type is type:
            return value
        require(type.bits == 8, "its result cannot be quantized")
        return build.op("tfl.quantize", value, like=type)

    def apply(
        self, module: Operation, ops: Collection[Operation]
    ) -> dict[Operation, list[Operation]]:
        """Replace those of `ops` that can be, and return the ops that were built for each."""
        replaced, left = {}, list[Value]()
        for op in [op for op in module.walk() if op in ops]:
            build = Builder(op)
            try:
                inner = self._results(op, build)
                outer = [self._restored(*pair, build) for pair in zip(inner, op.result_types)]
            except Declined:
                build.discard()
                continue
            replaced[op] = build.insert()
            self._inner.update(zip(outer, inner))
            for old, new in zip(op.results, outer):
                new.notes = old.notes if new.op in build.built else new.notes
            left += [*op.operands, *(value for new in build.built for value in new.results)]
            op.replace_with(outer)
        while left:
            if (source := left.pop().op) and source.parent and is_dead(source):
                left += source.operands
                source.erase()
        self._inner.clear()
        return replaced


def _again(op: Operation, operands: list[Value], types: list[Type], build: Builder) -> list[Value]:
    attributes = inherent_attributes(op)
    attributes.pop("quantized_bias_type", None)
    return build.add(Operation(op.name, operands, types, attributes)).results


class Int16InFloat(Retyping):
    """Each result is still clamped to the range of its int16 tensor, but is not rounded."""

    name = "int16_in_float"

    def suits(self, op: Operation) -> bool:
        return _is_plain(op) and _has(op, "qi16")

    def group(self, op: Operation) -> Collection[Operation]:
        """Going back to int16 between two ops would cost more than it saves."""
        found, pending = {op}, [op]
        while pending:
            each = pending.pop()
            shared = (it for it in (*each.operands, *each.results) if type_name(it.type) == "qi16")
            near = {other for it in shared for other in (it.op, *it.users) if other}
            new = list(filter(self.suits, near - found))
            found.update(new)
            pending += new
        return found

    def _results(self, op: Operation, build: Builder) -> list[Value]:
        reals = [self._real(value, build) for value in op.operands]
        if op.name in _CONVERSIONS:
            # An output needs a tensor of its own, to carry its name.
            if op.result.type.element is F32 and func.is_returned(op.result):
                return [build.op("tfl.mul", reals[0], build.constant(1, F32), like=op.result)]
        else:
            types = [it.with_element(F32) if it.quantization else it for it in op.result_types]
            reals = _again(op, reals, types, build)
        return [self._saturated(op, *pair, build) for pair in zip(reals, op.result_types)]

    def _real(self, value: Value, build: Builder) -> Value:
        if not (quantization := value.type.quantization):
            return value
        if value in self._inner and quantization.bits == 16:
            return self._inner[value]
        if dense_of(value):
            return build.constant(real_values(constant_array(value, "weights"), quantization), F32)
        (scale, zero), type = _scale_and_zero(value.type), value.type.with_element(F32)
        if quantization.bits == 8:
            return build.op("tfl.dequantize", value, like=type)
        # What cannot compute with int16 may still cast it, which takes no notice of a scale.
        require(not zero, "an int16 tensor has a zero point")
        steps = build.op("tfl.cast", value, like=type)
        return build.op("tfl.mul", steps, build.constant(scale, F32), like=type)

    def _saturated(self, op: Operation, real: Value, type: Type, build: Builder) -> Value:
        if type_name(type) != "qi16":
            return real
        scale, zero = _scale_and_zero(type)
        require(not zero, "an int16 tensor has a zero point")
        sources = [it.quantization for it in op.operand_types if it.quantization]
        only_moves = spec_of(op).same_scale or op.name == "tfl.quantize"
        if op.name in _NEVER_SATURATE or (only_moves and _all_within(sources, scale)):
            return real
        low, high = CLAMPS.get(op.get("fused_activation_function"), (None, None))
        if high is None or high > scale * 32767:
            real = build.op("tfl.minimum", real, build.constant(scale * 32767, F32), like=real)
        if low is None or low < scale * -32768:
            real = build.op("tfl.maximum", real, build.constant(scale * -32768, F32), like=real)
        return real

    def _restored(self, value: Value, type: Type, build: Builder) -> Value:
        if type_name(type) != "qi16":
            return super()._restored(value, type, build)
        factors = {
            "mul": 1 / _scale_and_zero(type)[0],
            "minimum": _LARGEST_INT16,
            "maximum": -32768,
        }
        for name, number in factors.items():
            value = build.op(f"tfl.{name}", value, build.constant(number, F32), like=value)
        return build.op("tfl.cast", build.op("tfl.round", value, like=value), like=type)


def _all_within(sources: list[QuantizedType], scale: float) -> bool:
    return bool(sources) and all(it.bits == 16 and max(it.scales) <= scale for it in sources)


class HybridInFloat(Retyping):
    """The weights stay as they are stored, and are dequantized."""

    name = "hybrid_in_float"

    def suits(self, op: Operation) -> bool:
        multiplies = op.name in CHANNEL_AXES or op.name == "tfl.batch_matmul"
        is_float = multiplies and op.results[0].type.element is F32
        return is_float and is_quantized_constant(op.operands[1])

    def _results(self, op: Operation, build: Builder) -> list[Value]:
        first, stored, *others = op.operands
        it = stored.type.quantization
        # A hybrid kernel takes its weights for signed and symmetric, whatever their type says.
        require(it and it.storage.signed and not any(it.zero_points), "its weights are odd")
        require(it and it.blocks is None and dense_of(stored), "its weights are not plain")
        weights = build.op("tfl.dequantize", stored, like=stored.type.with_element(F32))
        return _again(op, [first, weights, *others], list(op.result_types), build)


class Uint8AsInt8(Retyping):
    """Tensors move by 128, which is exact. Weights that are then not symmetric are rounded anew."""

    name = "uint8_as_int8"

    def suits(self, op: Operation) -> bool:
        return _is_plain(op) and op.name not in _CONVERSIONS and _has(op, "qu8")

    def all_in(self, module: Operation, may_change: Callable[[Operation], bool]) -> set[Operation]:
        """With the conversions that lead only to and from those ops, which would go by uint8."""
        ops = super().all_in(module, may_change)

        def is_inner(op: Operation) -> bool:
            sides = ((op.operands[0], [op.operands[0].op]), (op.result, op.result.users))
            near = [each for value, each in sides if type_name(value.type) == "qu8"]
            return bool(near) and all(map(ops.issuperset, near))

        conversions = (op for op in module.walk() if op.name in _CONVERSIONS and may_change(op))
        return ops | set(filter(is_inner, conversions))

    def _results(self, op: Operation, build: Builder) -> list[Value]:
        operands = [self._signed(value, build) for value in op.operands]
        if op.name == "tfl.quantize":
            return [build.op(op.name, *operands, like=_shifted(op.result.type))]
        if op.name == "tfl.concatenation":  # Only its uint8 kernel takes operands of other scales.
            joined = _shifted(op.result.type).element
            operands = [self._restored(it, it.type.with_element(joined), build) for it in operands]
        if op.name in CHANNEL_AXES and type_name(op.operands[1].type) == "qu8":
            require(op.results[0].type.quantization, "it is hybrid")
            require(op.get("weights_format", "DEFAULT") == "DEFAULT", "its weights are shuffled")
            if _scale_and_zero(operands[1].type)[1]:
                operands[1], operands[-1] = _centred(op, build)
        return _again(op, operands, list(map(_shifted, op.result_types)), build)

    def _signed(self, value: Value, build: Builder) -> Value:
        if (type := _shifted(value.type)) is value.type:
            return value
        if dense_of(value):
            return build.constant(constant_array(value, "weights").astype(int) - 128, type.element)
        return self._inner.get(value) or build.op("tfl.quantize", value, like=type)


def _shifted(type: Type) -> Type:
    if type_name(type) != "qu8" or not (old := type.quantization):
        return type
    _, zero = _scale_and_zero(type)
    return type.with_element(replace(old, storage=Storage.of(8), zero_points=(zero - 128,)))


def _centred(op: Operation, build: Builder) -> tuple[Value, Value]:
    """The weights of a layer without a zero point, as int8 kernels need them, and its bias."""
    require(len(op.operands) == len(spec_of(op).operands or ()), "it has no place for a bias")
    weights, bias, axis = op.operands[1], op.operands[-1], CHANNEL_AXES[op.name]
    step, zero = _scale_and_zero(weights.type)
    steps = constant_array(weights, "weights").astype(int) - zero
    others = tuple(each for each in range(steps.ndim) if each != axis)
    # A channel that fits keeps its scale, and so its values.
    factors = np.maximum(np.abs(steps).max(others, keepdims=True, initial=0) / 127, 1)

    def constant(values: np.ndarray, like: Type, scale: float, axis: int) -> Value:
        scales = tuple((scale * factors.ravel()).astype(np.float32).tolist())
        assert like.quantization
        zeros, along = (0,) * len(scales), axis if len(scales) > 1 else None
        element = replace(like.quantization, scales=scales, zero_points=zeros, axis=along)
        return build.constant(np.round(values), element)

    centred = constant(steps / factors, _shifted(weights.type), step, axis)
    if is_absent(bias):
        return centred, bias
    sums = constant_array(bias, "bias") / factors.ravel()
    return centred, constant(sums, bias.type, _scale_and_zero(bias.type)[0], 0)


RETYPINGS: tuple[type[Retyping], ...] = (Int16InFloat, HybridInFloat, Uint8AsInt8)
