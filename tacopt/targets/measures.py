"""The counts that a target file may price. Each is None where a dynamic shape hides it."""

import math

from tacopt.ir import DYNAMIC, Operation
from tacopt.registry import Registry
from tacopt.targets.model import Measure


def tac_arithmetic(op: Operation) -> float | None:
    """Twice the weights for each position in the result, plus the result if there is a bias."""
    if len(op.operands) < 3 or not op.results:
        return None
    weights, bias, result = op.operands[1].type, op.operands[2].type, op.results[0].type
    if weights.size is None or result.shape is None or DYNAMIC in result.shape:
        return None
    additions = math.prod(result.shape) if bias.is_static else 0
    return 2 * weights.size * math.prod(result.shape[:-1]) + additions


def output_elements(op: Operation) -> float | None:
    """The elements of all results."""
    return _total([type.size for type in op.result_types])


def input_elements(op: Operation) -> float | None:
    """The elements of all operands, parameters such as a shape included."""
    return _total([type.size for type in op.operand_types])


def _total(sizes: list[int | None]) -> int | None:
    return None if None in sizes else sum(size or 0 for size in sizes)


_BUILT_IN: list[Measure] = [tac_arithmetic, output_elements, input_elements]

MEASURES = Registry("measure", {measure.__name__: measure for measure in _BUILT_IN})
