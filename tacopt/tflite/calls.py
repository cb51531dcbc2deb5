"""What the operators that run subgraphs ask of them, when reading and when writing."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple, TypeVar

from tacopt.ir import FunctionType
from tacopt.tflite.errors import ModelError

_Node = TypeVar("_Node", bound=Hashable)

#: Builtins, and their options tables, whose every field is the index of a subgraph.
CONTROL_FLOW = {"WHILE": "WhileOptions", "IF": "IfOptions", "CALL_ONCE": "CallOnceOptions"}


class Callee(NamedTuple):
    subgraph: int
    name: str
    signature: FunctionType


def check_callees(builtin: str, inputs: int, outputs: int, callees: Sequence[Callee]) -> None:
    """`callees` are in the order of the options' fields."""
    fits, wanted = {
        "WHILE": (inputs == outputs, [(inputs, 1), (inputs, outputs)]),
        "IF": (inputs > 0, [(inputs - 1, outputs)] * 2),
        "CALL_ONCE": (inputs == outputs == 0, [(0, 0)]),
    }[builtin]
    if not fits:
        raise ModelError(f"a {builtin} cannot have {inputs} inputs and {outputs} outputs")
    for callee, (takes, gives) in zip(callees, wanted):
        if (len(callee.signature.inputs), len(callee.signature.results)) != (takes, gives):
            raise ModelError(f"{callee.name!r} must have {takes} inputs and {gives} outputs")


def member_of_cycle(calls: Mapping[_Node, Iterable[_Node]]) -> _Node | None:
    try:
        TopologicalSorter(calls).prepare()
    except CycleError as error:
        member: _Node = error.args[1][0]
        return member
    return None
