"""Ops that verify but make no sense, or are vast, are declined."""

import pytest
from support.passes import verified

from tacopt.rewrites.catalog import LOWERINGS
from tacopt.rewrites.driver import apply
from tacopt.rewrites.lowering import Declined

VAST = 2**30
AXIS = "axis = 0 : i32"


def lone_op(name, operands, result, attributes=""):
    """An operand is `2xf32`, a constant `2xi32 = 1`, or one of other elements `2xi32 = 1 : i8`."""
    arguments, lines, types = [], [], []
    for number, operand in enumerate(operands):
        type, _, value = operand.partition(" = ")
        value, _, held = value.partition(" : ")
        types.append(f"tensor<{type}>")
        if value:
            elements = f"dense<{value}> : tensor<{held or type}>"
            lines += [
                f'%{number} = "tfl.pseudo_const"() {{value = {elements}}} : () -> {types[-1]}'
            ]
        else:
            arguments.append(f"%{number}: {types[-1]}")
    values = ", ".join(f"%{number}" for number in range(len(operands)))
    signature = f"({', '.join(types)}) -> tensor<{result}>"
    lines += [f'%result = "tfl.{name}"({values}) {{{attributes}}} : {signature}', "return }"]
    module = verified("\n".join([f"func.func @main({', '.join(arguments)}) {{", *lines]))
    return [op for op in module.walk() if op.name == f"tfl.{name}"][-1]


# fmt: off
CASES = [
    ("fold_arithmetic", "not constant", "neg", ["2xi128 = 1"], "2xi128"),
    ("fold_arithmetic", "not constant", "neg", ["2xi32 = 1 : 3xi32"], "2xi32"),
    ("fold_arithmetic", "not constant", "neg", ["2xi32 = 1.0 : 2xf32"], "2xi32"),
    ("fold_arithmetic", "far too large", "neg", [f"{VAST}x{VAST}x4xf32 = 1.0"], "*xf32"),
    ("fold_empty_slice", "far too large", "slice",
     [f"{VAST}x{VAST}x{VAST}x0xf32", "4xi32 = 0", "4xi32 = -1"], f"{VAST}x{VAST}x{VAST}x0xf32"),
    ("gather_with_flat_indices", "splat is too large", "gather",
     ["2xf32", "1000000x1000000xi32 = 0"], "1000000x1000000xf32", AXIS),
    ("one_hot_as_select", "expected 1 numbers", "one_hot",
     ["2xi32", "2xi32 = 3", "f32", "f32"], "*xf32", AXIS),
    ("one_hot_as_select", "too many", "one_hot",
     ["2xi32", f"i32 = {VAST}", "f32", "f32"], f"{VAST}x2xf32", AXIS),
    ("regroup_along_axis", "the axis", "cumsum", ["1x1x1x1x2xf32", "0xi32 =  "], "*xf32"),
    ("fold_reshape", "element type", "reshape", ["2xi32 = 1", "1xi32 = 2"], "2xf32"),
    ("drop_idle_op", "axis 7 is out of range", "reverse_v2", ["1xf32", "1xi32 = 7"], "1xf32"),
    ("reverse_as_gather", "too many", "reverse_v2", [f"{VAST}xf32", "1xi32 = 0"], f"{VAST}xf32"),
    ("integer_cumsum", "too many", "cumsum", [f"{VAST}xi32", "i32 = 0"], f"{VAST}xi32"),
    ("arg_max_as_int32", "too many", "arg_max", [f"1x{VAST + 1}xf32", "i32 = 1"], "1xi32"),
]
# fmt: on


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_it_is_declined(case):
    lowering, reason, *op = case
    with pytest.raises(Declined, match=reason):
        apply(LOWERINGS[lowering], lone_op(*op))
