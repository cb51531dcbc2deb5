"""The conditions that a target file may put on an op.

Each takes the op and the value written in the file. It returns None if it holds, and otherwise
says how it fails.
"""

from collections.abc import Callable
from typing import Any, Literal

from tacopt.dialects import is_absent, is_state, setting, spec_of, tac
from tacopt.dialects.kinds import case_of
from tacopt.ir import Attribute, Operation
from tacopt.registry import Registry
from tacopt.targets.tensors import is_fixed, type_name

Condition = Callable[[Operation, Any], str | None]
Scalar = bool | int | float | str
InferenceType = Literal["FLOAT", "HYBRID", "QUANTIZED_INT8", "QUANTIZED_UINT8", "UNKNOWN"]


def never(op: Operation, applies: bool) -> str | None:
    """The op is not accepted at all."""
    return "it is never accepted" if applies else None


def inference_type(op: Operation, allowed: tuple[InferenceType, ...]) -> str | None:
    """Its inference type is one of these."""
    found = tac.inference_type(op)
    return None if found in allowed else f"its inference type is {found}"


def max_rank(op: Operation, most: int) -> str | None:
    """No operand or result has a higher rank."""
    rank = max((type.rank or 0 for type in (*op.operand_types, *op.result_types)), default=0)
    return None if rank <= most else f"a tensor has rank {rank}, above {most}"


def constant_operands(op: Operation, positions: tuple[int, ...]) -> str | None:
    """The operands at these positions are constant, or absent."""
    names = spec_of(op).operands
    for position, operand in enumerate(op.operands):
        if position in positions and not is_fixed(operand) and not is_absent(operand):
            return f"its {names[position] if names else f'operand {position}'} is not constant"
    return None


def attributes(op: Operation, allowed: dict[str, list[Scalar] | Scalar]) -> str | None:
    """Each of these attributes has the given value, or one in the given list."""
    for name, values in allowed.items():
        found = setting(op, name) if name in spec_of(op).attributes else op.get(name)
        found = case_of(found) if isinstance(found, Attribute) else found
        if found not in (values if isinstance(values, list) else [values]):
            return f"its {name} is {found}"
    return None


def types(op: Operation, allowed: tuple[str, ...]) -> str | None:
    """Every tensor that is computed at run time has one of these element types."""
    for value in (*op.operands, *op.results):
        if not is_fixed(value) and type_name(value.type) not in allowed:
            return f"a tensor has type {type_name(value.type)}"
    return None


def ranks(op: Operation, allowed: dict[str, list[int]]) -> str | None:
    """The operand at each position has one of these ranks."""
    for position, wanted in allowed.items():
        if (rank := op.operands[int(position)].type.rank) not in wanted:
            return f"operand {position} has rank {rank}"
    return None


def stateless(op: Operation, applies: bool) -> str | None:
    """No operand is a variable tensor."""
    return "it has a variable tensor" if applies and any(map(is_state, op.operands)) else None


_BUILT_IN: list[Condition] = [
    never, inference_type, max_rank, constant_operands, attributes, types, ranks, stateless
]  # fmt: skip

CONDITIONS = Registry("condition", {condition.__name__: condition for condition in _BUILT_IN})
