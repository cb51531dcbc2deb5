"""From a target file, and those that it extends, to a `Target`."""

import fnmatch
import inspect
import os
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tacopt.dialects import OPS, tac
from tacopt.errors import TacoptError, unknown_name
from tacopt.files import PathLike, read_settings
from tacopt.registry import Registry
from tacopt.targets import schema
from tacopt.targets.conditions import CONDITIONS, Condition
from tacopt.targets.measures import MEASURES
from tacopt.targets.model import Check, Cost, Device, OpSet, Rule, Target
from tacopt.targets.overriding import overridden
from tacopt.targets.schema import DEFAULT_PRECISION, Table

_Converted = TypeVar("_Converted")

_OWN_FOLDER = Path(__file__).parent
_BUILT_IN = {path.stem: path for path in sorted(_OWN_FOLDER.glob("*.toml"))}
TARGETS: Registry[PathLike] = Registry("target", _BUILT_IN)


class _Mistake(TacoptError):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}" if key else problem)


class _WrittenDevice(schema.DeviceTable, frozen=True):
    """A device as one file gives it. The key that is added here is spent in overriding."""

    except_lowerings: tuple[str, ...] = ()


def load_target(name: PathLike) -> Target:
    """A built-in or installed target by its name, or any by the path of its file."""
    if name not in _BUILT_IN:
        return _load(name, Path(), ())[0]
    # A device remembers what it has looked up in the registries, so each caller gets its own.
    target = _built_in(name)
    return target._replace(devices={key: replace(each) for key, each in target.devices.items()})


@cache
def _built_in(name: PathLike) -> Target:
    """These are read once. A user's file may have been edited since the last call."""
    return _load(name, Path(), ())[0]


def real_targets() -> list[str]:
    """The built-in targets that describe real systems, whose costs have a unit."""
    return [name for name in _BUILT_IN if load_target(name).unit]


def _load(name: PathLike, folder: Path, extenders: tuple[Path, ...]) -> tuple[Target, Table]:
    is_path = not isinstance(name, str) or name.endswith(".toml") or os.sep in name
    path = folder / name if is_path else _installed(str(name))
    text = read_settings(path)
    try:
        if path.resolve() in extenders:
            raise _Mistake("extends", "the file extends itself")
        table, base = tomllib.loads(text), {}
        header = _header(table)
        if header.extends:
            with _at("extends"):
                base = _load(header.extends, path.parent, (*extenders, path.resolve()))[1]
        # Importing the lowerings is slow, and a test checks those that our own files name.
        is_users = _OWN_FOLDER not in path.parents
        for device, written in table["devices"].items():
            inherited = base.get("devices", {}).get(device, {})
            _check_device(written, inherited, f"devices.{device}", is_users)
        _check_tuning(header, base.get("tuning", {}), is_users)
        # Each file in a chain is built by itself, so that a mistake is laid at the right door.
        table = overridden(base, table)
        file = _convert(table, schema.TargetFile, "")
        return _target(path.stem if is_path else str(name), file), table
    except (_Mistake, ValueError) as error:
        raise TacoptError(f"{path}: {error}") from None
    except RecursionError:
        raise TacoptError(f"{path}: values are nested too deeply") from None


def _installed(name: str) -> Path:
    path = TARGETS[name]
    if not isinstance(path, str | os.PathLike):
        raise TacoptError(f"the entry point of target '{name}' must be the path of its file")
    return Path(path)


def _header(table: Table) -> schema.TargetFile:
    if table.get("format") != schema.FORMAT:
        raise _Mistake("format", f"this release reads `format = {schema.FORMAT}`")
    _convert(table.get("transfer", {}), schema.TransferCosts, "transfer")
    header = _convert(table, schema.TargetFile, "")
    table["devices"] = {name.upper(): device for name, device in header.devices.items()}
    if len(table["devices"]) < len(header.devices):
        raise _Mistake("devices", "two names differ only in case")
    return header


def _check_device(written: Table, inherited: Table, key: str, check_lowerings: bool) -> None:
    """Check what one file says of a device, before it is mixed with what the base says."""
    device = _convert(written, _WrittenDevice, key)
    for part, kind in (("rule", schema.RuleTable), ("cost", schema.CostTable)):
        known = inherited.get(f"{part}s", {})
        for name, table in written.get(f"{part}s", {}).items():
            selection: Any = _convert(table, kind, f"{key}.{part}s.{name}")
            if name not in known and not selection.enabled and len(table) == 1:
                raise _Mistake(f"{key}.{part}s.{name}", unknown_name(part, name, known))
    listings = (
        "lowerings",
        "more_lowerings",
        "except_lowerings",
        "repairs",
        "weight_forms",
        "cpu_forms",
    )
    for listing in listings * check_lowerings:
        with _at(f"{key}.{listing}"):
            for name in getattr(device, listing):
                _check_lowering(name)
    for rule, table in written.get("rules", {}).items() if check_lowerings else ():
        with _at(f"{key}.rules.{rule}.lowerings"):
            for name in table.get("lowerings", ()):
                _check_lowering(name)


def _check_tuning(file: schema.TargetFile, inherited: Table, check_lowerings: bool) -> None:
    for name, written in file.tuning.items():
        table = _convert(written, schema.TuningTable, key := f"tuning.{name}")
        if name not in inherited and written.keys() == {"enabled"}:
            raise _Mistake(key, unknown_name("rewrite", name, inherited))
        with _at(f"{key}.lowerings"):
            for lowering in table.lowerings * check_lowerings:
                _check_lowering(lowering)


def _check_lowering(name: str) -> None:
    from tacopt.rewrites.catalog import LOWERINGS
    from tacopt.rewrites.lowering import Lowering

    if not isinstance(LOWERINGS[name], Lowering):
        raise TacoptError(f"the function '{name}' lacks the decorator @lowering")


@contextmanager
def _at(key: str) -> Iterator[None]:
    try:
        yield
    except TacoptError as error:
        raise _Mistake(key, str(error)) from None


def _convert(value: object, type: type[_Converted], key: str) -> _Converted:
    try:
        return msgspec.convert(value, type)
    except msgspec.ValidationError as error:
        problem, _, inner = str(error).partition(" - at `$")
        key = (key + inner.rstrip("`")).lstrip(".")
        if problem.startswith("Object contains unknown field") and not inner:
            fields = getattr(type, "__struct_fields__", ())
            problem = unknown_name("key", problem.partition("`")[2][:-1], fields)
        raise _Mistake(key, problem[0].lower() + problem[1:]) from None


def _target(name: str, file: schema.TargetFile) -> Target:
    devices: dict[str, Device] = {}
    for device_name, table in file.devices.items():
        key = f"devices.{device_name}"
        if not device_name.isidentifier():
            raise _Mistake(key, "a device's name is made of letters, digits and underscores")
        written = _convert(table, schema.DeviceTable, key)
        if written.enabled:
            devices[device_name] = _device(device_name, written, devices, key)
    if tac.CPU not in devices:
        raise _Mistake("devices", f"every target needs a {tac.CPU}; perhaps this should extend one")
    target = Target(
        name,
        file.description,
        file.unit,
        devices,
        file.transfer,
        file.unknown_device_cost,
        file.calibration,
        file.safeguards,
        file.passes,
        file.precision,
        {name: each for name, each in _tuning(file).items() if each.enabled},
    )
    return target.at(DEFAULT_PRECISION)


def _tuning(file: schema.TargetFile) -> dict[str, schema.TuningTable]:
    tables = {
        name: _convert(table, schema.TuningTable, f"tuning.{name}")
        for name, table in file.tuning.items()
    }
    for name in (name for name, table in tables.items() if not (table.passes or table.lowerings)):
        raise _Mistake(f"tuning.{name}", "a rewrite needs `passes` or `lowerings`")
    return tables


def _device(name: str, table: schema.DeviceTable, earlier: dict[str, Device], key: str) -> Device:
    lender = table.costs_from and earlier.get(table.costs_from.device.upper())
    if table.costs_from and not lender:
        problem = unknown_name("earlier device", table.costs_from.device, earlier)
        raise _Mistake(f"{key}.costs_from.device", problem)
    included = _patterns(table.ops, f"{key}.ops") + _patterns(table.more_ops, f"{key}.more_ops")
    ops = OpSet(included, _patterns(table.except_ops, f"{key}.except_ops"))
    rules = [_rule(each, table.rules[each], f"{key}.rules.{each}") for each in table.rules]
    costs = [_cost(each, table.costs[each], f"{key}.costs.{each}") for each in table.costs]
    return Device(
        name,
        table,
        ops,
        [rule for rule in rules if rule.table.enabled],
        [cost for cost in costs if cost.table.enabled],
        lender or None,
    )


def _rule(name: str, written: Table, key: str) -> Rule:
    table = _convert(written, schema.RuleTable, key)
    if not table.require:
        raise _Mistake(key, "a rule needs `require`, with at least one condition")
    return Rule(name, *_selection(table, key), _checks(table.require, f"{key}.require"), table)


def _cost(name: str, written: Table, key: str) -> Cost:
    table = _convert(written, schema.CostTable, key)
    amount: Any = schema.Amount
    terms = []
    for measure, factor in table.per.items():
        with _at(f"{key}.per"):
            counts = MEASURES[measure]
        terms.append((counts, _convert(factor, amount, f"{key}.per.{measure}")))
    for kind, factor in table.scale.items():
        if kind not in tac.INFERENCE_TYPES:
            raise _Mistake(
                f"{key}.scale", unknown_name("inference type", kind, tac.INFERENCE_TYPES)
            )
        _convert(factor, amount, f"{key}.scale.{kind}")
    return Cost(name, *_selection(table, key), terms, table)


def _selection(table: schema.Selection, key: str) -> tuple[OpSet, list[Check]]:
    ops = OpSet(
        _patterns(table.ops, f"{key}.ops"), _patterns(table.except_ops, f"{key}.except_ops")
    )
    return ops, _checks(table.when, f"{key}.when")


def _patterns(names: Sequence[str], key: str) -> list[str]:
    """Op names with their dialect, which is `tfl` unless they have one."""
    patterns = [name if "." in name or name == "*" else f"tfl.{name}" for name in names]
    for name, pattern in zip(names, patterns):
        if pattern.startswith("tfl.") and pattern not in OPS and not fnmatch.filter(OPS, pattern):
            known = (each.removeprefix("tfl.") for each in OPS)
            raise _Mistake(key, unknown_name("op", name, known))
    return patterns


def _checks(conditions: Table, key: str) -> list[Check]:
    checks = []
    for name, written in conditions.items():
        with _at(key):
            condition = CONDITIONS[name]
        with _at(f"{key}.{name}"):
            wanted = setting_type(condition)
        checks.append(_bound(condition, _convert(written, wanted, f"{key}.{name}")))
    return checks


@cache
def setting_type(condition: Condition) -> Any:
    """What a file may give a condition: the annotation of its second parameter."""
    try:
        _, setting = inspect.signature(condition, eval_str=True).parameters.values()
    except (TypeError, ValueError, NameError) as error:
        raise TacoptError(f"a condition is a function of an op and a value: {error}") from None
    return Any if setting.annotation is setting.empty else setting.annotation


def _bound(condition: Condition, setting: object) -> Check:
    return lambda op: condition(op, setting)
