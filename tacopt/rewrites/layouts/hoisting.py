"""Moving slices toward the inputs, so that ops compute only the part that is used."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from tacopt.analysis.call_tree import CallTree
from tacopt.analysis.declining import Declined
from tacopt.analysis.operands import constant_view, shape_of
from tacopt.dialects import dense_of, is_absent
from tacopt.dialects.shapes.rules import NotKnown
from tacopt.ir import Block, Operation, Value
from tacopt.ir.elements import has_numpy_dtype
from tacopt.limits import MAX_REWRITTEN_SPLAT
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.driver import is_dead
from tacopt.rewrites.layouts.parts import Cut, Need, cut_shape, hull, need_of, taken_by
from tacopt.rewrites.layouts.views import replaceable_ops

_SLICES = ("tfl.slice", "tfl.strided_slice")
#: The highest rank that the kernel of a slice takes.
_MOST_AXES = 5


def hoist_slices(module: Operation, keep: Callable[[Operation], bool] = lambda op: False) -> None:
    """The ops for which `keep` is true stay, as does the model's interface."""
    for function in CallTree(module).uncalled:
        if any(op.name in _SLICES for op in function.body):
            free = filter(_is_plain, replaceable_ops(function.body, keep))
            _Hoisting(function.body, free).run()


def _is_plain(op: Operation) -> bool:
    types = [value.type for value in (*op.operands, *op.results) if not is_absent(value)]
    fit = (type.is_static and type.size and (type.rank or 0) <= _MOST_AXES for type in types)
    return len(op.results) == 1 and all(fit)


class _Hoisting:
    def __init__(self, block: Block, free: Iterable[Operation]) -> None:
        self._block = block
        #: The slices, and the ops of which only a part is used. The last op comes first.
        self._needs: dict[Operation, Need] = {}
        for op in reversed(list(free)):
            with suppress(Declined, NotKnown):
                self._note_need(op)
        #: For each result that is no longer computed whole, the part that is.
        self._parts: dict[Value, tuple[Value, Cut]] = {}

    def _note_need(self, op: Operation) -> None:
        if op.name in _SLICES:
            self._needs[op] = Need({}, {0: taken_by(op)})
        elif (wanted := self._used_part(op.result)) and (need := need_of(op, wanted)).result:
            self._needs[op] = need

    def _used_part(self, value: Value) -> Cut:
        needs = ((self._needs.get(user), at) for user, at in value.uses)
        first, *others = [need.operands.get(at, {}) if need else {} for need, at in needs] or [{}]
        for other in others:
            first = hull(value, first, other)
        return first

    def run(self) -> None:
        loose: set[Operation | None] = set()
        for op, need in reversed(self._needs.items()):
            if need.result or op.operands[0] in self._parts:
                loose.update([op], (value.op for value in op.operands))
                self._rebuild(op, need)
        for op in reversed(self._block):
            if op in loose and is_dead(op):
                op.erase()

    def _rebuild(self, op: Operation, need: Need) -> None:
        build = Builder(op)
        cuts = (need.operands.get(at, {}) for at in range(len(op.operands)))
        operands = [self._part(value, cut, build) for value, cut in zip(op.operands, cuts)]
        if op.name == "tfl.reshape" or op.name in _SLICES:
            shape = build.integers(cut_shape(op.result, need.result))
            new = build.op("tfl.reshape", operands[0], shape, element=op.result.type.element)
        else:
            new = build.again(op, *operands)
        build.insert()
        if need.result:
            self._parts[op.result] = new, need.result
        else:
            new.notes = op.result.notes
            op.result.replace_uses_with(new)

    def _part(self, value: Value, wanted: Cut, build: Builder) -> Value:
        source, held = self._parts.get(value, (value, {}))
        if wanted == held:
            return source
        axes, sizes = range(len(shape_of(value))), cut_shape(value, wanted)
        begin = [_start(wanted, axis) - _start(held, axis) for axis in axes]
        if not _is_small_constant(source):
            return build.op("tfl.slice", source, build.integers(begin), build.integers(sizes))
        index = tuple(slice(start, start + size) for start, size in zip(begin, sizes))
        return build.constant(constant_view(source, "operand")[index], source.type.element)


def _start(cut: Cut, axis: int) -> int:
    return cut[axis].start if axis in cut else 0


def _is_small_constant(value: Value) -> bool:
    is_small = (value.type.size or 0) <= MAX_REWRITTEN_SPLAT
    return is_small and dense_of(value) is not None and has_numpy_dtype(value.type.element)
