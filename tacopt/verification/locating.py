"""Finding the ops for which an accelerator gets a model wrong.

Ops are cut out, fed the values that they get on the CPU, and run on both devices. So an error that
reaches them from earlier ops is not held against them.
"""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import inf

from tacopt.analysis.blocks import is_blockwise
from tacopt.analysis.effects import Effects, can_cross
from tacopt.analysis.naming import as_text, first_tensor, op_label
from tacopt.analysis.tensors import is_weight
from tacopt.backends.protocol import Array, Arrays
from tacopt.dialects import is_compute
from tacopt.errors import TacoptError
from tacopt.ir import Operation, Value
from tacopt.models.interface import DEFAULT_KEY, read_interface
from tacopt.progress import show_progress
from tacopt.rewrites.extraction import needs_no_input
from tacopt.rewrites.reduction import Excerpt, excerpt, shrink
from tacopt.targets.schema import Precision
from tacopt.tflite.operators import default_name
from tacopt.verification.deviation import INNER_MASK
from tacopt.verification.on_device import Baseline, Examiner, Finding
from tacopt.verification.tracing import Tracer
from tacopt.verification.trials import Call, Trial
from tacopt.verification.verdicts import LocatedFault

#: How many runs may go to removing the ops that lie between those at fault.
_SPARE_RUNS = 4


class OutOfTimeError(TacoptError):
    """The time limit was reached before a run."""


@dataclass(frozen=True)
class Suspect:
    """Ops as a model of their own, with the inputs on which it was tried and what came of that."""

    ops: Sequence[Operation]
    model: Excerpt
    inputs: Arrays
    expected: Arrays
    finding: Finding

    @property
    def fault(self) -> LocatedFault:
        ranges = (
            f"{side} {name!r} {_range(array)}"
            for side, arrays in (("input", self.inputs), ("output", self.expected))
            for name, array in arrays.items()
        )
        reason = f"alone at {self.finding.precision}, {self.finding.reason}"
        return LocatedFault(tuple(map(named, self.ops)), reason, tuple(ranges))


def named(op: Operation) -> str:
    name = first_tensor(op) or (as_text(default_name(op.results[0])) if op.results else "")
    return f"{op_label(op)} {name!r}"


def _range(array: Array) -> str:
    if array.dtype.kind not in "biuf" or not array.size:
        return f"of type {array.dtype}"
    return f"from {float(array.min()):.4g} to {float(array.max()):.4g}"


def is_quantized(ops: Collection[Operation]) -> bool:
    return any(
        op.name == "tfl.fake_quant"
        or any(x.type.quantization or is_blockwise(x) for x in op.operands)
        for op in ops
    )


class Locator:
    """Tries the ops of one function of `module`, as it runs in the last of `calls`."""

    def __init__(
        self,
        examiner: Examiner,
        tracer: Tracer,
        module: Operation,
        calls: Sequence[Call],
        precision: Precision,
        deadline: float = inf,
    ) -> None:
        self._examiner, self._tracer, self._module, self.calls = examiner, tracer, module, calls
        self._precision, self._deadline, self._effects = precision, deadline, Effects(module)
        #: Only those that the last excerpt took, so that memory does not grow with the model.
        self._values: dict[Value, Array] = {}
        self.runs = 0

    def candidates(self, function: Operation, delegated: Collection[Operation]) -> list[Operation]:
        """The ops of `function` that can be cut out, and are delegated or run any that are."""
        return [
            op
            for op in function.body
            if is_compute(op)
            and not is_weight(op)
            and any(each in delegated for each in self._effects.reach(op))
            and all(can_cross(v) or needs_no_input(v) for v in op.inputs())
            and all(map(can_cross, op.results))
        ]

    def locate(self, ops: Sequence[Operation]) -> Suspect | None:
        """The fewest of `ops` that are still wrong. None if together they are right."""
        smallest: Suspect | None = None

        def is_faulty(some: Sequence[Operation]) -> bool:
            nonlocal smallest
            suspect = self.try_alone(some)
            if not (suspect and suspect.finding.is_wrong):
                return False
            if not smallest or len(some) <= len(smallest.ops):
                smallest = suspect
            return True

        if ops and is_faulty(ops):
            shrink(ops, is_faulty, _SPARE_RUNS)
        return smallest

    def try_alone(
        self, ops: Sequence[Operation], precision: Precision | None = None
    ) -> Suspect | None:
        """None if the CPU cannot run them alone."""
        if time.monotonic() > self._deadline:
            raise OutOfTimeError("the time limit was reached")
        self.runs += 1
        show_progress(f"Locating a fault on {self._examiner.device.called}: run {self.runs}")
        model, precision = excerpt(self._module, ops), precision or self._precision
        try:
            path = self._tracer.write(model.module, "excerpt")
            entry = read_interface(path).default
            arrays = self._arrays(model.inputs.values())
            call = Call(DEFAULT_KEY, {port.name: it for port, it in zip(entry.inputs, arrays)})
            expected = self._tracer.run(path, [call])
        except TacoptError:
            return None
        entries, trials = {DEFAULT_KEY: entry}, [Trial([call], expected)]
        baseline = Baseline(path, entries, trials, len(ops), is_quantized(ops), mask=INNER_MASK)
        finding = self._examiner.examine(
            baseline, self._examiner.loader(path, precision), precision
        )
        return Suspect(ops, model, call.inputs, expected[0], finding)

    def _arrays(self, values: Collection[Value]) -> list[Array]:
        if not self._values.keys() >= set(values):
            self._values = self._tracer.values(self._module, values, self.calls)
        return [self._values[value] for value in values]
