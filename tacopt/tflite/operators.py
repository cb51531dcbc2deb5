"""Which parts of a module become which parts of a file. Nothing here loads the schema."""

from collections.abc import Iterator

from tacopt.dialects import func, spec_of
from tacopt.dialects.guests import STATS
from tacopt.dialects.tfl import CONTROL_NODE
from tacopt.ir import Argument, Operation, Value, op_error
from tacopt.tflite.interface import SIDES, set_tensor_names, tensor_names
from tacopt.tflite.names import Names
from tacopt.tflite.notes import StoredSubgraph, StoredTensor

#: The dialect of operators that the op table cannot describe, which are carried as they are.
CARRIED = "tflite"

_NOT_OPERATORS = frozenset([func.MODULE, func.FUNC, func.CALL, STATS, CONTROL_NODE])


def is_operator(op: Operation) -> bool:
    """Whether the runtime sees `op`. It does see `tfl.densify` and `tfl.dequantize` of weights."""
    spec = spec_of(op)
    return not (spec.constant or spec.terminator or op.name in _NOT_OPERATORS)


def tensor_name(value: Value) -> str | None:
    """What the model's interface, the file or the location calls `value`."""
    stored = value.note(StoredTensor)
    names = [*_interface_names(value), stored.name if stored else located_name(value)]
    return next(filter(None, names), None)


def _interface_names(value: Value) -> Iterator[str]:
    if isinstance(value, Argument):
        function = value.owner.parent_op
        if function and function.name == func.FUNC and (names := tensor_names(function, "inputs")):
            yield names[value.index]
    for user, position in value.uses:
        function = user.parent_op if user.name == func.RETURN else None
        if function and (names := tensor_names(function, "outputs")):
            yield names[position]


def located_name(value: Value) -> str | None:
    if isinstance(value, Argument):
        return next(iter(value.location.names()), None)
    assert value.op is not None
    names = value.op.location.names()
    return names[value.index] if len(names) == len(value.op.results) else next(iter(names), None)


def default_name(value: Value) -> str:
    return located_name(value) or (value.op.name if value.op else f"arg{value.index}")


def name_ports(module: Operation) -> None:
    """Name the inputs and outputs that text leaves unnamed, before rewrites change their ops."""
    for function in filter(func.is_public, filter(func.has_body, func.functions(module))):
        given = {side: tensor_names(function, side) for side in SIDES}
        if function.note(StoredSubgraph) or all(given.values()):
            continue
        ports = dict(zip(SIDES, (function.body.arguments, function.body.terminator.operands)))
        named = {v: name for side in SIDES for v, name in zip(ports[side], given[side] or ())}
        names = Names(named.values())
        for value in (value for side in SIDES for value in ports[side] if value not in named):
            named[value] = names.fresh(default_name(value))
        set_tensor_names(function, {s: given[s] or [named[v] for v in ports[s]] for s in SIDES})


def main_function(module: Operation) -> Operation:
    """`@main`, or else the first public function."""
    functions = func.functions(module)
    candidates = [function for function in functions if func.name_of(function) == "main"]
    candidates += filter(func.is_public, functions)
    if not candidates:
        raise op_error(module, "has no public function to write as a model")
    return candidates[0]


def subgraph_functions(module: Operation) -> list[Operation]:
    """The functions that become subgraphs: the main one, then the others in order.

    Those are the public ones, and what they refer to other than by a call that must be inlined.
    """
    main = main_function(module)
    functions = {func.name_of(function): function for function in func.functions(module)}
    written = {main, *filter(func.is_public, functions.values())}
    pending = list(written) if len(written) < len(functions) else []
    seen = set(written)
    while pending:
        for op in pending.pop().walk():
            for callee in filter(None, map(functions.get, func.referenced_symbols(op))):
                if op.name != func.CALL or _is_whole_region(op):
                    written.add(callee)
                if callee not in seen:
                    seen.add(callee)
                    pending.append(callee)
    return [main, *(f for f in functions.values() if f in written and f is not main)]


def _is_whole_region(call: Operation) -> bool:
    owner = call.parent_op
    return bool(call.parent and owner and owner.name != func.FUNC and func.sole_call(call.parent))
