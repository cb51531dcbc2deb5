"""Whether the parts of a split meet in a way that an accelerator's fusions get wrong."""

from typing import Literal

from tacopt.analysis.gpu_layout import is_relabelling, layout
from tacopt.analysis.tensors import is_fixed
from tacopt.dialects import func, spec_of
from tacopt.dialects.shapes.rules import replaced
from tacopt.ir import Operation, Value

Meeting = Literal["none", "fused", "reordered"]


def meeting_of(op: Operation) -> Meeting:
    """`reordered` parts are put together again, in the shape that they were taken from."""
    if len(op.results) < 2 or not op.results[0].type.is_float or _is_reshaped_inside(op):
        return "none"
    if joiner := _joiner(op):
        whole = op.operands[spec_of(op).data].type
        is_restored = joiner.result.type is whole and set(joiner.operands) == set(op.results)
        return "reordered" if is_restored else "fused"
    return "fused" if _first_part_meets_another(op) else "none"


def _is_reshaped_inside(op: Operation) -> bool:
    """An unpack is a split, and then a reshape of each part unless that would move nothing."""
    if op.name != "tfl.unpack":
        return False
    whole, part, axis = op.operands[0].type.shape or (), op.results[0].type.shape, op.get("axis")
    if part is None or not -len(whole) <= axis < len(whole):
        return True
    return layout(replaced(whole, axis % len(whole), 1)) != layout(part)


def _joiner(op: Operation) -> Operation | None:
    """The op that joins parts and nothing else, if no other op reads any."""
    readers = {user for part in op.results for user in part.users if user.name != func.RETURN}
    if len(readers) != 1:
        return None
    (reader,) = readers
    parts = set(reader.operands)
    is_joining = reader.name in ("tfl.add", "tfl.concatenation", "tfl.pack")
    return reader if is_joining and len(parts) > 1 and parts.issubset(op.results) else None


def _first_part_meets_another(op: Operation) -> bool:
    """Elementwise ops on the first part run within the split, before the others are written."""
    value = op.results[0]
    while len(readers := set(value.users)) == 1:
        (reader,) = readers
        if not _is_fused_onto(value, reader):
            break
        if any(_relabelled(each) in op.results[1:] for each in reader.operands):
            return True
        value = reader.result
    return False


def _is_fused_onto(value: Value, op: Operation) -> bool:
    if is_relabelling(op):
        return True
    if not spec_of(op).elementwise or op.result.type.shape != value.type.shape:
        return False
    computed = [each for each in op.operands if not is_fixed(each)]
    if op.name == "tfl.mul" and all(each.op is value.op for each in computed):
        # Of two alike that are ready at the same moment, a product follows the second.
        return computed[-1] is value or computed[-1].type is not value.type
    return computed[0] is value or op.name in ("tfl.add", "tfl.mul")


def _relabelled(value: Value) -> Value:
    while value.op and is_relabelling(value.op):
        value = value.op.operands[0]
    return value
