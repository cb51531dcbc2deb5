"""Which functions run in one place only, and so may be fitted to the shapes that they get there."""

from dataclasses import dataclass

from tacopt.dialects import func
from tacopt.dialects.guests import BRANCHES
from tacopt.ir import Block, DictAttr, Operation, SymbolAttr, Type, Value, plain

#: Functions below this many calls keep their signatures, which bounds recursion.
DEEPEST_CALL = 8


@dataclass(frozen=True)
class Pinned:
    """On a public function: its inputs were pinned, so the shapes of its outputs may follow."""


def callee_names(op: Operation) -> list[str]:
    """The functions that a call or a `tf.If` runs on its operands."""
    if op.name == func.CALL:
        return [op.get("callee")]
    if op.name != "tf.If":
        return []
    named = op.all_attributes
    names = [plain(named[key]) for key in BRANCHES if key in named]
    return names if len(names) == 2 else []


def set_callees(op: Operation, names: list[str]) -> None:
    named = dict(zip(["callee"] if op.name == func.CALL else BRANCHES, map(SymbolAttr, names)))
    if isinstance(op.properties, DictAttr):
        op.properties = DictAttr.of(op.properties.entries | named)
    else:
        op.attributes.update(named)


def is_plain(function: Operation) -> bool:
    """Whether a symbol is a function of one block."""
    blocks = function.regions[0].blocks if function.name == func.FUNC else []
    return len(blocks) == 1 and blocks[0].terminator.name == func.RETURN


def region_blocks(op: Operation) -> list[Block]:
    """The condition and the body of a loop, or the branches of a `tfl.if`, if well formed."""
    if op.name not in ("tfl.while", "tfl.if") or any(len(r.blocks) != 1 for r in op.regions):
        return []
    blocks, count = list(op.blocks()), len(op.results)
    found = [(len(b.arguments), len(b.last.operands) if b.last else -1) for b in blocks]
    if op.name == "tfl.if":
        return blocks if found == [(0, count)] * 2 else []
    return blocks if found == [(count, 1), (count, count)] and len(op.operands) == count else []


class CallTree:
    def __init__(self, module: Operation) -> None:
        self.symbols = func.symbol_table(module)
        functions = list(filter(is_plain, module.body))
        references = func.callers(module) if len(self.symbols) > 1 else {}
        self.referenced = {self.symbols.get(name) for name in references}
        self._unshared = {
            function
            for function in functions
            if not func.is_public(function) and len(references.get(func.name_of(function), ())) == 1
        }
        #: The callees that are fitted to each op.
        self._callees: dict[Operation, list[Operation]] = {}
        self._owned: set[Operation] = set()
        for function in functions if self._unshared else ():
            if function not in self._unshared:
                self._claim_callees(function.body, 0)
        #: The functions that are not reached through `blocks_of`.
        self.roots = [function for function in functions if function not in self._owned]

    @property
    def uncalled(self) -> list[Operation]:
        """The functions whose shapes can be trusted: a callee may be run on other ones."""
        return [function for function in self.roots if function not in self.referenced]

    def _claim_callees(self, block: Block, depth: int) -> None:
        for op in reversed(block):  # Whether a result's type is promised depends on later calls.
            for inner in region_blocks(op):
                self._claim_callees(inner, depth)
            callees = [self.symbols.get(name) for name in callee_names(op)]
            fitting = [f for f in callees if f and f in self._unshared and _fits(op, f)]
            if not fitting or fitting != callees or depth == DEEPEST_CALL:
                continue
            if op.name != func.CALL or not any(map(self._promised_to_users, op.results)):
                self._callees[op] = fitting
                self._owned.update(fitting)
                for callee in fitting:
                    self._claim_callees(callee.body, depth + 1)

    def blocks_of(self, op: Operation) -> list[Block]:
        """The blocks that `op` runs, and nothing else does."""
        if op in self._callees:
            return [callee.body for callee in self._callees[op]]
        return region_blocks(op) if op.regions else []

    def may_retype(self, function: Operation) -> bool:
        """Whether the types of a function's results may change."""
        is_pinned = function.note(Pinned) is not None and function not in self.referenced
        return is_pinned or function in self._owned

    def is_output(self, value: Value) -> bool:
        """Whether `value` leaves the model, or a function that is not fitted to its caller."""
        users = (user for user, _ in value.uses if user.name == func.RETURN)
        return any(user.parent_op not in self._owned for user in users)

    def promised_type(self, value: Value) -> Type | None:
        """The type that a signature which cannot change gives `value`."""
        if value.op and value.op.name == func.CALL and value.op not in self._callees:
            return func.signature_of(self.symbols[value.op.get("callee")]).results[value.index]
        return self._promised_to_users(value)

    def _promised_to_users(self, value: Value) -> Type | None:
        for user, position in value.uses:
            if user.name == func.RETURN and (owner := user.parent_op):
                if not self.may_retype(owner):
                    return func.signature_of(owner).results[position]
            elif user.name == func.CALL and user not in self._callees:
                return func.signature_of(self.symbols[user.get("callee")]).inputs[position]
            elif user.name == func.CALL:
                argument = self._callees[user][0].body.arguments[position]
                if promised := self.promised_type(argument):
                    return promised
        return None


def _fits(op: Operation, callee: Operation) -> bool:
    signature, passed = func.signature_of(callee), len(op.operands) - (op.name != func.CALL)
    return (len(signature.inputs), len(signature.results)) == (passed, len(op.results))
