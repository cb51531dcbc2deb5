"""A target, ready to be asked which ops a device takes and what they cost."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from tacopt.dialects import tac
from tacopt.errors import TacoptError, unknown_name
from tacopt.ir import Operation
from tacopt.ir.floats import round_to_f32
from tacopt.targets.other_sizes import at_other_sizes
from tacopt.targets.schema import (
    DEFAULT_CPU_BACKEND,
    DEFAULT_PRECISION,
    CostTable,
    DeviceTable,
    JoiningPasses,
    Precision,
    RuleTable,
    TransferCosts,
    TuningTable,
)

if TYPE_CHECKING:
    from tacopt.rewrites.lowering import Lowering

#: A condition with its parameter bound: None if it holds for an op, else how it fails.
Check = Callable[[Operation], str | None]
#: A count, such as of an op's multiplications; None if a dynamic shape hides it.
Measure = Callable[[Operation], float | None]


class Rejection(NamedTuple):
    """Why a device will not take an op."""

    rule: str
    reason: str
    advice: str = ""
    fatal: bool = False
    #: The runtime offers it the op all the same, and it fails only then.
    claimed: bool = False


class OpSet(NamedTuple):
    """Op names, as shell patterns."""

    included: Sequence[str]
    excluded: Sequence[str] = ()

    def covers(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.included) and not any(
            fnmatchcase(name, pattern) for pattern in self.excluded
        )


class Rule(NamedTuple):
    name: str
    ops: OpSet
    when: Sequence[Check]
    require: Sequence[Check]
    table: RuleTable

    def rejection(self, op: Operation) -> Rejection | None:
        if self.when and not _all_hold(self.when, op):
            return None
        for check in self.require:
            if (failure := check(op)) is not None:
                table = self.table
                reason = table.reason or failure
                return Rejection(self.name, reason, table.advice, table.fatal, table.claimed)
        return None


class Cost(NamedTuple):
    name: str
    ops: OpSet
    when: Sequence[Check]
    terms: Sequence[tuple[Measure, float]]
    table: CostTable

    def of(self, op: Operation) -> float:
        """Every step is rounded to f32, so that costs agree with the original TAC's to the bit."""
        f32, total = round_to_f32, round_to_f32(self.table.fixed)
        for measure, factor in self.terms:
            count = measure(op)
            if count is None:
                total = f32(self.table.if_dynamic)
                break
            total = f32(total + f32(f32(count) * f32(factor)))
        if self.table.scale:
            total = f32(total * f32(self.table.scale.get(tac.inference_type(op), 1)))
        return total


def _all_hold(checks: Iterable[Check], op: Operation) -> bool:
    return all(check(op) is None for check in checks)


class _Relevant(NamedTuple):
    """What a device has to say of one kind of op, in the order in which to ask."""

    listed: bool
    refusals: list[Rule]
    hazards: list[Rule]
    costs: list[Cost]


def _can_refuse(rule: Rule, name: str, *, listed: bool) -> bool:
    """An unlisted op needs no further reason, unless a rule has something to say of it."""
    is_pointed = rule.table.fatal or name in rule.ops.included
    return not rule.table.miscomputes and (listed or (is_pointed and not rule.table.claimed))


def _lowerings(names: Iterable[str]) -> list["Lowering"]:
    from tacopt.rewrites.catalog import LOWERINGS

    return [LOWERINGS[name] for name in names]


@dataclass(eq=False)
class Device:
    name: str
    table: DeviceTable
    ops: OpSet
    rules: Sequence[Rule]
    #: The last that is about an op gives its cost.
    costs: Sequence[Cost]
    lender: "Device | None" = None
    #: What the app runs it at, which decides the rules that hold and the lowerings that serve.
    precision: Precision = DEFAULT_PRECISION
    #: Whether the runtime has fallen back to its second back end, for which more rules hold.
    has_fallen_back: bool = False
    _relevant: dict[str, _Relevant] = field(default_factory=dict, init=False)

    @property
    def backend(self) -> str:
        """The name of its real runtime, or an empty string if it has none."""
        return self.table.backend or (DEFAULT_CPU_BACKEND if self.name == tac.CPU else "")

    @property
    def called(self) -> str:
        return self.table.called or f"the {self.name}"

    @property
    def max_partitions(self) -> int | None:
        return self.table.max_partitions or None

    @property
    def lowering_names(self) -> tuple[str, ...]:
        return (*self.table.lowerings, *self.table.more_lowerings)

    @cached_property
    def lowerings(self) -> list["Lowering"]:
        return _lowerings(self.lowering_names)

    @cached_property
    def rule_lowerings(self) -> list["Lowering"]:
        """The lowerings that rules name for the ops that break them."""
        return _lowerings(dict.fromkeys(n for rule in self.rules for n in rule.table.lowerings))

    def lowerings_by_rule(self, op: Operation) -> list["Lowering"]:
        """Those of `rule_lowerings` whose rule `op` breaks."""
        about = self._about(op.name)
        rules = (rule for rule in (*about.refusals, *about.hazards) if rule.table.lowerings)
        return _lowerings(n for rule in rules if rule.rejection(op) for n in rule.table.lowerings)

    @cached_property
    def fallback(self) -> "Device":
        """The device on a machine that has only its second back end, if the rules tell of one."""
        differs = not self.has_fallen_back and any(rule.table.fallback for rule in self.rules)
        return replace(self, has_fallen_back=True) if differs else self

    @cached_property
    def repairs(self) -> list["Lowering"]:
        return _lowerings(self.table.repairs)

    @cached_property
    def weight_forms(self) -> list["Lowering"]:
        return _lowerings(self.table.weight_forms)

    @cached_property
    def cpu_forms(self) -> list["Lowering"]:
        return _lowerings(self.table.cpu_forms)

    def _holds(self, rule: Rule) -> bool:
        is_in_use = self.has_fallen_back or not rule.table.fallback
        return is_in_use and rule.table.precision in (None, self.precision)

    @cached_property
    def exit_rules(self) -> list[Rule]:
        return [rule for rule in self.rules if rule.table.reads_exit and self._holds(rule)]

    def exit_hazard(self, readers: Sequence[Operation]) -> Rejection | None:
        """Why it would lose a tensor that leaves a partition, in which `readers` read it."""
        rules = (r for r in self.exit_rules if len(readers) == 1 or r.table.reads_exit != "alone")
        found = (rule.rejection(op) for rule in rules for op in readers if rule.ops.covers(op.name))
        return next(filter(None, found), None)

    def _about(self, name: str) -> _Relevant:
        if name not in self._relevant:
            rules = [rule for rule in self.rules if rule.ops.covers(name) and self._holds(rule)]
            rules = [rule for rule in rules if not rule.table.reads_exit]
            rules.sort(key=lambda rule: (rule.table.claimed, not rule.table.fatal))
            listed = self.ops.covers(name)
            self._relevant[name] = _Relevant(
                listed,
                [rule for rule in rules if _can_refuse(rule, name, listed=listed)],
                [rule for rule in rules if rule.table.miscomputes],
                [cost for cost in reversed(self.costs) if cost.ops.covers(name)],
            )
        return self._relevant[name]

    def rejection(self, op: Operation) -> Rejection | None:
        """Why this device will not take `op`, the gravest reason first; None if it will."""
        about = self._about(op.name)
        for rule in about.refusals:
            if found := rule.rejection(op):
                return found
        if (fault := op.note(tac.Fault)) and fault.is_refusal and fault.device == self.name:
            return Rejection("observed", fault.reason)
        return None if about.listed else Rejection("ops", f"{self.name} has no such op")

    def hazard(self, op: Operation) -> Rejection | None:
        """Why this device would compute `op` wrongly if it took it; None if it is not known to."""
        if (fault := op.note(tac.Fault)) and fault.device == self.name and not fault.is_refusal:
            return Rejection("observed", fault.reason)
        if not self._about(op.name).hazards:
            return None
        return self._broken_hazard(op) or at_other_sizes(op, self._broken_hazard)

    def _broken_hazard(self, op: Operation) -> Rejection | None:
        for rule in self._about(op.name).hazards:
            if found := rule.rejection(op):
                return found
        return None

    def is_out_of_range(self, op: Operation) -> bool:
        """Whether the precision cannot hold the values of `op`, which no other layout mends."""
        if (fault := op.note(tac.Fault)) and fault.device == self.name and fault.is_of_range:
            return True
        return any(
            rule.table.precision and rule.rejection(op) for rule in self._about(op.name).hazards
        )

    def accepts(self, op: Operation) -> bool:
        return self.rejection(op) is None

    def cost(self, op: Operation) -> float:
        for cost in self._about(op.name).costs:
            if _all_hold(cost.when, op):
                return cost.of(op)
        if self.lender and self.table.costs_from:
            return round_to_f32(self.lender.cost(op) / self.table.costs_from.divided_by)
        return 0.0


class Target(NamedTuple):
    name: str
    description: str
    unit: str
    devices: Mapping[str, Device]
    transfer: TransferCosts
    unknown_device_cost: float
    calibration: Mapping[str, Any]
    safeguards: Sequence[str]
    passes: JoiningPasses
    #: None if the app chooses the precision.
    only_precision: Precision | None
    #: If there is any, the aim of converting is a faster model, and not one that is more delegated.
    tuning: Mapping[str, TuningTable]

    @property
    def cpu(self) -> Device:
        return self.devices[tac.CPU]

    @property
    def precision(self) -> Precision:
        return self.cpu.precision

    def at(self, precision: Precision) -> "Target":
        """The same system, for an app that asks its devices to run at `precision`."""
        precision = self.only_precision or precision
        if precision == self.precision:
            return self
        devices = {name: replace(each, precision=precision) for name, each in self.devices.items()}
        return self._replace(devices=devices)

    def device(self, name: str) -> Device:
        device = self.devices.get(name.strip().upper())
        if device is None:
            problem = unknown_name("device", name.strip().upper(), self.devices)
            raise TacoptError(f"target '{self.name}': {problem}")
        return device

    def select(self, names: Iterable[str]) -> list[Device]:
        """The named devices in order, then the CPU if it is not among them."""
        return list(dict.fromkeys([*map(self.device, names), self.cpu]))

    def cost(self, op: Operation, device: str) -> float:
        known = self.devices.get(device)
        return known.cost(op) if known else self.unknown_device_cost
