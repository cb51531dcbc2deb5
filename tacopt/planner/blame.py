"""Recording a fault that was seen in a rewritten model on the op that it began from.

The planner then starts again, and treats the fault as it does a rule. An op that is blamed again
gets another form, and at last is kept on the CPU, unchanged.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from tacopt.dialects import inherent_attributes, is_compute, tac
from tacopt.ir import Operation
from tacopt.ir.operations import Inherited
from tacopt.planner.marks import Lowered, Pin

#: How many other forms of an op are tried.
_MOST_FORMS = 2


@dataclass(frozen=True)
class Ancestor(Inherited):
    """The op stands for the one that had this number before planning."""

    number: int


def number_ops(module: Operation) -> None:
    for number, op in enumerate(filter(is_compute, module.walk())):
        op.add_note(Ancestor(number))


class Blame:
    """`start` is the module before planning, with its ops numbered."""

    def __init__(self, start: Operation) -> None:
        self.start = start
        self._sources = {op.note(Ancestor): op for op in start.walk() if op.note(Ancestor)}
        self._forms: dict[Operation, int] = {}

    def record(self, ops: Iterable[Operation], fault: tac.Fault) -> bool:
        """Blame `ops`, which are of a planned module. False if nothing is left to try for them."""
        used: dict[Operation, tuple[str, ...]] = {}
        for op in ops:
            if (source := self._sources.get(op.note(Ancestor))) and not source.note(Pin):
                used[source] = lowered.names if (lowered := op.note(Lowered)) else ()
        for source, names in used.items():
            self._escalate(source, names, fault)
        return bool(used)

    def sources_of(self, ops: Iterable[Operation]) -> list[Operation]:
        """The ops of `start` that `ops` stand for."""
        found = (self._sources.get(op.note(Ancestor)) for op in ops)
        return list(dict.fromkeys(filter(None, found)))

    def has_blamed(self, op: Operation) -> bool:
        return self._sources.get(op.note(Ancestor)) in self._forms

    def _escalate(self, source: Operation, used: tuple[str, ...], fault: tac.Fault) -> None:
        earlier, forms = source.note(tac.Fault), self._forms.get(source, 0)
        tried = earlier.tried if earlier else ()
        if forms == _MOST_FORMS or (earlier and set(used) <= set(tried)):
            source.add_note(Pin(f"a fault on the {fault.device} ({fault.reason})", tac.CPU))
            return
        # The first form of an op that is out of range was not meant to be a safe one.
        tried = (*tried, *used) if earlier or not fault.is_of_range else ()
        source.add_note(replace(fault, tried=tried))
        self._forms[source] = forms + 1

    def hold_first(
        self, planned: Operation, pin: Pin, is_bad: Callable[[], bool]
    ) -> Operation | None:
        """Pin and return the first op whose rewrite makes a plan bad; None if no rewrite does.

        `is_bad` plans `start` again as it then is, and judges that.
        """
        ops = self.rewritten_in(planned)

        def is_bad_with(count: int) -> bool:
            for op in ops[count:]:
                op.add_note(pin)
            try:
                return is_bad()
            finally:
                for op in ops[count:]:
                    op.drop_note(Pin)

        if not (count := bisect_left(range(len(ops)), True, key=is_bad_with)):
            return None
        ops[count - 1].add_note(pin)
        return ops[count - 1]

    def rewritten_in(self, planned: Operation) -> list[Operation]:
        """The ops of `start` that `planned` does not have as they were, and that no pin holds."""
        kept = {(op.note(Ancestor), likeness(op)) for op in planned.walk() if not op.note(Lowered)}
        return [
            op
            for source, op in self._sources.items()
            if (source, likeness(op)) not in kept and not op.note(Pin)
        ]


def likeness(op: Operation) -> object:
    """Ops that agree in this are likely to share a fault."""
    types = [
        (type.shape, type.bits, type.is_float) for type in (*op.operand_types, *op.result_types)
    ]
    return op.name, tuple(types), repr(inherent_attributes(op)) if op.operands else ""


def upstream(ops: Sequence[Operation]) -> Iterator[Operation]:
    """`ops` from the last to the first, and then what they depend on, nearest first."""
    found = list(reversed(ops))
    seen = set(found)
    for op in found:
        yield op
        for source in (value.op for value in op.inputs()):
            if source and source not in seen and is_compute(source):
                seen.add(source)
                found.append(source)
