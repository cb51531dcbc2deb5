"""Folding any op on constants, by having the CPU's backend compute it."""

import tempfile
import weakref
from collections.abc import Hashable
from pathlib import Path

import numpy as np

from tacopt.analysis.declining import Declined, require
from tacopt.analysis.effects import RANDOM_OPS
from tacopt.analysis.evaluation import holds_numbers
from tacopt.analysis.operands import static_shape
from tacopt.backends.catalog import backend_of
from tacopt.backends.child import Child
from tacopt.backends.hosting import ChildRunner, loader
from tacopt.backends.protocol import PLAIN, Array
from tacopt.dialects import OPS, dense_of, func, is_absent
from tacopt.errors import TacoptError
from tacopt.ir import Operation, Value
from tacopt.limits import MAX_DENSIFY_GROWTH, MAX_FOLD_GROWTH
from tacopt.models.formats import write_scratch
from tacopt.models.interface import DEFAULT_KEY
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.extraction import Extraction
from tacopt.rewrites.lowering import Exactness, Lowering
from tacopt.targets import Device
from tacopt.tflite.interface import set_tensor_names

#: These unpack weights, which are stored as they are to keep the file small.
_UNPACKING = ("tfl.dequantize", "tfl.densify")
#: Bytes of floats that may take the place of fewer bytes of quantized weights.
_MOST_WIDENED = 1 << 16
#: A fold that takes longer is left to run time.
_LONGEST = 30.0


def folding_on(cpu: Device, timeout: float) -> Lowering:
    """Its process starts with the first op that it is given, and ends with the lowering."""
    names = (name for name, spec in OPS.items() if spec.pure and not spec.constant)
    roots = tuple(name for name in names if name not in (*RANDOM_OPS, *_UNPACKING))
    return Lowering("fold_on_cpu", roots, Exactness.ROUNDING, _Folder(cpu, timeout).fold)


class _Folder:
    def __init__(self, cpu: Device, timeout: float) -> None:
        self._cpu, self._child = cpu, Child(min(timeout, _LONGEST))
        weakref.finalize(self, self._child.stop)
        #: The planner simplifies several times, and meets the same ops again.
        self._known: dict[Hashable, list[Array] | str] = {}

    def fold(self, op: Operation, build: Builder) -> list[Value]:
        """f(constants) = constant"""
        stored = [_stored(value) for value in op.operands if not is_absent(value)]
        require(
            stored and op.results and not op.regions and all(map(dense_of, stored)),
            "it is not constant",
        )
        _require_small(op, stored)
        key = op.name, frozenset(op.attributes.items()), op.result_types, op.operand_types
        operands = tuple((value.type, dense_of(value)) for value in stored)
        if (key, operands) not in self._known:
            self._known[key, operands] = self._compute(op)
        if isinstance(arrays := self._known[key, operands], str):
            raise Declined(arrays)
        for array, type in zip(arrays, op.result_types, strict=True):
            require(array.shape == type.shape, f"it gives the shape {array.shape}")
            require(not type.is_float or np.isfinite(array).all(), "a result is not finite")
        return [build.constant(array, t.element) for array, t in zip(arrays, op.result_types)]

    def _compute(self, op: Operation) -> list[Array] | str:
        """The results, or why there are none. An error is then still raised at run time."""
        module, names = func.new_module(), [f"result {at}" for at in range(len(op.results))]
        function = module.body.append(Extraction([op], bool).as_function("main", op.results))
        set_tensor_names(function, {"inputs": [], "outputs": names})
        try:
            with tempfile.TemporaryDirectory(prefix="tacopt-") as scratch:
                path = write_scratch(module, Path(scratch, "constant.tflite"))
                runner = ChildRunner(self._child, loader(backend_of(self._cpu), path, PLAIN))
                outputs = runner.run(DEFAULT_KEY, {})
        except TacoptError as error:
            return f"the CPU cannot compute it: {error}"
        return [outputs[name] for name in names]


def _stored(value: Value) -> Value:
    return widening.operands[0] if (widening := value.defined_by("tfl.dequantize")) else value


def _require_small(op: Operation, stored: list[Value]) -> None:
    require(all(map(holds_numbers, op.result_types)), "it gives no numbers")
    for result in op.results:
        static_shape(result)
    made = sum(type.byte_size or 0 for type in op.result_types)
    read = sum(value.type.byte_size or 0 for value in stored)
    require(read <= MAX_DENSIFY_GROWTH, "its operands are too large")
    require(made <= MAX_FOLD_GROWTH, f"the model would grow by over {MAX_FOLD_GROWTH} bytes")
    widens = any(v.type.quantization for v in stored) and any(t.is_float for t in op.result_types)
    require(not widens or made <= max(read, _MOST_WIDENED), "it would expand quantized weights")
