"""Unrolling recurrent ops whose state stays in the model, where an app can still reset it."""

from collections.abc import Callable

import numpy as np

from tacopt.analysis.operands import static_shape
from tacopt.dialects import is_state, tfl
from tacopt.ir import F32, UNIT, Operation, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.recurrent import unroll_recurrent

#: Storing a state costs two square matrices of its width.
_WIDEST = 512


def unroll_in_place(
    module: Operation, where: Callable[[Operation], bool], *, quantized: bool = False
) -> bool:
    """Unroll the float ops, or else the `quantized` ones in float. Says whether there were any."""

    def is_wanted(op: Operation) -> bool:
        is_quantized = any(value.type.quantization for value in op.operands)
        return is_quantized == quantized and _can_store(op) and where(op)

    finals = unroll_recurrent(module, quantized, is_wanted)
    for variable, final in finals.items():
        _store(*(_in_float(final, variable) if variable.type.quantization else (final, variable)))
    return bool(finals)


def _can_store(op: Operation) -> bool:
    """In these ops, the new state depends on every read of the old one, and so comes after it."""
    shapes = [value.type.shape or () for value in op.operands if is_state(value)]
    return op.name != "tfl.svdf" and all(len(it) == 2 and it[1] <= _WIDEST for it in shapes)


def _in_float(final: Value, variable: Value) -> tuple[Value, Value]:
    """Put a float variable in the place of a quantized one, which no app can see."""
    (dequantize,), quantize = variable.users, final.op
    assert variable.op and quantize
    build = Builder(variable.op)
    wide = build.constant(np.zeros(static_shape(variable)), F32)
    build.insert()[0].attributes[tfl.IS_VARIABLE] = UNIT
    real = quantize.operands[0]
    dequantize.replace_with([wide])
    quantize.erase()
    variable.op.erase()
    return real, wide


def _store(value: Value, variable: Value) -> None:
    """No op assigns to a variable tensor, but an RNN whose weights are the identity does."""
    assert variable.block and variable.type.shape
    (batch, width), build = variable.type.shape, Builder(variable.block.terminator)
    weights = np.eye(width), np.zeros((width, width)), np.zeros(width)
    step = build.reshape(value, (batch, 1, width))
    operands = step, *(build.constant(each, F32) for each in weights), variable
    build.op("tfl.unidirectional_sequence_rnn", *operands, like=step, time_major=False)
    build.insert()
