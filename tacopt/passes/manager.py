"""Running passes in order, with the verifier after each."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext

from tacopt.dialects import func
from tacopt.dialects.verifier import verify
from tacopt.ir import Operation
from tacopt.passes.base import Context, Pass

#: Surrounds the run of each pass on a module, to time it or to show the IR.
Observer = Callable[[Pass, Operation], AbstractContextManager[object]]


def run_passes(
    root: Operation,
    passes: Iterable[Pass],
    context: Context,
    observer: Observer = lambda _, __: nullcontext(),
) -> None:
    for each in passes:
        with observer(each, root):
            for module in list(func.modules(root)):
                each.run(module, context)
            verify(root)
