"""Unrolling recurrent ops whose state stays in the model, where an app can still reset it."""

from collections.abc import Callable

import numpy as np

from tacopt.dialects import is_state
from tacopt.ir import F32, Operation, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.recurrent import unroll_recurrent

#: Storing a state costs two square matrices of its width.
_WIDEST = 512


def unroll_in_place(module: Operation, where: Callable[[Operation], bool]) -> bool:
    """Whether any op was unrolled."""
    finals = unroll_recurrent(module, where=lambda op: _can_store(op) and where(op))
    for variable, final in finals.items():
        _store(final, variable)
    return bool(finals)


def _can_store(op: Operation) -> bool:
    """In these ops, the new state depends on every read of the old one, and so comes after it."""
    types = [value.type for value in op.operands if is_state(value)]
    fits = all(
        it.element is F32 and it.rank == 2 and it.shape[1] <= _WIDEST for it in types if it.shape
    )
    return fits and op.name != "tfl.svdf"


def _store(value: Value, variable: Value) -> None:
    """No op assigns to a variable tensor, but an RNN whose weights are the identity does."""
    assert variable.block and variable.type.shape
    (batch, width), build = variable.type.shape, Builder(variable.block.terminator)
    weights = np.eye(width), np.zeros((width, width)), np.zeros(width)
    step = build.reshape(value, (batch, 1, width))
    operands = step, *(build.constant(each, F32) for each in weights), variable
    build.op("tfl.unidirectional_sequence_rnn", *operands, like=step, time_major=False)
    build.insert()
