"""When an accelerator adds two tensors inside the reduction that reads their sum.

The sum is then never written, and a maximum or a minimum starts from one of the two terms.
"""

from tacopt.analysis.bounds import StandsFor
from tacopt.analysis.gpu_layout import layout
from tacopt.analysis.tensors import is_fixed
from tacopt.dialects import func
from tacopt.ir import Operation, Value, shapes_agree

_EXTREMES = ("tfl.reduce_max", "tfl.reduce_min")
#: The accelerator drops these where they change nothing, as it does reshapes that cancel.
_DROPPED = ("concatenation", "resize_bilinear", "resize_nearest_neighbor", "slice", "strided_slice")


def is_fused_wrongly(reduction: Operation) -> bool:
    chain = _back_to_sum(reduction.operands[0]) if _is_reduction(reduction) else []
    if not chain or not _have_one_layout(chain[0], chain[-1]):
        return False
    return reduction.name in _EXTREMES or any(map(func.is_returned, chain))


def _is_reduction(op: Operation) -> bool:
    """An average over the whole image is taken for a mean."""
    if op.name != "tfl.average_pool_2d":
        return True
    window = op.get("filter_height"), op.get("filter_width")
    return shapes_agree(_layout(op.operands[0])[1:3], window)


def _back_to_sum(value: Value) -> list[Value]:
    """The tensors from `value` back to a sum, each with a single reader; or else none."""
    chain = [value]
    while sum(user.name != func.RETURN for user, _ in chain[-1].uses) == 1:
        note, op = chain[-1].note(StandsFor), chain[-1].op
        if note:
            chain.append(note.original)
        elif op and _is_dropped(op):
            chain.append(op.operands[0])
        else:
            return chain if op and _is_plain_sum(op) else []
    return []


def _is_dropped(op: Operation) -> bool:
    is_idle = op.name.removeprefix("tfl.") in _DROPPED and op.operands[0].type is op.result.type
    return is_idle or op.name == "tfl.reshape"


def _is_plain_sum(op: Operation) -> bool:
    """A float constant becomes a part of the op, where an integer one stays a tensor."""
    if op.name not in ("tfl.add", "tfl.add_n") or op.result.type.quantization:
        return False
    terms = {each for each in op.operands if not (is_fixed(each) and each.type.is_float)}
    is_plain = op.get("fused_activation_function", "NONE") == "NONE"
    return is_plain and len(terms) == 2 and _have_one_layout(*terms)


def _have_one_layout(first: Value, second: Value) -> bool:
    return shapes_agree(_layout(first), _layout(second))


def _layout(value: Value) -> tuple[int, ...]:
    return layout(value.type.shape or ())
