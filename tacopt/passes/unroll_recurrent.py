from tacopt.ir import Operation
from tacopt.pipeline.base import Context, Pass, option
from tacopt.planner.pins import is_pinned
from tacopt.rewrites.state_in_place import unroll_in_place


class UnrollRecurrent(Pass):
    """Unroll LSTMs and RNNs into plain ops, and keep their state in its variable tensors."""

    quantized: bool = option(False, "unroll the hybrid and int8 ones instead, in float")

    def run(self, module: Operation, context: Context) -> None:
        unroll_in_place(module, lambda op: not is_pinned(op), quantized=self.quantized)
