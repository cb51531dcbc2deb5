"""The rewrites that pay on every device: folds, clean-up, fusions and unrolling."""

from collections.abc import Callable, Iterable, Sequence

from tacopt.dialects import func, is_constant
from tacopt.ir import Block, Operation, Value
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.driver import apply, index_by_root, is_dead
from tacopt.rewrites.lowering import Declined, Lowering, require
from tacopt.rewrites.lowerings.cleanup import CLEANUP
from tacopt.rewrites.lowerings.folds import FOLDS, fold_movement, move_stored_weights
from tacopt.rewrites.propagation import Propagation

_BY_ROOT = index_by_root((fold_movement, move_stored_weights, *FOLDS, *CLEANUP))

Keep = Callable[[Operation], bool]


def simplify(module: Operation, keep: Keep = lambda op: False) -> list[str]:
    """Simplify until nothing changes, and return the names of the rewrites that applied.

    The ops for which `keep` is true stay, as does the model's interface.
    """
    applied: dict[str, None] = {}
    used = set(func.callers(module)) if len(func.functions(module)) > 1 else set()
    while True:
        sweep = _Sweep(module, keep)
        applied |= sweep.run()
        if not sweep.applied:
            break
        _remove_functions_that_fell_unused(module, used)
    if sweep.shapes.finish():
        applied["propagate_shapes"] = None
    return list(applied)


def _remove_functions_that_fell_unused(module: Operation, used_before: set[str]) -> None:
    while used_before:
        unused = used_before.difference(func.callers(module), func.referenced_symbols(module))
        used_before -= unused
        dead = [f for f in func.functions(module) if func.name_of(f) in unused]
        if not dead:
            return
        for function in dead:
            if not func.is_public(function):
                function.erase()


class _Sweep:
    """One pass in program order, so that each op is met with its operands at their simplest."""

    def __init__(self, module: Operation, keep: Keep) -> None:
        self.shapes = Propagation(module)
        self.applied: dict[str, None] = {}
        self._keep = keep

    def run(self) -> dict[str, None]:
        for function in self.shapes.tree.roots:
            self.shapes.enter(function)
            self._simplify_block(function.body)
        return self.applied

    def _simplify_block(self, block: Block) -> None:
        pending = list(reversed(block))
        while pending:
            op = pending.pop()
            if op.parent is None or self._remove_dead([op]):
                continue
            self.shapes.infer(op)
            for inner in self.shapes.tree.blocks_of(op):
                self._simplify_block(inner)
            if op.name in _BY_ROOT and not self._keep(op):
                pending += reversed(self._rewrite(op))

    def _rewrite(self, op: Operation) -> Sequence[Operation]:
        for result in op.results:
            if self.shapes.tree.promised_type(result) not in (None, result.type):
                return ()  # Its type is about to be set back to one that is not confirmed.
        sources = [value.op for value in op.inputs() if value.op]
        for lowering in _BY_ROOT[op.name]:
            try:
                built = apply(self._guarded(lowering), op)
            except Declined:
                continue
            self.applied[lowering.name] = None
            self._remove_dead(sources)
            return built
        return ()

    def _guarded(self, lowering: Lowering) -> Lowering:
        def build(op: Operation, builder: Builder) -> Sequence[Value]:
            built = lowering.build(op, builder)
            return [built] if isinstance(built, Value) else built

        return lowering._replace(build=build)

    def _remove_dead(self, ops: Iterable[Operation]) -> bool:
        pending, removed = list(ops), False
        while pending:
            op = pending.pop()
            if op.parent and is_dead(op) and not self._keep(op):
                pending += (value.op for value in op.inputs() if value.op)
                op.erase()
                self.applied["remove_dead_ops"], removed = None, True
        return removed
