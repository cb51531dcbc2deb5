"""Applying lowerings: one to one op, or several until nothing changes."""

from collections.abc import Callable, Iterable, Sequence

from tacopt.analysis.declining import Declined, require
from tacopt.dialects import has_side_effects, is_constant, is_state, retype, spec_of
from tacopt.dialects.shapes import ShapeError, check_shapes
from tacopt.ir import Block, CompileError, Operation, Value, shapes_agree
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lineage import record_step
from tacopt.rewrites.lowering import Lowering

#: Lowerings that undo each other would never finish. No op needs nearly this many in a row.
_MOST_GENERATIONS = 256


def apply_lowering(lowering: Lowering, op: Operation) -> list[Operation]:
    """Replace `op`, and return the new ops. Raises `Declined`, having changed nothing."""
    if flaw := _flaw(op):
        raise Declined(flaw)
    return _replace(lowering, op)


def would_apply(lowering: Lowering, op: Operation) -> bool:
    """Whether `lowering` builds a replacement for `op`, which stays as it is."""
    try:
        values_needed(lowering, op)
    except Declined:
        return False
    return True


def values_needed(lowering: Lowering, op: Operation) -> set[Value]:
    """The values that the replacement of `op` would read. Changes nothing, or raises `Declined`."""
    if flaw := _flaw(op):
        raise Declined(flaw)
    build, values = _attempt(lowering, op)
    read = {*values, *(value for new in build.built for value in new.operands)}
    read.difference_update(result for new in build.built for result in new.results)
    build.discard()
    return read


def _flaw(op: Operation) -> str | None:
    """Why no lowering may be shown `op`, if that is so."""
    for type in (*op.operand_types, *op.result_types):
        if not type.has_numpy_shape:
            return "a tensor is far too large"
        if type is type.quantization:
            return "a quantized value is not a tensor"
    try:
        check_shapes(op)
    except ShapeError as error:
        return str(error)
    return None


def _attempt(lowering: Lowering, op: Operation) -> tuple[Builder, list[Value]]:
    build = Builder(op)
    try:
        built = lowering.build(op, build)
        values = [built] if isinstance(built, Value) else list(built)
        _check_replacement(op, values, build)
        _check_state(op, values, build)
    except (Declined, ShapeError) as reason:
        build.discard()
        raise Declined(str(reason)) from None
    return build, values


def _replace(lowering: Lowering, op: Operation) -> list[Operation]:
    build, values = _attempt(lowering, op)
    build.insert()
    for old, value in reversed(list(zip(op.results, values))):
        if value.op in build.built:
            # Users, and perhaps a function's signature, rely on the type; people, on the name.
            retype(value, old.type)
            value.notes = old.notes
    record_step(lowering, op, build.built)
    op.replace_with(values)
    return build.built


def _check_replacement(op: Operation, values: Sequence[Value], build: Builder) -> None:
    for old, new in zip(op.results, values, strict=True):
        if new.type is not old.type:
            fits = new.type.element is old.type.element
            fits = fits and shapes_agree(new.type.shape, old.type.shape)
            retypable = new.op in build.built and not is_constant(new) and values.count(new) == 1
            require(fits and retypable, f"the result would be {new.type}, not {old.type}")


def _check_state(op: Operation, values: Sequence[Value], build: Builder) -> None:
    """A variable tensor changes, so it must be read at the same moment as before."""
    read = {value for new in build.built for value in new.operands}.difference(op.inputs())
    outside = (value for value in (*values, *read) if value.op not in build.built)
    require(not any(map(is_state, outside)), "it would read a variable tensor at a later time")


def is_dead(op: Operation) -> bool:
    for result in op.results:
        if result.uses:
            return False
    return not spec_of(op).terminator and not has_side_effects(op)


def index_by_root(lowerings: Iterable[Lowering]) -> dict[str, list[Lowering]]:
    by_root: dict[str, list[Lowering]] = {}
    for each in lowerings:
        for root in each.roots:
            by_root.setdefault(root, []).append(each)
    return by_root


def apply_lowerings(
    scope: Operation,
    lowerings: Iterable[Lowering],
    where: Callable[[Operation, Lowering], bool] | None = None,
) -> list[str]:
    """Apply `lowerings` within `scope` until none applies, and return the names of those applied.

    As MLIR's greedy driver does, this also removes dead ops, and merges equal constants and hoists
    them. Where several lowerings apply to an op, the first in the list that `where` allows wins.
    """
    by_root = index_by_root(lowerings)
    applied: dict[str, None] = {}
    # A stack, with each op's count of rewrites that led to it. The first op is on top.
    pending = dict.fromkeys(reversed(list(scope.walk())[1:]), 0)
    while pending:
        op, generation = pending.popitem()
        if op.parent is None:
            continue
        sources = [value.op for value in op.inputs() if value.op]
        if is_dead(op):
            op.erase()
            pending.update(dict.fromkeys(filter(is_dead, sources), 0))
            continue
        candidates = [each for each in by_root.get(op.name, ()) if not where or where(op, each)]
        if not candidates or _flaw(op):
            continue
        users = [user for result in op.results for user, _ in result.uses]
        for each in candidates:
            try:
                built = _replace(each, op)
            except Declined:
                continue
            if generation == _MOST_GENERATIONS:
                raise CompileError(op.position, f"lowering '{each.name}' never stops applying")
            applied[each.name] = None
            for other in (*users, *sources):
                pending.setdefault(other, 0)
            pending.update(dict.fromkeys(reversed(built), generation + 1))
            break
    for block in [block for op in scope.walk() if op.regions for block in op.blocks()]:
        hoist_constants(block)
    return list(applied)


def hoist_constants(block: Block) -> None:
    """Merge equal constants, and move them to the top, in the order that MLIR leaves them in."""
    known: dict[object, Operation] = {}
    at_top = True
    for op in block:
        if len(op.results) != 1 or not is_constant(op.result):
            at_top = False
            continue
        first = known.setdefault((op.name, op.result.type, frozenset(op.attributes.items())), op)
        if first is not op:
            op.replace_with(first.results)
        elif not at_top:
            block.prepend(op)
