"""The rewrites that pay on every device: folds, clean-up, fusions and unrolling."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count

from tacopt.analysis.declining import Declined, require
from tacopt.analysis.operands import unwidened
from tacopt.cutoff import Cutoff
from tacopt.dialects import func, is_constant, spec_of
from tacopt.dialects.composite import COMPOSITE
from tacopt.ir import Block, Operation, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.driver import apply_lowering, index_by_root, is_dead
from tacopt.rewrites.lowering import Lowering
from tacopt.rewrites.lowerings.cleanup import CLEANUP
from tacopt.rewrites.lowerings.control_flow import CONTROL_FLOW
from tacopt.rewrites.lowerings.dilation import dilated_convolution
from tacopt.rewrites.lowerings.folds import FOLDS, fold_arithmetic, fold_movement
from tacopt.rewrites.lowerings.tensor_lists import TENSOR_LISTS
from tacopt.rewrites.propagation import Propagation

_BY_ROOT = index_by_root((*CLEANUP, *FOLDS, *TENSOR_LISTS, *CONTROL_FLOW, dilated_convolution))
#: These have nearly every op for a root, so they are only tried where they stand a chance.
_FOR_CONSTANTS = (fold_arithmetic.name, fold_movement.name)

Keep = Callable[[Operation], bool]


def simplify(
    module: Operation,
    keep: Keep = lambda op: False,
    fold: Lowering | None = None,
    cutoff: Cutoff | None = None,
) -> list[str]:
    """Simplify until nothing changes, and return the names of the rewrites that applied.

    The ops for which `keep` is true stay, as does the model's interface. `fold` is tried last,
    on ops whose operands are constants. Half of the time until `cutoff` is left to the caller.
    """
    applied: dict[str, None] = {}
    used = set(func.callers(module)) if len(func.functions(module)) > 1 else set()
    cutoff = cutoff or Cutoff()
    steps, reserve = count(), cutoff.reserve(1 / 2)

    def has_time() -> bool:
        return cutoff.allows_step(next(steps), reserve)

    while names := _Sweep(module, keep, fold, has_time).run():
        applied |= names
        _remove_functions_that_fell_unused(module, used)
        if not has_time():
            break
    return list(applied)


def _remove_functions_that_fell_unused(module: Operation, used: set[str]) -> None:
    while used and (fell := used.difference(func.callers(module), func.referenced_symbols(module))):
        used -= fell
        for function in func.functions(module):
            if func.name_of(function) in fell and not func.is_public(function):
                function.erase()


class _Sweep:
    """One pass in program order, so that each op is met with its operands at their simplest."""

    def __init__(
        self, module: Operation, keep: Keep, fold: Lowering | None, has_time: Callable[[], bool]
    ) -> None:
        self._keep, self._fold, self._has_time = keep, fold, has_time
        self._foldable = frozenset(fold.roots if fold else ())
        self._shapes = Propagation(module)
        self._applied: dict[str, None] = {}

    def run(self) -> dict[str, None]:
        for function in self._shapes.tree.roots:
            self._shapes.enter(function)
            self._simplify_block(function.body)
        if self._shapes.finish():
            self._applied["propagate_shapes"] = None
        return self._applied

    def _simplify_block(self, block: Block) -> None:
        pending = list(reversed(block))
        while pending:
            op = pending.pop()
            if op.parent is None:
                continue
            if self._remove_dead([op]):
                self._applied["remove_dead_ops"] = None
                continue
            self._shapes.infer(op)
            for inner in self._shapes.tree.blocks_of(op):
                self._simplify_block(inner)
            # Shapes are carried to the end even once the time is up, so that the types agree.
            has_rewrite = op.name in _BY_ROOT or self._last_resort(op)
            if has_rewrite and self._has_time() and self._may_replace(op):
                pending += reversed(self._replace(op))

    def _last_resort(self, op: Operation) -> list[Lowering]:
        sources = (value.op for value in op.operands)
        is_known = (
            each and (not each.operands or each.name == "tfl.dequantize") for each in sources
        )
        return [self._fold] if self._fold and op.name in self._foldable and all(is_known) else []

    def _may_replace(self, op: Operation) -> bool:
        promised = self._shapes.tree.promised_type
        is_unconfirmed = any(promised(result) not in (None, result.type) for result in op.results)
        # A signature's shape must not be built in. Inlining a composite is what confirms it.
        if is_unconfirmed and op.name != COMPOSITE:
            return False
        return not self._holds_kept_op(op)

    def _holds_kept_op(self, op: Operation) -> bool:
        if not op.regions and spec_of(op).pure:
            return self._keep(op)
        pending, seen = [op], set[str]()
        while pending:
            for each in pending.pop().walk():
                if self._keep(each) and each.name != func.FUNC:
                    return True
                names = set(func.referenced_symbols(each)) - seen
                seen |= names
                pending += filter(None, map(self._shapes.tree.symbols.get, names))
        return False

    def _replace(self, op: Operation) -> Sequence[Operation]:
        sources = [value.op for value in op.inputs() if value.op]
        on_constants = all(is_constant(unwidened(value)) for value in op.operands)
        for lowering in (*_BY_ROOT.get(op.name, ()), *self._last_resort(op)):
            if lowering.name in _FOR_CONSTANTS and not on_constants:
                continue
            try:
                built = apply_lowering(self._guarded(lowering), op)
            except Declined:
                continue
            self._applied[lowering.name] = None
            self._remove_dead(sources)
            return built
        return ()

    def _guarded(self, lowering: Lowering) -> Lowering:
        def build(op: Operation, builder: Builder) -> Sequence[Value]:
            built = lowering.build(op, builder)
            values = [built] if isinstance(built, Value) else built
            require(not any(map(self._keep, _bypassed(op, values))), "it bypasses a kept op")
            for old, new in zip(op.results, values):
                if self._shapes.tree.is_output(old):
                    require(_can_be_output(new, op), "the output needs its own tensor")
            return values

        return lowering._replace(build=build)

    def _remove_dead(self, ops: Iterable[Operation]) -> bool:
        pending, removed = list(ops), False
        while pending:
            op = pending.pop()
            if op.parent and is_dead(op) and not self._holds_kept_op(op):
                pending += (value.op for value in op.inputs() if value.op)
                op.erase()
                removed = True
        return removed


def _bypassed(op: Operation, replacement: Sequence[Value]) -> list[Operation]:
    """The ops that do work, and that only `op` needs once `replacement` stands in for it."""
    gone, needed = {op}, {value.op for value in replacement}
    found = [op]
    for each in found:
        for source in (value.op for value in each.operands):
            if source is None or source in gone or source in needed or not source.operands:
                continue
            if all(user in gone for result in source.results for user, _ in result.uses):
                gone.add(source)
                found.append(source)
    return found[1:]


def _can_be_output(value: Value, root: Operation) -> bool:
    """Accelerators mishandle an output that is also a constant, an input or another's operand."""
    if value.op is None or is_constant(value):
        return False
    if value.op.parent is None:
        return True
    bypassed = {root, *_bypassed(root, [value])}
    return all(user in bypassed for user, _ in value.uses)
