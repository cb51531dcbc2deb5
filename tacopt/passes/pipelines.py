"""The sequences of passes that `tac-translate` runs."""

from tacopt.dialects import func, is_state, tac, tfl
from tacopt.ir import UNIT, Operation
from tacopt.passes.base import Context, Pass
from tacopt.passes.canonicalize import Canonicalize
from tacopt.passes.costs import ComputeCost
from tacopt.passes.cse import EliminateCommonSubexpressions
from tacopt.passes.fold_constants_to_subgraph import FoldConstantsToSubgraph
from tacopt.passes.get_alternative_subgraph import GetAlternativeSubgraph
from tacopt.passes.inline import Inline
from tacopt.passes.legalize_tf import LegalizeTf
from tacopt.passes.pick_subgraphs import PickSubgraphs
from tacopt.passes.raise_target_subgraphs import RaiseTargetSubgraphs
from tacopt.passes.symbol_dce import EliminateDeadSymbols
from tacopt.passes.target_annotation import TargetAnnotation
from tacopt.rewrites.dequantization import has_quantized_work


def placement(devices: tuple[str, ...], *, keep_inference_type: bool) -> list[Pass]:
    return [
        _MarkState(),
        TargetAnnotation(devices),
        RaiseTargetSubgraphs(),
        FoldConstantsToSubgraph(),
        GetAlternativeSubgraph(devices, keep_inference_type),
        LegalizeTf(),
        Canonicalize(),
        ComputeCost(),
        _PickAndWarn(),
    ]


#: From a placed module to one that looks like a model again.
FLATTENING: list[Pass] = [
    Inline(keep_region_bodies=True),
    EliminateDeadSymbols(),
    Canonicalize(),
    EliminateCommonSubexpressions(),
]

#: The least that hand-written text may need before it can be a flatbuffer.
FOR_WRITING: list[Pass] = [Inline(keep_region_bodies=True), LegalizeTf()]


class _MarkState(Pass):
    """Once its op has moved to another function, only a mark tells state from a constant."""

    def run(self, module: Operation, context: Context) -> None:
        for op in module.walk():
            if not op.operands and any(map(is_state, op.results)):
                op.attributes.setdefault(tfl.IS_VARIABLE, UNIT)


class _PickAndWarn(Pass):
    """Pick, and say so if that changes what the model computes."""

    def run(self, module: Operation, context: Context) -> None:
        symbols = func.symbol_table(module)
        calls = [op for op in module.walk() if op.name == func.CALL]
        before = {call: symbols[call.get("callee")] for call in calls}
        PickSubgraphs().run(module, context)
        floated = [
            call
            for call, callee in before.items()
            if call.get(tac.INFERENCE_TYPE) != callee.get(tac.INFERENCE_TYPE)
            and tac.INTERFACE_NAME in call.attributes
            and has_quantized_work(callee)
        ]
        if floated:
            others = f" and {len(floated) - 1} more" if len(floated) > 1 else ""
            context.warn(
                floated[0],
                f"results will change: this quantized subgraph{others} will compute in float, "
                "without the rounding and clamping between ops; -keep-inference-type prevents it",
            )
