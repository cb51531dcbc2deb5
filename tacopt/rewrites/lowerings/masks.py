"""Softmaxes of masked logits, without the infinities that float16 makes of a mask.

No fixed mask is both finite in float16 and low enough for all scores, so each row gets its own.
"""

import math
from typing import NamedTuple

import numpy as np

from tacopt.analysis.arithmetic import is_guarded, kind_of, peeled, with_factors
from tacopt.analysis.bounds import MOVED, StandsFor, is_whole
from tacopt.analysis.declining import Declined, require
from tacopt.analysis.masks import VAST, Masks
from tacopt.analysis.operands import constant_array, shape_of, unwidened
from tacopt.dialects import dense_of
from tacopt.ir import F32, Operation, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering
from tacopt.rewrites.lowerings.broadcasts import stretched
from tacopt.rewrites.scaling import beside, factors_of, reduced, scaled

_FLOAT32_MAX = float(np.finfo(np.float32).max)
#: The exponential of this much below the greatest logit is zero in float32.
_VANISHING = 128.0
#: Steps of float32 that show in a softmax, and to which float16 can round the scores.
_COARSE = 2.0**-5, 2.0**14
#: The CPU's plain kernels for these give the lowest float in place of -inf.
_SATURATING = ("tfl.add", "tfl.sub", "tfl.mul", "tfl.div")


class _Parts(NamedTuple):
    """Logits as `scores + level * the mask's size`. Either may be broadcast. None is zero."""

    scores: Value | None
    level: Value | None


class _Separation:
    """Builds the two parts of each value that holds a mask."""

    def __init__(self, logits: Value, build: Builder) -> None:
        self.masks, self._build = Masks(logits), build
        self._parts: dict[Value, _Parts] = {}
        #: Whether a mask is added to scores, and does not just replace them.
        self.is_added = False

    def parts(self, value: Value) -> _Parts:
        if value not in self._parts:
            sizes = self.masks.sizes(value)
            require(len(sizes) < 2 and math.inf not in sizes, "the masks differ, or are infinite")
            self._parts[value] = self._split(value, *sizes) if sizes else _Parts(value, None)
        return self._parts[value]

    def _split(self, value: Value, size: float) -> _Parts:
        op, build, name = value.op, self._build, kind_of(value)
        assert op is not None
        if dense_of(unwidened(value)):
            held = constant_array(unwidened(value), "mask").astype(np.float64)
            is_mask = np.abs(held) > VAST
            rest, level = np.where(is_mask, 0, held), np.where(is_mask, held / size, 0)
            return _Parts(
                build.constant(rest, F32) if rest.any() else None, build.constant(level, F32)
            )
        if found := with_factors(value):
            data, sign = found[0], math.copysign(1, found[1])
            scores, levels = self.parts(data) if self.masks.sizes(data) else (None, data)
            return _Parts(
                scores and scaled(scores, found[1], build), levels and scaled(levels, sign, build)
            )
        if name in ("tfl.add", "tfl.sub"):
            left, right = map(self.parts, op.operands)
            self.is_added |= bool((left.scores and right.level) or (left.level and right.scores))
            return _Parts(*(self._joined(name, *pair) for pair in zip(left, right)))
        require(name in MOVED and len(op.results) == 1, f"the mask passes through {op.name}")
        columns = zip(*map(self.parts, op.operands[MOVED[name]]))
        return _Parts(*(self._moved(op, parts) if any(parts) else None for parts in columns))

    def _joined(self, name: str, left: Value | None, right: Value | None) -> Value | None:
        if left and right:
            return self._build.op(name, left, right)
        return self._build.op("tfl.neg", right) if right and name == "tfl.sub" else left or right

    def _moved(self, op: Operation, parts: tuple[Value | None, ...]) -> Value:
        build, operands, data = self._build, list(op.operands), MOVED[op.name]
        filled = [part or build.constant(0, F32) for part in parts]
        if op.name in ("tfl.select", "tfl.select_v2"):
            is_alike = op.name == "tfl.select_v2" or operands[0].type.rank == op.result.type.rank
            require(is_alike, "the condition picks whole rows")
            return build.op("tfl.select_v2", operands[0], *filled)
        operands[data] = (
            stretched(new, shape_of(old), build) for new, old in zip(filled, operands[data])
        )
        return build.again(op, *operands)


def _along_rows(name: str, value: Value, build: Builder) -> Value:
    require(shape_of(value), "a scalar has no rows")
    return reduced(name, value, [len(shape_of(value)) - 1], build)


def _saturated(level: Value, size: float, build: Builder) -> Value:
    """The CPU's arithmetic stops at the largest float, so that two such masks are as one."""
    most = _FLOAT32_MAX / size
    most = math.ceil(most) if is_whole(level) else most
    if most > VAST:
        return level
    return beside("tfl.minimum", beside("tfl.maximum", level, -most, build), most, build)


def _absorbed(scores: Value, peak: Value, top: Value, size: float, build: Builder) -> Value:
    """What float32 leaves of the scores in a row that has a mask added to each of them."""
    step = 2.0 ** (math.frexp(size)[1] - 24)
    if step < _COARSE[0]:
        return scores
    is_masked = beside("tfl.greater_equal", build.op("tfl.abs", top), 1, build)
    if step <= _COARSE[1]:
        rounded = scaled(build.op("tfl.round", scaled(scores, 1 / step, build)), step, build)
        return build.op("tfl.select_v2", is_masked, rounded, scores)
    is_lost = build.op("tfl.logical_and", is_masked, beside("tfl.less", peak, step / 2, build))
    return build.op("tfl.select_v2", is_lost, build.constant(0, F32), scores)


def _penalty(gap: Value, depth: Value, size: float, build: Builder) -> Value:
    """`gap * size`, or something less that is still `depth` or more."""
    if is_whole(gap):
        return build.op("tfl.mul", gap, beside("tfl.minimum", depth, size, build))
    for factor in factors_of(size):
        gap = build.op("tfl.minimum", gap, scaled(depth, 1 / factor, build))
        gap = scaled(gap, factor, build)
    return gap


def _positive_beta(op: Operation) -> float:
    require(op.operands[0].type.element is F32 is op.result.type.element, "it is not float32")
    require(0 < op.get("beta") < math.inf, "beta is not a positive number")
    return float(op.get("beta"))


@lowering("softmax", Exactness.ROUNDING, fuses=("add", "sub", "mul", "div", *MOVED))
def finite_mask(op: Operation, build: Builder) -> Value:
    """softmax(x + mask) = softmax(x + a mask that is only as low as the row's scores need)"""
    (logits,), margin = op.operands, _VANISHING / _positive_beta(op)
    separation = _Separation(logits, build)
    scores, level = separation.parts(logits)
    if scores is None or level is None:
        raise Declined("the logits are not scores with a mask")
    (size,) = separation.masks.sizes(logits)
    level = _saturated(level, size, build)
    top = _along_rows("tfl.reduce_max", level, build)
    peak = _along_rows("tfl.reduce_max", build.op("tfl.abs", scores), build)
    if separation.is_added:
        scores = _absorbed(scores, peak, top, size, build)
    # Two scores differ by twice the peak at most. The rest is a margin that rounding cannot take.
    depth = scaled(beside("tfl.maximum", peak, 2 * margin, build), 2.5, build)
    penalty = _penalty(build.op("tfl.sub", top, level), depth, size, build)
    return build.again(op, build.op("tfl.sub", scores, penalty), like=op.result)


def _in_model(value: Value) -> Value:
    """An op is tried on a copy, whose operands do not show where they come from."""
    return note.original if (note := value.note(StandsFor)) else value


def _is_saturated(value: Value) -> bool:
    return kind_of(peeled(value)[0]) in _SATURATING


@lowering("softmax", Exactness.ROUNDING)
def clamp_logits(op: Operation, build: Builder) -> Value:
    """softmax(x) = softmax(x - max(x), raised to -128), for logits that may be infinite"""
    (logits,), floor = op.operands, -_VANISHING / _positive_beta(op)
    require(not is_guarded(logits), "they are clamped already")
    top = _along_rows("tfl.reduce_max", logits, build)
    shifted = build.op("tfl.sub", logits, top)
    original = _in_model(logits)
    is_infinite = Masks(original).sizes(original) == {math.inf}
    # A row of -inf gives NaN on the CPU, and must still, unless arithmetic has stopped it at the
    # lowest float. Then the row is even, as it is where -inf is only float16's finite mask.
    if not is_infinite or _is_saturated(original):
        level = top if is_infinite else beside("tfl.maximum", top, -_FLOAT32_MAX, build)
        is_top = build.op("tfl.equal", logits, level)
        shifted = build.op("tfl.select_v2", is_top, build.constant(0, F32), shifted)
    is_low = beside("tfl.less", shifted, floor, build)
    return build.again(op, build.op("tfl.select_v2", is_low, build.constant(floor, F32), shifted))


@lowering("softmax", Exactness.BITWISE)
def saturate_logits(op: Operation, build: Builder) -> Value:
    """softmax(x) = softmax(maximum(x, the lowest float)), as the plain kernels have made x"""
    (logits,) = op.operands
    require(logits.type.element is F32, "it is not float32")
    require(_is_saturated(_in_model(logits)), "its input is not the result of arithmetic")
    return build.again(op, beside("tfl.maximum", logits, -_FLOAT32_MAX, build))
