"""A model written as flatbuffer JSON, with comments and unquoted keys."""

import json
import reprlib
import struct
from collections.abc import Iterable
from types import UnionType
from typing import Any

from tacopt.errors import unknown_name
from tacopt.ir import Operation
from tacopt.tflite.encoding import Encoder
from tacopt.tflite.errors import ModelError, within
from tacopt.tflite.reader import read_model
from tacopt.tflite.schema import IDENTIFIER, Field, Kind, Record, cases, layout, numbers


def read_json_model(text: str, name: str) -> Operation:
    with within(name):
        model = _record("Model", _parse(text), "model")
    parts = Encoder().encode("Model", model, IDENTIFIER)
    return read_model(b"".join(chunk for part in parts for chunk in part.chunks()), name)


def _parse(text: str) -> Any:
    try:
        try:
            # Hundreds of times faster, and what `flatc --strict-json` writes.
            return json.loads(text, object_pairs_hook=_object)
        except json.JSONDecodeError:
            import json5

            return json5.loads(text, object_pairs_hook=_object)
    except RecursionError:
        raise ModelError("not a valid JSON model: it is nested too deeply") from None
    except ValueError as error:
        cause = " ".join(str(error).replace("<string>:", "line ").split())
        raise ModelError(f"not a valid JSON model: {cause}") from None


def _object(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"the field {name!r} is given twice")
        fields[name] = value
    return fields


def _expect(value: Any, kind: type | UnionType, what: str, path: str) -> Any:
    if not isinstance(value, kind):
        raise ModelError(f"{path}: expected {what}, but found {reprlib.repr(value)}")
    return value


def _record(table: str | int, given: Any, path: str) -> Record:
    fields = layout(table).fields
    record: Record = {}
    for name in _expect(given, dict, "an object", path):
        if name not in fields:
            raise ModelError(f"{path}: {unknown_name('field', name, fields)}")
    for name, field in fields.items():  # In the schema's order, a union's type comes before it.
        if given.get(name) is not None:
            record[name] = _value(field, given[name], f"{path}.{name}", record)
    return record


def _value(field: Field, given: Any, path: str, record: Record) -> Any:
    match field.kind:
        case Kind.SCALAR:
            return _scalar(field, given, path)
        case Kind.TAG:
            number = _scalar(field, given, path)
            return cases(field.target).get(number, number)
        case Kind.STRING:
            return _expect(given, str, "a string", path).encode(errors="replace").decode()
        case Kind.TABLE:
            return _record(field.target, given, path)
        case Kind.UNION:
            member = record.get(f"{field.name}_type", "NONE")
            if member == "NONE":
                raise ModelError(f"{path}: '{field.name}_type' must say which table this is")
            return _record(member, given, path)
    items = enumerate(_expect(given, list, "an array", path))
    if field.kind is Kind.TABLES:
        return [_record(field.target, item, f"{path}[{index}]") for index, item in items]
    return [_scalar(field, item, path) for _, item in items]


def _scalar(field: Field, given: Any, path: str) -> Any:
    if isinstance(given, str) and field.target:
        if given not in numbers(field.target):
            raise ModelError(f"{path}: {unknown_name(field.target, given, numbers(field.target))}")
        given = numbers(field.target)[given]
    if field.format == "f":
        _expect(given, int | float, "a number", path)
    else:
        _expect(given, int, "an integer", path)
    try:
        struct.pack(f"<{field.format}", given)
    except (struct.error, OverflowError):
        raise ModelError(f"{path}: {given} is out of range") from None
    return given
