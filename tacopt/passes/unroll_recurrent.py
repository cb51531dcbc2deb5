from tacopt.ir import Operation
from tacopt.pipeline.base import Context, Pass
from tacopt.planner.pins import is_pinned
from tacopt.rewrites.state_in_place import unroll_in_place


class UnrollRecurrent(Pass):
    """Unroll float LSTMs and RNNs into plain ops, and keep their state in its variable tensors."""

    def run(self, module: Operation, context: Context) -> None:
        unroll_in_place(module, lambda op: not is_pinned(op))
