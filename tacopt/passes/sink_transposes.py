from tacopt.ir import Operation
from tacopt.pipeline.base import Context, Pass
from tacopt.planner.pins import is_pinned
from tacopt.rewrites.layouts.sinking import sink_transposes


class SinkTransposes(Pass):
    """Move transposes through the ops that take any layout, so that the fewest bytes move."""

    def run(self, module: Operation, context: Context) -> None:
        sink_transposes(module, is_pinned)
