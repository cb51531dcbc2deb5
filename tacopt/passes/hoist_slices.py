from tacopt.ir import Operation
from tacopt.pipeline.base import Context, Pass
from tacopt.planner.pins import is_pinned
from tacopt.rewrites.layouts.hoisting import hoist_slices


class HoistSlices(Pass):
    """Move slices toward the inputs, so that ops compute only the part that is used."""

    def run(self, module: Operation, context: Context) -> None:
        hoist_slices(module, is_pinned)
