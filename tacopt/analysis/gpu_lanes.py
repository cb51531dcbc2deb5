"""What ends up in the lanes that a GPU adds to a tensor.

Channels are stored in fours. Elementwise ops compute on the spare lanes too, and an op that sums
over channels takes them in, trusting that they are zero or at least finite.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from tacopt.analysis.bounds import StandsFor
from tacopt.analysis.gpu_layout import LANES, channels_of, is_relabelling
from tacopt.analysis.operands import unwidened
from tacopt.dialects import dense_of, spec_of
from tacopt.ir import Operation, Value

#: How many ops back to look.
_DEPTH = 12
#: Stands for a number from the model's own data, which is taken to be harmless.
_SOME_NUMBER = 0.75
#: The GPU's maximum, minimum and tanh make a number of a NaN.
_FORMULAS: dict[str, Callable[..., float]] = {
    **{name: getattr(np, name) for name in ("abs", "add", "exp", "log", "sin", "sqrt", "square")},
    "div": np.divide,
    "floor_div": np.floor_divide,
    "floor_mod": np.mod,
    "maximum": np.fmax,
    "minimum": np.fmin,
    "mul": np.multiply,
    "neg": np.negative,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "squared_difference": lambda x, y: np.square(x - y),
    "sub": np.subtract,
    "tanh": lambda x: np.tanh(np.nan_to_num(x)),
    **dict.fromkeys(["relu", "relu6"], lambda x: np.fmax(x, 0)),
    **dict.fromkeys(["elu", "gelu", "hard_swish", "leaky_relu"], lambda x: x),
}
#: These carry a spoiled lane along, unless they work along the channels.
_CARRIERS = (
    *("average_pool_2d", "depthwise_conv_2d", "resize_bilinear", "resize_nearest_neighbor"),
    *("concatenation", "gather", "pack", "pad", "slice", "split", "strided_slice", "tile"),
)


def spoiled_operands(op: Operation) -> list[int]:
    """The positions of the operands whose channels `op` sums over, if their lanes are spoiled."""
    summed = (0, 1) if op.name == "tfl.fully_connected" else (spec_of(op).data,)
    return [at for at, each in enumerate(op.operands) if at in summed and _is_spoiled(each)]


def _is_spoiled(value: Value) -> bool:
    """Whether the spare lanes of `value` hold an infinity or a NaN, as after 0 / 0 or log(0)."""
    return not np.isfinite(spare_lane(value))


def spare_lane(value: Value) -> float:
    """What the spare lanes of `value` hold; 0 if it has none."""

    @cache
    def lane(value: Value, depth: int) -> float:
        if note := value.note(StandsFor):
            return lane(note.original, depth)
        if value.op is None or not value.type.is_float or not depth:
            return 0.0
        return _result_lane(value.op, lambda each: lane(each, depth - 1))

    if channels_of(value) % LANES == 0:
        return 0.0
    with np.errstate(all="ignore"):
        return lane(value, _DEPTH)


def _result_lane(op: Operation, lane: Callable[[Value], float]) -> float:
    name = op.name.removeprefix("tfl.")
    if name in _FORMULAS:
        found = _FORMULAS[name](*(_operand_lane(op, each, lane) for each in op.operands))
    elif is_relabelling(op) or (name in _CARRIERS and _keeps_channels(op)):
        found = sum(map(lane, op.operands))
    else:
        return _SOME_NUMBER if spec_of(op).elementwise and name != "dequantize" else 0.0
    is_clamped = op.get("fused_activation_function", "NONE") != "NONE"
    return float(np.fmax(found, 0) if is_clamped else found)


def _keeps_channels(op: Operation) -> bool:
    data, result = op.operands[spec_of(op).data], op.results[0]
    is_along_them = op.get("axis") in (-1, (result.type.rank or 0) - 1)
    return channels_of(data) == channels_of(result) and not is_along_them


def _operand_lane(op: Operation, operand: Value, lane: Callable[[Value], float]) -> np.float64:
    dense = dense_of(unwidened(operand))
    if dense and dense.type.size == 1 and operand.type.is_float:
        return np.float64(dense.array().flat[0])
    own = (operand.type.shape or (1,))[-1] if dense else channels_of(operand)
    if own == 1 < channels_of(op.result):
        return np.float64(_SOME_NUMBER)
    return np.float64(0.0 if dense else lane(operand))
