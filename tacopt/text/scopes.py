"""Binding the names of values and blocks.

An LALR parser finishes an op before the region around it. So an op's operands stay names until
their region closes; those that it does not define are handed to the region outside.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple, cast

from lark import Token

from tacopt.ir import Attribute, Block, Location, Operation, Region, Type, Value
from tacopt.limits import MAX_NESTING, MAX_RESULTS
from tacopt.text.grammars import Fault
from tacopt.text.literals import without_comments

_USE = re.compile(r"%[\w$.#-]+")
_DEFINITION = re.compile(r"(%[\w$.-]+)(?:\s*:\s*(\d+))?")

#: The names of values, each with the token that defines it.
Definitions = dict[str, Token]


class Operands:
    """The operands of `op`, as far as they are bound."""

    __slots__ = ("names", "op", "token", "types", "values")

    def __init__(self, op: Operation, token: Token, text: str, types: Sequence[Type]) -> None:
        self.op, self.token, self.types = op, token, types
        self.names: list[str] = _USE.findall(without_comments(text))
        self.values: list[Value | None] = []
        if len(self.names) != len(types):
            raise Fault(token, f"expected {len(self.names)} operand types but had {len(types)}")

    def bind(self, scope: dict[str, Value]) -> bool:
        """Look the names up in `scope`, and connect `op` if none is left."""
        found = list(map(scope.get, self.names))
        if self.values or None in found:
            earlier = self.values or found
            found = [a or b or self._find(n, scope) for a, b, n in zip(earlier, found, self.names)]
            if None in found:
                self.values = found
                return False
        values = cast(list[Value], found)
        for value, type, name in zip(values, self.types, self.names):
            if value.type is not type:
                raise self.fault(
                    name,
                    f"use of value '{name}' expects different type than prior uses: "
                    f"'{type}' vs '{value.type}'",
                )
        self.op.set_operands(values)
        return True

    def _find(self, name: str, scope: dict[str, Value]) -> Value | None:
        group, _, number = name.partition("#")
        if group in scope and number.strip("0"):
            raise self.fault(name, "reference to invalid result number")
        return scope.get(group)

    def fault(self, name: str, message: str) -> Fault:
        within = re.search(re.escape(name) + r"(?![\w$.#-])", self.token)
        return Fault((self.token.start_pos or 0) + (within.start() if within else 0), message)

    def undeclared(self) -> Fault:
        name = self.names[self.values.index(None)]
        return self.fault(name, f"use of undeclared SSA value name '{name}'")


class ParsedOp:
    """An op whose names are not bound yet."""

    __slots__ = ("depth", "inner_names", "op", "results", "successors", "twins", "unbound")

    def __init__(self, op: Operation, unbound: list[Operands], depth: int = 0) -> None:
        self.op = op
        #: Its own operands, and those that its regions need from outside.
        self.unbound = unbound
        self.depth = depth
        #: What each region within it defines, which may not hide a name defined before it.
        self.inner_names: Sequence[Definitions] = ()
        self.results: Token | None = None
        self.successors: Sequence[Token] = ()
        #: Ops that the custom form implies, and that share this one's location.
        self.twins: Sequence[Operation] = ()


class ParsedArgument(NamedTuple):
    name: Token | None
    type: Type
    attributes: Attribute | None = None
    location: Location | None = None


class ParsedBlock(NamedTuple):
    label: Token | None
    arguments: Sequence[ParsedArgument]
    ops: Sequence[ParsedOp]


class ClosedRegion(NamedTuple):
    region: Region
    unbound: list[Operands]
    depth: int
    names: list[Definitions]


def close_region(at: Token | int, parsed: Sequence[ParsedBlock]) -> ClosedRegion:
    scope = _Scope()
    region = Region([scope.build_block(block) for block in parsed])
    names = [scope.definitions]
    unbound: list[Operands] = []
    depth = 0
    for block in parsed:
        for each in block.ops:
            for operands in each.unbound:
                if not operands.bind(scope.values):
                    unbound.append(operands)
            if each.successors:
                each.op.successors = list(map(scope.successor, each.successors))
            if each.depth:
                depth = max(depth, each.depth)
                names += each.inner_names
    if depth >= MAX_NESTING:
        raise Fault(at, f"regions are nested more than {MAX_NESTING} deep")
    return ClosedRegion(region, unbound, depth + 1, names)


class _Scope:
    """The names that one region defines."""

    def __init__(self) -> None:
        self.values: dict[str, Value] = {}
        self.definitions: Definitions = {}
        self._labels: dict[str, Block] = {}

    def build_block(self, parsed: ParsedBlock) -> Block:
        block = Block()
        if parsed.label and self._labels.setdefault(parsed.label, block) is not block:
            raise Fault(parsed.label, f"redefinition of block '{parsed.label}'")
        for name, type, _, location in parsed.arguments:
            assert name is not None and location is not None
            self._define(name, str(name), [block.add_argument(type, location)])
        for each in parsed.ops:
            block.append(each.op)
            for inner in each.inner_names if self.values else ():
                for hidden in filter(self.values.__contains__, inner):
                    raise _redefinition(inner[hidden], hidden)
            if each.results:
                self._define_results(each.results, each.op.results)
        return block

    def _define_results(self, token: Token, results: list[Value]) -> None:
        if not results:
            raise Fault(token, "cannot name an operation with no results")
        start = 0
        for name, digits in _DEFINITION.findall(without_comments(token)):
            count = int(digits[:20]) if digits else 1
            if not 0 < count <= MAX_RESULTS:
                raise Fault(token, f"expected a count of results from 1 to {MAX_RESULTS}")
            self._define(token, name, results[start : start + count])
            start += count
        if start != len(results):
            raise Fault(
                token, f"operation defines {len(results)} results but was provided {start} to bind"
            )

    def _define(self, at: Token, name: str, values: Sequence[Value]) -> None:
        if name in self.values:
            raise _redefinition(at, name)
        self.definitions[name] = at
        if values:
            self.values[name] = values[0]
        if len(values) > 1:
            self.values.update((f"{name}#{number}", value) for number, value in enumerate(values))

    def successor(self, label: Token) -> Block:
        if label not in self._labels:
            raise Fault(label, f"reference to an undefined block '{label}'")
        return self._labels[label]


def _redefinition(at: Token, name: str) -> Fault:
    return Fault(at, f"redefinition of SSA value '{name}'")
