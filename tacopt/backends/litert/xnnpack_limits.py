"""The conditions that only XNNPACK puts on an op."""

from tacopt.analysis.operands import as_stored
from tacopt.dialects import integers_of, is_absent, is_constant
from tacopt.ir import Operation
from tacopt.targets.tensors import role_of

#: For each op, the range of an operand's scale, or of the operands' product, over the result's.
_SCALE_RATIOS = {"tfl.add": (2**-10, 2**8), "tfl.sub": (2**-10, 2**8), "tfl.mul": (2**-16, 2**8)}


def part_count(op: Operation, limits: tuple[int, int]) -> str | None:
    """The number of tensors that it joins, or splits into, is within these limits."""
    count = len(op.operands if op.name == "tfl.concatenation" else op.results)
    return None if limits[0] <= count <= limits[1] else f"it has {count} parts"


def unit_steps(op: Operation, applies: bool) -> str | None:
    """As a strided slice, it takes every element between its bounds."""
    steps = integers_of(op.operands[-1]) if applies else [1]
    return None if steps is not None and set(steps) <= {1} else "a stride is not 1"


def windows_touch(op: Operation, applies: bool) -> str | None:
    """As a pool, it has no stride beyond its window."""
    pairs = ("stride_h", "filter_height"), ("stride_w", "filter_width")
    skips = applies and any(op.get(stride) > op.get(window) for stride, window in pairs)
    return "its stride is larger than its window" if skips else None


def scales_near(op: Operation, applies: bool) -> str | None:
    """As a quantized sum or product, its operands' scales are near enough to its result's."""
    types = [type.quantization for type in (*op.operand_types, *op.result_types)]
    if not applies or op.name not in _SCALE_RATIOS or not all(types):
        return None
    left, right, result = (type.scales[0] for type in types if type)
    low, high = _SCALE_RATIOS[op.name]
    scales = [left * right] if op.name == "tfl.mul" else [left, right]
    is_near = all(low * result <= scale < high * result for scale in scales)
    return None if is_near else "the scales of its operands are too far from that of its result"


def read_only_by(op: Operation, names: tuple[str, ...]) -> str | None:
    """Its results are read by one op, which is one of these."""
    users = [user.name.removeprefix("tfl.") for result in op.results for user in result.users]
    return None if len(users) == 1 and users[0] in names else "another op reads its result"


def stored_operands(op: Operation, positions: tuple[int, ...]) -> str | None:
    """The operands at these positions are constants, which may be quantized or sparse."""
    for operand in (op.operands[at] for at in positions if at < len(op.operands)):
        source = as_stored(operand)
        if not (is_constant(source) or is_absent(source) or source.defined_by("tfl.densify")):
            return f"{role_of(op, operand)} is not constant"
    return None


LIMITS = stored_operands, read_only_by, part_count, unit_steps, windows_touch, scales_near
