"""What a runtime knows about a tensor before the model runs."""

import math
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from tacopt.analysis.blocks import is_blockwise
from tacopt.analysis.float16 import LARGEST
from tacopt.analysis.tensors import is_weight, type_name
from tacopt.dialects import dense_of, func, integers_of, is_absent, is_constant, is_state, spec_of
from tacopt.ir import F32, Operation, Type, Value
from tacopt.ir.floats import round_to_f32

#: `widened` is a dequantized float16 constant, and `early` is worked out as the model is loaded.
Source = Literal["absent", "state", "constant", "widened", "early", "computed"]

_SOURCES_IN_WORDS: dict[Source, str] = {
    "absent": "absent",
    "state": "a variable tensor",
    "constant": "constant",
    "widened": "a float16 constant",
    "early": "computed as the model is loaded",
    "computed": "computed at run time",
}

_MEASURING = frozenset(["tfl.shape", "tfl.rank"])
#: The ops whose CPU kernels run as the model is loaded, if their operands are known by then.
_EAGER = frozenset(
    f"tfl.{name}"
    for names in (
        ("broadcast_args", "concatenation", "gather", "mul", "range"),
        ("reduce_prod", "reshape", "strided_slice", "tile"),
    )
    for name in names
)
#: Shape computations are short; giving up on longer ones keeps each question cheap.
_MOST_EAGER_OPS = 64


def source_of(value: Value) -> Source:
    op = value.op
    if is_absent(value):
        return "absent"
    if op is None or spec_of(op).constant:
        return "state" if is_state(value) else "constant" if op else "computed"
    return "widened" if is_weight(op) else "early" if _runs_early(op) else "computed"


def _runs_early(last: Operation) -> bool:
    found = [last]
    for op in found:
        if op.name in _MEASURING:
            continue
        if op.name not in _EAGER or len(found) > _MOST_EAGER_OPS:
            return False
        for operand in op.operands:
            if operand.op is None:
                return False
            if not is_constant(operand) and operand.op not in found:
                found.append(operand.op)
    return True


def role_of(op: Operation, value: Value) -> str:
    """A tensor of `op` as a sentence's subject, which is singular even if it is `indices`."""
    if value.op is op:
        return "its result"
    names = dict(zip(op.operands, spec_of(op).operands or ()))
    return f"its '{names[value]}' operand" if value in names else "one of its operands"


class TensorPattern(Struct, forbid_unknown_fields=True, frozen=True, cache_hash=True):
    """Describes a tensor of an op. It must fit every key that is given, and any item of a list."""

    #: Positions of operands, or all of one side.
    at: tuple[int, ...] | Literal["operands", "results", "any"] = "any"
    source: tuple[Source, ...] = ()
    type: tuple[str, ...] = ()
    except_type: tuple[str, ...] = ()
    rank: tuple[int, ...] = ()
    except_rank: tuple[int, ...] = ()
    #: Its number of elements.
    size: tuple[int, ...] = ()
    #: Whether its first dimension is above 1.
    batched: bool | None = None
    #: Whether it has several quantization scales.
    per_axis: bool | None = None
    #: Whether it has a scale for each block of elements.
    blockwise: bool | None = None
    #: Whether its type gives every dimension.
    static: bool | None = None
    #: The kinds of op that may give it, without their dialect.
    made_by: tuple[str, ...] = ()
    #: Whether its function returns it.
    output: bool | None = None
    #: It is an integer constant with an element below this.
    holds_below: int | None = None
    #: Whether it is an integer constant with an element that float32 cannot hold.
    beyond_float32: bool | None = None
    #: Whether it is a float32 constant with a finite element above 65504 in magnitude.
    beyond_float16: bool | None = None
    #: Whether it is a float constant with an infinity or a NaN.
    holds_non_finite: bool | None = None

    def find(self, op: Operation) -> Value | None:
        for value in self._candidates(op):
            # A model has few types, and every rule asks about them again for each op.
            if (fits := value.type.answers.get(self)) is None:
                fits = value.type.answers[self] = _fits_type(self, value.type)
            if fits and self._fits_value(value):
                return value
        return None

    def describe(self, op: Operation, value: Value) -> str:
        role, rank = role_of(op, value), value.type.rank
        if self.type or self.except_type:
            return f"{role} has type {type_name(value.type)}"
        if self.rank or self.except_rank:
            return f"{role} has {'an unknown rank' if rank is None else f'rank {rank}'}"
        if self.source:
            return f"{role} is {_SOURCES_IN_WORDS[source_of(value)]}"
        return f"{role} has type {value.type}"

    def _candidates(self, op: Operation) -> Sequence[Value]:
        if isinstance(self.at, tuple):
            return [operand for at, operand in enumerate(op.operands) if at in self.at]
        if self.at == "any":
            return [*op.operands, *op.results]
        return op.operands if self.at == "operands" else op.results

    def _fits_value(self, value: Value) -> bool:
        if self.source and source_of(value) not in self.source:
            return False
        if self.made_by and not (value.op and value.op.name.partition(".")[2] in self.made_by):
            return False
        asked = (
            (self.blockwise, is_blockwise),
            (self.output, func.is_returned),
            (self.beyond_float32, _is_beyond_float32),
            (self.beyond_float16, _is_beyond_float16),
            (self.holds_non_finite, _is_non_finite),
        )
        if any(wanted is not None and wanted != test(value) for wanted, test in asked):
            return False
        limit = self.holds_below
        return limit is None or any(each < limit for each in integers_of(value) or ())


def _fits_type(pattern: TensorPattern, type: Type) -> bool:
    name, quantization = type_name(type), type.quantization
    return (
        (not pattern.type or name in pattern.type)
        and name not in pattern.except_type
        and (not pattern.rank or type.rank in pattern.rank)
        and type.rank not in pattern.except_rank
        and (not pattern.size or type.size in pattern.size)
        and pattern.batched in (None, is_batched(type.shape or ()))
        and pattern.per_axis in (None, quantization is not None and len(quantization.scales) > 1)
        and pattern.static in (None, type.is_static)
    )


def _is_beyond_float32(value: Value) -> bool:
    return any(round_to_f32(float(each)) != each for each in integers_of(value) or ())


def _is_beyond_float16(value: Value) -> bool:
    dense = dense_of(value) if value.type.element is F32 else None
    if dense is None:
        return False
    sizes = abs(dense.array().flat[:1] if dense.is_splat else dense.array())
    return bool(((sizes > LARGEST) & (sizes < math.inf)).any())


def _is_non_finite(value: Value) -> bool:
    dense = dense_of(value) if value.type.is_float else None
    if dense is None:
        return False
    import numpy as np

    return not np.isfinite(dense.array().flat[:1] if dense.is_splat else dense.array()).all()


def is_batched(shape: Sequence[int]) -> bool:
    return bool(shape) and shape[0] > 1
