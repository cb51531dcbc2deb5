from tacopt.ir import Operation
from tacopt.pipeline.base import Context, Pass
from tacopt.planner.pins import is_held_on_cpu
from tacopt.rewrites.simplify import simplify


class Simplify(Pass):
    """Fold constants and shapes, drop needless ops, fuse dilations, open loops and composites."""

    def run(self, module: Operation, context: Context) -> None:
        simplify(module, is_held_on_cpu)
