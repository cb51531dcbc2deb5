"""Passes by their flags."""

import pkgutil

from tacopt.pipeline.base import Pass
from tacopt.registry import Registry

#: Each pass's class within `tacopt`. It is imported only when it is used.
_BUILT_IN = {
    "canonicalize": "passes.canonicalize:Canonicalize",
    "cse": "passes.cse:EliminateCommonSubexpressions",
    "inline": "passes.inline:Inline",
    "strip-debuginfo": "passes.strip_debuginfo:StripDebugInfo",
    "symbol-dce": "passes.symbol_dce:EliminateDeadSymbols",
    "tac-annotate": "passes.annotate:Annotate",
    "tac-change-types": "passes.retype:ChangeTypes",
    "tac-convert": "passes.pipelines:Convert",
    "tac-cut-outputs": "passes.interface:CutOutputs",
    "tac-cut-parts": "passes.parts:CutParts",
    "tac-expose-state": "passes.interface:ExposeState",
    "tac-hoist-slices": "passes.hoist_slices:HoistSlices",
    "tac-legalize": "passes.legalize:Legalize",
    "tac-legalize-tf": "tac.legalize_tf:LegalizeTf",
    "tac-lower": "passes.lower:Lower",
    "tac-narrow-ports": "passes.interface:NarrowPorts",
    "tac-pin": "passes.pin:PinOps",
    "tac-pin-shapes": "passes.pin_shapes:PinShapes",
    "tac-place-parts": "passes.parts:PlaceParts",
    "tac-plan": "passes.plan:PlanOps",
    "tac-prepare": "passes.prepare:Prepare",
    "tac-repair": "passes.repair:Repair",
    "tac-repair-parts": "passes.parts:RepairParts",
    "tac-retype": "passes.retype:Retype",
    "tac-simplify": "passes.simplify:Simplify",
    "tac-sink-transposes": "passes.sink_transposes:SinkTransposes",
    "tac-split": "passes.pipelines:SplitIntoParts",
    "tac-target-passes": "passes.target_passes:TargetPasses",
    "tac-time": "passes.tune:Time",
    "tac-tune": "passes.tune:Tune",
    "tac-unroll-recurrent": "passes.unroll_recurrent:UnrollRecurrent",
    "tac-verify": "passes.verify:Verify",
    "tf-device-assignment-by-func-attr": "tac.tf_device_assignment:AssignDevicesByFunction",
    "tf-simple-device-assignment": "tac.tf_device_assignment:AssignDefaultDevice",
    "tfl-compute-cost": "tac.costs:ComputeCost",
    "tfl-device-transform-gpu": "tac.device_transform:TransformForGpu",
    "tfl-device-transform-nnapi": "tac.device_transform:TransformForNnapi",
    "tfl-fold-constants-to-subgraph": "tac.fold_constants_to_subgraph:FoldConstantsToSubgraph",
    "tfl-get-alternative-subgraph": "tac.get_alternative_subgraph:GetAlternativeSubgraph",
    "tfl-get-op-cost": "tac.costs:GetOpCost",
    "tfl-pick-subgraphs": "tac.pick_subgraphs:PickSubgraphs",
    "tfl-raise-target-subgraphs": "tac.raise_target_subgraphs:RaiseTargetSubgraphs",
    "tfl-tac-filter": "tac.tac_filter:TacFilter",
    "tfl-target-annotation": "tac.target_annotation:TargetAnnotation",
    "tfrt-test-cost-analysis": "tac.tfrt_cost_analysis:TestCostAnalysis",
}

PASSES: Registry[str | type[Pass]] = Registry("pass", _BUILT_IN, "passes")


def pass_class(flag: str) -> type[Pass]:
    found = PASSES[flag]
    return pkgutil.resolve_name(f"tacopt.{found}") if isinstance(found, str) else found


def built_in_flag(step: Pass) -> str:
    """The flag of a pass that a pipeline has made; empty if it has none."""
    home = f"{type(step).__module__}:{type(step).__name__}"
    return next((flag for flag, each in _BUILT_IN.items() if f"tacopt.{each}" == home), "")
