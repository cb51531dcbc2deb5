from tacopt.dialects import func
from tacopt.ir import Operation
from tacopt.passes.base import Context, Pass
from tacopt.rewrites.driver import rewrite
from tacopt.rewrites.lowerings.canonical import CANONICAL


class Canonicalize(Pass):
    """Use arith.constant, simplify reshapes, merge constants and remove dead ops."""

    def run(self, module: Operation, context: Context) -> None:
        for function in func.functions(module):
            rewrite(function, CANONICAL)
