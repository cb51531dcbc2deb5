from tacopt.dialects import func
from tacopt.ir import Operation
from tacopt.passes.base import Context, Pass


class EliminateDeadSymbols(Pass):
    """Remove the private functions that nothing public refers to."""

    def run(self, module: Operation, context: Context) -> None:
        for function in unreachable_functions(module):
            function.erase()


def unreachable_functions(module: Operation) -> list[Operation]:
    unreached = {
        func.name_of(op): op
        for op in module.body
        if op.name == func.FUNC and not func.is_public(op)
    }
    private = set(unreached.values())
    pending = [op for op in module.body if op not in private]
    pending += (
        unreached.pop(name) for name in func.referenced_symbols(module) if name in unreached
    )
    while pending:
        for op in pending.pop().walk():
            names = func.referenced_symbols(op)
            pending += (unreached.pop(name) for name in names if name in unreached)
    return list(unreached.values())
