"""`tacopt targets`: list the targets, show one, or list the names that a target file may use."""

import argparse
import inspect
import json
from collections.abc import Callable, Iterator
from typing import Any

from msgspec import inspect as types
from rich.console import Console

from tacopt.errors import TacoptError
from tacopt.registry import Registry
from tacopt.report.target import Row, show_table, show_target
from tacopt.report.terminal import new_console
from tacopt.targets import TARGETS, load_target
from tacopt.targets.conditions import CONDITIONS
from tacopt.targets.loading import setting_type
from tacopt.targets.measures import MEASURES

_SCALARS = {
    types.BoolType: "boolean",
    types.IntType: "integer",
    types.FloatType: "number",
    types.StrType: "string",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("name", metavar="NAME", nargs="?", help="a target's name or .toml file")
    choice.add_argument(
        "--vocabulary",
        action="store_true",
        help="list the conditions, measures and lowerings that a target file may name",
    )


def run(arguments: argparse.Namespace) -> int:
    console = new_console()
    if arguments.name is not None:
        show_target(load_target(arguments.name), console)
    elif arguments.vocabulary:
        _show_vocabulary(console)
    else:
        headers = ("name", "devices", "description")
        show_table("Targets", headers, _rows(TARGETS, _target), console)
    return 0


def _show_vocabulary(console: Console) -> None:
    from tacopt.rewrites.catalog import LOWERINGS

    def lowering(name: str) -> Row:
        return LOWERINGS[name].exactness.name.lower(), LOWERINGS[name].equation

    conditions, measures = _rows(CONDITIONS, _condition), _rows(MEASURES, _measure)
    show_table("Conditions", ("name", "holds if"), conditions, console)
    show_table("Measures", ("name", "counts"), measures, console)
    show_table("Lowerings", ("name", "exactness", "equation"), _rows(LOWERINGS, lowering), console)


def _rows(registry: Registry[Any], describe: Callable[[str], Row]) -> Iterator[Row]:
    """One broken plug-in should not hide the others."""
    for name in registry.names():
        try:
            yield name, *describe(name)
        except TacoptError as error:
            yield name, f"error: {error}"


def _target(name: str) -> Row:
    target = load_target(name)
    return ", ".join(target.devices), target.description


def _condition(name: str) -> Row:
    value = _in_words(types.type_info(setting_type(CONDITIONS[name])))
    return (f"{_summary(CONDITIONS[name])}\nvalue: {value}",)


def _in_words(type: Any) -> str:
    """What a file may give for a type that msgspec has taken apart."""
    match type:
        case types.LiteralType():
            return " | ".join(map(json.dumps, type.values))
        case types.UnionType():
            return " | ".join(map(_in_words, type.types))
        case types.CollectionType():
            return f"[{_in_words(type.item_type)}, ...]"
        case types.TupleType():
            return f"[{', '.join(map(_in_words, type.item_types))}]"
        case types.DictType():
            return f"{{ NAME = {_in_words(type.value_type)} }}"
        case types.StructType():
            return f"{type.cls.__name__} table"
    return _SCALARS.get(type.__class__, "anything")


def _measure(name: str) -> Row:
    return (_summary(MEASURES[name]),)


def _summary(function: object) -> str:
    return " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split())
