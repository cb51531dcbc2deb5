"""Passes by their flags, and from the text of their options."""

import pkgutil
import re
from dataclasses import Field, fields
from typing import Any

from tacopt.errors import TacoptError, unknown_name
from tacopt.passes.base import Pass
from tacopt.registry import Registry

#: Each pass's class within this package. It is imported only when it is used.
_BUILT_IN = {
    "canonicalize": "canonicalize:Canonicalize",
    "cse": "cse:EliminateCommonSubexpressions",
    "inline": "inline:Inline",
    "symbol-dce": "symbol_dce:EliminateDeadSymbols",
    "tac-legalize-tf": "legalize_tf:LegalizeTf",
    "tac-lower": "lower:Lower",
    "tac-plan": "plan:Plan",
    "tac-pin-shapes": "pin_shapes:PinShapes",
    "tac-simplify": "simplify:Simplify",
    "tf-device-assignment-by-func-attr": "tf_device_assignment:AssignDevicesByFunction",
    "tf-simple-device-assignment": "tf_device_assignment:AssignDefaultDevice",
    "tfl-compute-cost": "costs:ComputeCost",
    "tfl-device-transform-gpu": "device_transform:TransformForGpu",
    "tfl-device-transform-nnapi": "device_transform:TransformForNnapi",
    "tfl-fold-constants-to-subgraph": "fold_constants_to_subgraph:FoldConstantsToSubgraph",
    "tfl-get-alternative-subgraph": "get_alternative_subgraph:GetAlternativeSubgraph",
    "tfl-get-op-cost": "costs:GetOpCost",
    "tfl-pick-subgraphs": "pick_subgraphs:PickSubgraphs",
    "tfl-raise-target-subgraphs": "raise_target_subgraphs:RaiseTargetSubgraphs",
    "tfl-tac-filter": "tac_filter:TacFilter",
    "tfl-target-annotation": "target_annotation:TargetAnnotation",
    "tfrt-test-cost-analysis": "tfrt_cost_analysis:TestCostAnalysis",
}

PASSES: Registry[str | type[Pass]] = Registry("pass", _BUILT_IN, "passes")

_OPTION = re.compile(r"""([^\s=]+)(?:=("[^"]*"|'[^']*'|\{[^}]*\}|(?:,\s*|\S)*))?""")
_PIPELINE_STEP = re.compile(r"""\s*([\w.-]+)\s*(\(|\{(?:[^{}]|\{[^{}]*\})*\})?\s*""")
_ANCHORS = ("builtin.module", "func.func", "any")
_BOOLEANS = {"": True, "true": True, "1": True, "false": False, "0": False}


def pass_class(flag: str) -> type[Pass]:
    found = PASSES[flag]
    return pkgutil.resolve_name(f"tacopt.passes.{found}") if isinstance(found, str) else found


def options_of(kind: type[Pass]) -> dict[str, Field[Any]]:
    return {each.name.replace("_", "-"): each for each in fields(kind)}  # type: ignore[arg-type]


def parse_boolean(text: str) -> bool:
    if text.lower() not in _BOOLEANS:
        raise ValueError("true or false")
    return _BOOLEANS[text.lower()]


def parse_list(text: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in text.split(",") if item.strip())


def _parse_number(text: str) -> float:
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text):
        raise ValueError("a number that is not negative")
    return float(text)


_PARSERS: dict[type, Any] = {bool: parse_boolean, tuple: parse_list, float: _parse_number, str: str}


def _unwrapped(text: str) -> str:
    return text[1:-1] if text[:1] + text[-1:] in ('""', "''", "{}") else text


def make_pass(flag: str, options: str = "") -> Pass:
    """The pass for `-FLAG='a=b c=d'`."""
    kind = pass_class(flag)
    known, values = options_of(kind), {}
    for name, text in _OPTION.findall(_unwrapped(options)):
        if name not in known:
            raise TacoptError(f"-{flag}: {unknown_name('option', name, known)}")
        try:
            values[known[name].name] = _PARSERS[type(known[name].default)](_unwrapped(text))
        except ValueError as expected:
            raise TacoptError(f"-{flag}: {name} takes {expected}, not '{text}'") from None
    return kind(**values)


def parse_pipeline(text: str) -> list[tuple[str, Pass]]:
    """The passes of `builtin.module(a, func.func(b{x=y}))`, which all run on the whole module."""
    steps, depth, at = [], 0, 0
    while at < len(text):
        if text[at] in ", \n" or (text[at] == ")" and depth):
            depth -= text[at] == ")"
            at += 1
            continue
        step = _PIPELINE_STEP.match(text, at)
        if step is None:
            raise TacoptError(f"-pass-pipeline: unexpected '{text[at]}' at character {at + 1}")
        name, suffix, at = step[1], step[2] or "", step.end()
        if suffix != "(":
            steps.append((name, make_pass(name, suffix)))
        elif name not in _ANCHORS:
            raise TacoptError(f"-pass-pipeline: {unknown_name('anchor', name, _ANCHORS)}")
        depth += suffix == "("
    if depth:
        raise TacoptError("-pass-pipeline: a '(' is never closed")
    return steps
