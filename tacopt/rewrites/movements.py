"""Moving the elements of a tensor of any rank, with reshapes and ops of rank 4 alone."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, combinations, pairwise, permutations
from math import prod
from typing import TypeVar

from tacopt.analysis.declining import require
from tacopt.analysis.operands import shape_of
from tacopt.ir import DYNAMIC, F32, Shape, Value
from tacopt.limits import MAX_FOLD_GROWTH
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.regrouping import RANK, Grouping, around, reshaped

_Change = TypeVar("_Change")

#: LiteRT's own limit for a transpose. The search for steps grows with the cube of this.
_MOST_RUNS = 8


def require_movable(value: Value) -> None:
    """Decline the element types that some kernel for moving elements lacks."""
    type = value.type
    is_integer = type.is_integer and not str(type.element).startswith("u")
    is_common = type.element is F32 or (is_integer and type.bits in (1, 8, 32, 64))
    is_byte = (type.is_integer or type.quantization) and type.bits == 8
    require(is_common or is_byte, f"not every kernel takes {type.element}")


def _in_steps(
    value: Value,
    changes: Mapping[int, _Change],
    unchanged: _Change,
    emit: Callable[[Value, list[_Change]], Value],
    build: Builder,
) -> Value:
    """Change axes independently of each other, as many at a time as rank 4 has room for.

    `emit` builds an op from its operand and a change for each of the four axes.
    """
    shape = list(shape_of(value))
    pending = [axis for axis, change in changes.items() if change != unchanged]
    while pending:
        now = pending
        while not (grouping := around(tuple(shape), now)).fits(now):
            now = now[:-1]
        step = [unchanged] * RANK
        for axis in now:
            step[grouping.place(axis)] = changes[axis]
        value = emit(reshaped(value, grouping.shape(tuple(shape)), build), step)
        for axis in now:
            shape[axis] = shape_of(value)[grouping.place(axis)]
        pending = pending[len(now) :]
    return reshaped(value, shape, build)


def padded(
    value: Value,
    amounts: Sequence[tuple[int, int]],
    build: Builder,
    name: str = "tfl.pad",
    *rest: Value,
    **attributes: object,
) -> Value:
    def emit(part: Value, step: list[tuple[int, int]]) -> Value:
        return build.ops(name, [part, build.integers(step), *rest], [None], None, **attributes)[0]

    return _in_steps(value, dict(enumerate(amounts)), (0, 0), emit, build)


def padded_in_rows(value: Value, amounts: Sequence[tuple[int, int]], build: Builder) -> Value:
    """A pad whose innermost loop is long, however few channels there are."""
    shape = shape_of(value)
    last = max((axis for axis, edges in enumerate(amounts) if any(edges)), default=None)
    if last is None:
        return value
    require(min(shape[1:] + shape[last:]) > 0, "a dimension is dynamic or empty")
    inner, (before, after) = prod(shape[last + 1 :]), amounts[last]
    rows = build.reshape(value, (*shape[:last], shape[last] * inner))
    rows = build.op(
        "tfl.pad", rows, build.integers([*amounts[:last], (before * inner, after * inner)])
    )
    return build.reshape(
        rows, (*shape_of(rows)[:last], shape[last] + before + after, *shape[last + 1 :])
    )


def tiled(value: Value, multiples: Sequence[int], build: Builder) -> Value:
    def emit(part: Value, step: list[int]) -> Value:
        return build.op("tfl.tile", part, build.integers(step))

    require(0 not in multiples, "the tensor is empty")
    return _in_steps(value, dict(enumerate(multiples)), 1, emit, build)


def sliced(value: Value, ranges: Mapping[int, range], build: Builder) -> Value:
    """Keep a rising range of indices along some axes."""

    def emit(part: Value, step: list[range | None]) -> Value:
        kept = [each or range(size) for each, size in zip(step, shape_of(part))]
        begin = build.integers([each.start for each in kept])
        # LiteRT sizes a plain slice of a dynamic shape at run time, which accelerators refuse.
        if part.type.is_static and all(each.step == 1 for each in kept):
            return build.op("tfl.slice", part, begin, build.integers(list(map(len, kept))))
        end = build.integers([each[-1] + 1 if each else 0 for each in kept])
        strides = build.integers([each.step for each in kept])
        open_ended = sum(1 << axis for axis, each in enumerate(kept) if each.stop == DYNAMIC)
        return build.op("tfl.strided_slice", part, begin, end, strides, end_mask=open_ended)

    require(all(ranges.values()), "the result is empty")
    shape = shape_of(value)
    changes: dict[int, range | None] = {
        axis: kept if len(kept) > 1 else range(kept[0], kept[0] + 1)
        for axis, kept in ranges.items()
        if len(kept) != shape[axis]
    }
    return _in_steps(value, changes, None, emit, build)


def require_listable(size: int) -> None:
    """Decline a dimension that cannot have a constant index for each of its elements."""
    require(size > 0, "a dimension that changes is dynamic or empty")
    require(4 * size <= MAX_FOLD_GROWTH, "the indices would be too many")


def picked(value: Value, axis: int, indices: Sequence[int], build: Builder) -> Value:
    """Take any `indices` along one axis."""
    shape = shape_of(value)
    require_listable(len(indices))
    require_movable(value)
    grouping = around(shape, [axis])
    operands = grouping.of(value, build), build.integers(indices)
    result = build.op("tfl.gather", *operands, axis=grouping.place(axis))
    return build.reshape(result, (*shape[:axis], len(indices), *shape[axis + 1 :]))


def transposed(value: Value, order: Sequence[int], build: Builder) -> Value:
    shape = shape_of(value)
    require(0 not in shape, "the tensor is empty")
    wanted = [axis for axis in order if shape[axis] != 1]
    current = sorted(wanted)
    while current != wanted:
        blocks, step = _next_step(current, wanted)
        missing = RANK - len(blocks)
        grouping = Grouping([[] for _ in range(missing)] + blocks)
        permutation = build.integers([*range(missing), *(missing + place for place in step)])
        value = build.op(
            "tfl.transpose", reshaped(value, grouping.shape(shape), build), permutation
        )
        current = [axis for place in step for axis in blocks[place]]
    return reshaped(value, [shape[axis] for axis in order], build)


def _runs(current: list[int], wanted: list[int]) -> list[list[int]]:
    """Cut `current` wherever two neighbours must part."""
    staying = set(pairwise(wanted))
    cuts = [place for place, pair in enumerate(pairwise(current), 1) if pair not in staying]
    return [current[start:stop] for start, stop in pairwise([0, *cuts, len(current)])]


def _next_step(current: list[int], wanted: list[int]) -> tuple[list[list[int]], Shape]:
    """Up to four blocks of axes, and the order for them that leaves the fewest runs.

    Some order always joins two runs, so the steps come to an end.
    """
    runs = _runs(current, wanted)
    require(len(runs) <= _MOST_RUNS, f"more than {_MOST_RUNS} dimensions move")

    def choices() -> Iterator[tuple[list[list[int]], Shape]]:
        for cuts in combinations(range(1, len(runs)), min(len(runs), RANK) - 1):
            blocks = [list(chain(*runs[a:b])) for a, b in pairwise([0, *cuts, len(runs)])]
            yield from ((blocks, step) for step in permutations(range(len(blocks))))

    def cost(choice: tuple[list[list[int]], Shape]) -> tuple[int, bool]:
        blocks, step = choice
        after = [axis for place in step for axis in blocks[place]]
        # Moving the innermost axis is the slow kind of transpose.
        return len(_runs(after, wanted)), after[-1] != current[-1]

    return min(choices(), key=cost)
