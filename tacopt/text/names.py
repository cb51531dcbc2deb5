"""The names that MLIR's printer gives to values, blocks and locations."""

from collections.abc import Iterator
from itertools import chain

from tacopt.dialects import OPS
from tacopt.ir import I1, Block, IntegerAttr, Location, Operation, Region, Value


class ValueNames:
    """Names for everything within an op.

    A region's values are numbered before those of the regions within it, and sibling regions
    count on from the same number, unless all names are to be `unique`, as in generic form.
    """

    def __init__(self, root: Operation, *, unique: bool) -> None:
        self.uses: dict[Value, str] = {}
        #: What stands before the `=` of each op that has results.
        self.definitions: dict[Operation, str] = {}
        self.blocks: dict[Block, str] = {}
        self._unique = unique
        self._values = self._arguments = self._conflicts = 0
        self._taken: set[str] = set()
        self._name_results(root)
        self._name_regions(list(root.regions))

    def _name_regions(self, regions: list[Region]) -> None:
        counters = self._values, self._arguments, self._conflicts
        outer = self._taken
        for region in reversed(regions):
            if not self._unique:
                self._values, self._arguments, self._conflicts = counters
                self._taken = set(outer)
            self._name_regions(self._name_region(region))

    def _name_region(self, region: Region) -> list[Region]:
        nested: list[Region] = []
        for number, block in enumerate(region.blocks):
            self.blocks[block] = f"^bb{number}"
            for argument in block.arguments:
                if number:
                    self.uses[argument] = self._next_number()
                else:
                    self.uses[argument] = f"%arg{self._arguments}"
                    self._arguments += 1
            for op in block:
                self._name_results(op)
                nested += op.regions
        return nested

    def _name_results(self, op: Operation) -> None:
        if not op.results:
            return
        suggest = None if self._unique else _SUGGESTERS.get(op.name)
        if suggest is None and len(op.results) == 1:
            self.uses[op.results[0]] = self.definitions[op] = self._next_number()
            return
        definitions = []
        for hint, group in suggest(op) if suggest else [("", op.results)]:
            name = self._unused(hint) if hint else self._next_number()
            definitions.append(name if len(group) == 1 else f"{name}:{len(group)}")
            for number, result in enumerate(group):
                self.uses[result] = name if len(group) == 1 else f"{name}#{number}"
        self.definitions[op] = ", ".join(definitions)

    def _next_number(self) -> str:
        self._values += 1
        return f"%{self._values - 1}"

    def _unused(self, hint: str) -> str:
        name = hint
        while name in self._taken:
            name = f"{hint}_{self._conflicts}"
            self._conflicts += 1
        self._taken.add(name)
        return f"%{name}"


Groups = list[tuple[str, list[Value]]]


def _arith_constant(op: Operation) -> Groups:
    value = op.attributes["value"]
    if not isinstance(value, IntegerAttr):
        return [("cst", op.results)]
    suffix = f"_{value.type}" if value.type.is_integer else ""
    return [(value.literal if value.type is I1 else f"c{value.literal}{suffix}", op.results)]


def _outputs_and_control(op: Operation) -> Groups:
    groups = [("outputs", op.results[:-1]), ("control", op.results[-1:])]
    return [(name, group) for name, group in groups if group]


def _from_table(op: Operation) -> Groups:
    return [(name, [result]) for name, result in zip(OPS[op.name].result_names, op.results)]


_SUGGESTERS = {
    "arith.constant": _arith_constant,
    "stablehlo.constant": lambda op: [("c" if op.result.type.is_integer else "cst", op.results)],
    "func.constant": lambda op: [("f", op.results)],
    "tfl.control_node": _outputs_and_control,
    "tf_executor.island": _outputs_and_control,
    **{spec.name: _from_table for spec in OPS.values() if spec.result_names},
}


class LocationAliases:
    """`#loc` names for the locations within an op, simplest first."""

    def __init__(self, root: Operation) -> None:
        self._depths: dict[Location, int] = {}
        #: An argument's location cannot refer forward, so these are defined before the module.
        self._early: set[Location] = set()
        self._visit_op(root)
        ordered = sorted(self._depths, key=self._depths.__getitem__)
        self._names = {location: f"#loc{n or ''}" for n, location in enumerate(ordered)}

    def _visit_op(self, op: Operation) -> None:
        self._visit(op.location)
        for block in op.blocks():
            for argument in block.arguments:
                self._visit(argument.location)
            self._early.update(chain(*(argument.location.walk() for argument in block.arguments)))
            for child in block:
                self._visit_op(child)

    def _visit(self, location: Location) -> int:
        if location not in self._depths:
            self._depths[location] = 0  # Its place in the order is taken before its children's.
            self._depths[location] = 1 + max(map(self._visit, location.children), default=0)
        return self._depths[location]

    def name(self, location: Location) -> str:
        return self._names[location]

    def definitions(self, *, early: bool) -> Iterator[str]:
        for location, name in self._names.items():
            if (location in self._early) == early:
                yield f"{name} = loc({location.spell_body(self.name)})\n"
