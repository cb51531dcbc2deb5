"""Loops of known length, branches on a constant, and composites, as straight code."""

from collections.abc import Sequence

from tacopt.analysis.call_tree import callee_names, is_plain, region_blocks
from tacopt.analysis.declining import Declined, require
from tacopt.analysis.evaluation import Array, evaluate, holds_numbers
from tacopt.analysis.operands import constant_array
from tacopt.dialects import dense_of, func, has_side_effects, is_state, spec_of
from tacopt.dialects.composite import COMPOSITE
from tacopt.dialects.func import sole_call
from tacopt.ir import DYNAMIC, Block, Operation, Value
from tacopt.limits import MAX_UNROLLED_OPS
from tacopt.rewrites.builder import Builder
from tacopt.rewrites.lowering import Exactness, lowering

#: A loop's counters are a few numbers. Larger values are not followed.
_MOST_COUNTER_ELEMENTS = 64
#: These have effects, but no state of their own that a copy would lack.
_REPEATABLE = ("tfl.var_handle", "tfl.read_variable", "tfl.assign_variable")


def _ancestors(op: Operation) -> list[Operation]:
    found = [op]
    while found[-1].name != func.MODULE and (parent := found[-1].parent_op):
        found.append(parent)
    return found[1:]


def _callee_body(op: Operation, name: str) -> Block:
    *around, module = _ancestors(op)
    callee = func.symbol_table(module).get(name) if module.name == func.MODULE else None
    if callee is None or not is_plain(callee) or callee in around:
        raise Declined(f"'{name}' is recursive, or has no plain body")
    return callee.body


def looked_through(region: Block) -> Block:
    """The block that holds a loop's ops. In a file, its regions only call functions."""
    call = sole_call(region)
    if call is None or list(call.operands) != region.arguments:
        return region
    return _callee_body(call, call.get("callee"))


def _copy(block: Block, values: dict[Value, Value], build: Builder) -> list[Value]:
    """Build the ops of `block` whose results `values` lacks, and give what the block yields."""
    for op in block:
        if op is not block.last and not (op.results and op.results[0] in values):
            build.add(op.clone(values))
    return [values.get(value, value) for value in block.terminator.operands]


@lowering("tfl.if tf.If", Exactness.BITWISE)
def take_constant_branch(op: Operation, build: Builder) -> list[Value]:
    """if(true, a, b) = a, and if(false, a, b) = b"""
    names, regions = callee_names(op), region_blocks(op)
    require(op.operands and (names or regions), "it is malformed")
    condition = constant_array(op.operands[0], "condition")
    require(condition.size == 1 and condition.dtype == bool, "the condition is not one boolean")
    taken = 0 if condition.item() else 1
    if names:
        block, arguments = _callee_body(op, names[taken]), op.operands[1:]
    elif call := sole_call(regions[taken]):
        block, arguments = _callee_body(op, call.get("callee")), call.operands
    else:
        block, arguments = regions[taken], ()
    fits = (len(block.arguments), len(block.terminator.operands)) == (
        len(arguments),
        len(op.results),
    )
    require(fits, "it is malformed")
    owner = block.parent_op
    if owner and owner is not op and any(has_side_effects(each) for each in block if each.next):
        is_alone = len(func.callers(_ancestors(op)[-1])[func.name_of(owner)]) == 1
        require(is_alone and not func.is_public(owner), "the branch has effects, and other callers")
    return _copy(block, dict(zip(block.arguments, arguments)), build)


@lowering(COMPOSITE, Exactness.ROUNDING)
def inline_composite(op: Operation, build: Builder) -> list[Value]:
    """composite(x) = the ops of its decomposition, on x"""
    body = _callee_body(op, op.get("decomposition"))
    counts = len(body.arguments), len(body.terminator.operands)
    require(counts == (len(op.operands), len(op.results)), "it is malformed")
    for argument, operand in zip(body.arguments, op.operands):
        sizes = zip(argument.type.shape or (), operand.type.shape or ())
        require(all(own in (given, DYNAMIC) for own, given in sizes), "it fixes a dynamic size")
    can_copy = all(_can_repeat(each) or each.name == COMPOSITE for each in body if each.next)
    require(can_copy, "its decomposition has state, control flow or unknown ops")
    return _copy(body, dict(zip(body.arguments, op.operands)), build)


@lowering("tfl.while", Exactness.BITWISE)
def unroll_loop(op: Operation, build: Builder) -> list[Value]:
    """while(condition, body, x) = body(...body(x)), as often as constants say"""
    require(region_blocks(op), "it is malformed")
    require(all(type.is_static for type in op.operand_types if type.bits), "a size is dynamic")
    condition, body = map(looked_through, region_blocks(op))
    *steps, _ = body
    require(
        not any(has_side_effects(each) for each in condition if each.next), "its test has effects"
    )
    require(all(map(_can_repeat, steps)), "its body has state, control flow or unknown ops")
    repeated = _varying(body)
    trips = count_trips(op, most := MAX_UNROLLED_OPS // max(len(repeated), 1))
    require(trips <= most, f"unrolling it would add over {MAX_UNROLLED_OPS} ops")
    carried, values = list(op.operands), dict[Value, Value]()
    for _ in range(trips):
        values.update(zip(body.arguments, carried))
        carried = _copy(body, values, build)
        for each in repeated:
            for result in each.results:
                del values[result]
    return carried


def _can_repeat(op: Operation) -> bool:
    is_stateless = spec_of(op).pure or op.name in _REPEATABLE
    return is_stateless and not op.regions and not any(map(is_state, op.results))


def _varying(body: Block) -> list[Operation]:
    """The ops that each iteration needs its own copy of."""
    passed_on = zip(body.arguments, body.terminator.operands)
    varying: set[Value] = {argument for argument, after in passed_on if argument is not after}
    ops = []
    for op in body:
        if op is not body.last and (has_side_effects(op) or not varying.isdisjoint(op.operands)):
            varying.update(op.results)
            ops.append(op)
    return ops


def count_trips(loop: Operation, most: int) -> int:
    """How often constants make a well-formed loop's body run. Counting stops past `most`."""
    condition, body = map(looked_through, region_blocks(loop))
    counters = _counters(condition, body)
    test, step = _needed(condition, [0]), _needed(body, counters)
    carried = {at: _small_constant(loop.operands[at]) for at in counters}
    for trips in range(most + 1):
        goes_on = _run(condition, test, carried, [0])[0]
        require(goes_on.size == 1, "the condition is not one boolean")
        if not goes_on.item():
            return trips
        carried = _run(body, step, carried, counters)
    return most + 1


def _needed(block: Block, positions: Sequence[int]) -> dict[Value, None]:
    """The values that a block's results at `positions` are computed from, in order."""
    found = {block.terminator.operands[position] for position in positions}
    for op in reversed(block):
        if not found.isdisjoint(op.results):
            found.update(op.operands)
    inside = [*block.arguments, *(result for op in block for result in op.results)]
    return {value: None for value in inside if value in found}


def _counters(condition: Block, body: Block) -> list[int]:
    """The positions of the carried values that decide when the loop ends."""
    positions: list[int] = []
    found = {value.index for value in _needed(condition, [0]) if value.op is None}
    while len(found) > len(positions):
        positions = sorted(found)
        found.update(value.index for value in _needed(body, positions) if value.op is None)
    return positions


def _small_constant(value: Value) -> Array:
    dense = dense_of(value)
    is_small = dense and (dense.type.size or 0) <= _MOST_COUNTER_ELEMENTS
    require(is_small and holds_numbers(value.type), "its length is only known at run time")
    return constant_array(value, "counter")


def _run(
    block: Block, needed: dict[Value, None], arguments: dict[int, Array], positions: Sequence[int]
) -> dict[int, Array]:
    known: dict[Value, Array] = {block.arguments[at]: array for at, array in arguments.items()}

    def array_of(value: Value) -> Array:
        return known[value] if value in known else _small_constant(value)

    for value in needed:
        if (op := value.op) and op.operands:
            # Floats are left out: one rounding that differs could change the count.
            is_exact = all(type.is_integer for type in (*op.operand_types, value.type))
            require(is_exact, "its length depends on floating-point numbers")
            is_small = (value.type.size or _MOST_COUNTER_ELEMENTS + 1) <= _MOST_COUNTER_ELEMENTS
            require(is_small or spec_of(op).elementwise, "its length is only known at run time")
            known[value] = evaluate(op, list(map(array_of, op.operands)))[value.index]
            require(known[value].size <= _MOST_COUNTER_ELEMENTS, "its counters are too large")
    return {position: array_of(block.terminator.operands[position]) for position in positions}


CONTROL_FLOW = (take_constant_branch, unroll_loop, inline_composite)
