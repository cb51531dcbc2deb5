"""Whole powers. A GPU takes x ^ y for exp(y * log(x)), which needs a positive x."""

from functools import reduce

import numpy as np

from tacopt.analysis.declining import require
from tacopt.analysis.gpu_data_faults import is_risky_power
from tacopt.analysis.operands import constant_array, unwidened
from tacopt.backends.protocol import Array
from tacopt.ir import F32, Operation, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.regrouping import result_shape

#: The rounding error of a product grows with the number of its factors.
_MOST_FACTORS = 16


def _whole_exponents(op: Operation) -> Array:
    require(op.result.type.element is F32, "it is not float32")
    exponents = constant_array(unwidened(op.operands[1]), "exponent")
    require(is_risky_power(op, safe=()), "no whole exponent meets a base that may not be positive")
    return exponents.astype(np.float32)


@lowering("tfl.pow", Exactness.ROUNDING)
def power_as_products(op: Operation, build: Builder) -> Value:
    """x ^ n = x * ... * x, or (1 / x) ^ -n, for one small whole n"""
    exponents, factor = _whole_exponents(op), op.operands[0]
    require(exponents.size == 1, "there are several exponents")
    count = abs(int(exponents.item()))
    require(0 < count <= _MOST_FACTORS, "the exponent is zero, or large")
    if exponents.item() < 0:
        factor = build.op("tfl.div", build.constant(1, F32), factor)
    squares = [factor]
    while 1 << len(squares) <= count:
        squares.append(build.op("tfl.mul", squares[-1], squares[-1]))
    factors = (square for bit, square in enumerate(squares) if count >> bit & 1)
    product = reduce(lambda left, right: build.op("tfl.mul", left, right), factors)
    return build.reshape(product, result_shape(op))


@lowering("tfl.pow", Exactness.ROUNDING)
def power_of_magnitude(op: Operation, build: Builder) -> Value:
    """x ^ n = abs(x) ^ n, negated where x is negative and n is odd, for whole constants n"""
    exponents, (base, exponent) = _whole_exponents(op), op.operands
    magnitude, is_odd = build.op("tfl.abs", base), exponents % 2 == 1
    if not exponents.all():
        magnitude = build.op("tfl.maximum", build.constant(exponents == 0, F32), magnitude)
    power = build.op("tfl.pow", magnitude, exponent)
    if not is_odd.any():
        return power
    if (exponents[is_odd] < 0).any():  # These tell -0 from 0, as only the reciprocal does.
        base = build.op("tfl.minimum", base, build.op("tfl.div", build.constant(1, F32), base))
    is_negative = build.op("tfl.less", base, build.constant(0, F32))
    flips = build.op("tfl.cast", is_negative, element=F32)
    flips = build.op("tfl.mul", flips, build.constant(-2 * is_odd, F32))
    return build.op("tfl.mul", power, build.op("tfl.add", flips, build.constant(1, F32)))
