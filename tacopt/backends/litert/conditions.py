"""Conditions that model how LiteRT's GPU accelerator fuses ops, lays out tensors and computes."""

import math
from typing import Literal

from tacopt.analysis.gpu_data_faults import is_risky_power, may_hold_lowest
from tacopt.analysis.gpu_lanes import spoiled_operands
from tacopt.analysis.tensors import is_fixed
from tacopt.backends.litert.fused_sums import is_fused_wrongly
from tacopt.backends.litert.merged_pads import merging_of
from tacopt.backends.litert.shape_relations import shapes
from tacopt.backends.litert.split_parts import meeting_of
from tacopt.backends.litert.xnnpack_limits import LIMITS
from tacopt.dialects import func, is_absent
from tacopt.ir import Operation, Value


def outputs_unread_by(op: Operation, names: tuple[str, ...]) -> str | None:
    """No result is both an output and the input of one of these ops, if both hold a constant."""
    for result in filter(func.is_returned, op.results if _holds_constant(op) else ()):
        for user in result.users:
            if user.name.removeprefix("tfl.") in names and _holds_constant(user):
                return f"its result is an output, and {user.name} reads it too"
    return None


def _holds_constant(op: Operation) -> bool:
    """An accelerator takes x + x for 2 * x."""
    doubles = op.name == "tfl.add" and len(set(op.operands)) == 1
    return doubles or any(is_fixed(each) and not is_absent(each) for each in op.operands)


def pad_merging(
    op: Operation, allowed: tuple[Literal["none", "harmless", "harmful"], ...]
) -> str | None:
    """Merging it, as a pad, into the op that reads it has one of these outcomes."""
    found = merging_of(op)
    return None if found in allowed else f"the outcome of merging it as a pad is '{found}'"


def parts_meeting(
    op: Operation, allowed: tuple[Literal["none", "fused", "reordered"], ...]
) -> str | None:
    """The parts that it splits a tensor into meet again in one of these ways."""
    found = meeting_of(op)
    return None if found in allowed else f"the meeting of its parts is '{found}'"


def finite_spare_lanes(op: Operation, applies: bool) -> str | None:
    """The lanes that round its input's channels up to fours hold no infinity or NaN."""
    return "its input's spare lanes are not finite" if applies and spoiled_operands(op) else None


def sum_kept_apart(op: Operation, applies: bool) -> str | None:
    """As a reduction, it does not take in an ADD with which it would go wrong."""
    return "it takes in the ADD before it" if applies and is_fused_wrongly(op) else None


def above_lowest(op: Operation, applies: bool) -> str | None:
    """No element of its input can be -inf or the lowest float."""
    return "its input may hold -inf" if applies and may_hold_lowest(op.operands[0]) else None


def positive_base(op: Operation, applies: bool) -> str | None:
    """As a power, it raises no negative number to a whole exponent, nor 0 to 0."""
    return "its base may not be positive" if applies and is_risky_power(op) else None


def max_buffer_bytes(op: Operation, most: int) -> str | None:
    """No constant of it needs a larger buffer on the accelerator, at float32."""
    size = max((_buffer_bytes(op, each) for each in op.operands if is_fixed(each)), default=0)
    return None if size <= most else f"a constant needs a buffer of {size} bytes, above {most}"


def _buffer_bytes(op: Operation, constant: Value) -> int:
    """Channels are held in fours. Integer weights stay packed, but a GATHER's table is widened."""
    shape = list(constant.type.shape or ())
    is_product = op.name in ("tfl.fully_connected", "tfl.batch_matmul")
    channels = 2 if is_product else 1
    count = math.prod(shape[:-channels]) * math.prod(n + -n % 4 for n in shape[-channels:])
    is_packed = shape and not constant.type.is_float and op.name != "tfl.gather"
    return count * (constant.type.bits if is_packed else 32) // 8


CONDITIONS = (
    *(outputs_unread_by, pad_merging, parts_meeting, finite_spare_lanes, sum_kept_apart),
    *(above_lowest, positive_base, max_buffer_bytes, shapes),
    *LIMITS,
)
