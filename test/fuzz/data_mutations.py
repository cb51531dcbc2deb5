"""Small changes to data that has been taken apart, which is then still well formed."""

import copy
import json
import math
import struct
import tomllib

import tomlkit
from fuzz.text_mutations import ODD_STRINGS, edge_integer, mutate_text

from tacopt.errors import TacoptError
from tacopt.tflite.decoding import Decoder
from tacopt.tflite.encoding import Encoder
from tacopt.tflite.schema import IDENTIFIER, Kind, cases, layout

_FLOATS = [0.0, -0.0, -1.0, 0.5, 1e-45, 1e18, 3e38, math.inf, math.nan]


def _places(tree):
    """Each container in `tree`, with each of its keys."""
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from _places(tree[key])


def _change_tree(rng, tree, other):
    if not (places := list(_places(tree))):
        return
    owner, key = rng.choice(places)
    old, donors = owner[key], [*places, *_places(other)]
    donor, donor_key = rng.choice([(d, k) for d, k in donors if type(d[k]) is type(old)])
    borrowed = copy.deepcopy(donor[donor_key])
    odd = {int: edge_integer(rng), float: rng.choice(_FLOATS), str: rng.choice(ODD_STRINGS)}
    match rng.randrange(7):
        case 0:
            del owner[key]
        case 1 if isinstance(owner, list):
            owner.insert(key, borrowed)
        case 1:
            owner[rng.choice([str(donor_key), odd[str]])] = borrowed
        case 2:
            owner[key] = rng.choice([*odd.values(), True, [], {}, [old], {"a": old}])
        case 3 | 4:
            owner[key] = borrowed
        case _:
            owner[key] = odd.get(type(old), type(old)())


def _structured(loads, dumps):
    def mutate(rng, data, other):
        try:
            tree, donor = loads(data.decode()), loads(other.decode())
        except (ValueError, RecursionError):
            tree = None
        if not isinstance(tree, dict) or rng.random() < 0.3:
            return mutate_text(rng, data, other)
        for _ in range(rng.choice([1, 1, 2])):
            _change_tree(rng, tree, donor)
        return dumps(tree).encode()

    return mutate


mutate_json = _structured(json.loads, json.dumps)
mutate_toml = _structured(tomllib.loads, tomlkit.dumps)


def decoded(data):
    """A model as dictionaries and lists, which is also its JSON."""

    def plain(value):
        if isinstance(value, dict):
            return {name: plain(item) for name, item in value.items() if item is not None}
        return [*map(plain, value)] if isinstance(value, tuple | memoryview) else value

    return plain(Decoder(memoryview(data)).root("Model"))


def _fields(table, record):
    """Each field that a record, or one within it, has or could have."""
    for field in layout(table).fields.values():
        yield record, field
        if (value := record.get(field.name)) is None:
            continue
        if field.kind is Kind.UNION:
            yield from _fields(record[f"{field.name}_type"], value)
        elif field.kind in (Kind.TABLE, Kind.TABLES):
            for child in value if field.kind is Kind.TABLES else [value]:
                yield from _fields(field.target, child)


def _scalar(rng, field):
    if field.format in "fd":
        return rng.choice(_FLOATS)
    number = edge_integer(rng)
    if field.target and rng.random() < 0.8:
        number = rng.choice(list(cases(field.target)))
    return struct.unpack_from(f"<{field.format}", (number % 2**64).to_bytes(8, "little"))[0]


def _change_vector(rng, field, items):
    at = rng.randrange(len(items) + 1)
    if field.kind is Kind.BYTES and len(items) >= 4 and rng.random() < 0.8:
        at = rng.randrange(len(items) // 4) * 4
        items[at : at + 4] = struct.pack("<I", edge_integer(rng) % 2**32)
        return items
    if field.kind is Kind.TABLES:
        new = copy.deepcopy(rng.choice([*items, {}]))
    else:
        new = rng.choice(ODD_STRINGS) if field.kind is Kind.STRINGS else _scalar(rng, field)
    items[at : at + rng.choice([0, 1, 1, 1, len(items)])] = [new] * rng.choice([0, 1, 1])
    return items


def _change_field(rng, model):
    fields = list(_fields("Model", model))
    present = [(record, field) for record, field in fields if record.get(field.name)]
    record, field = rng.choice(rng.choice([fields, present or fields]))
    match field.kind:
        case Kind.SCALAR:
            record[field.name] = _scalar(rng, field)
            if field.name == "builtin_code":
                record["deprecated_builtin_code"] = 0
        case Kind.STRING:
            record[field.name] = rng.choice([*ODD_STRINGS, "\udcff", None])
        case Kind.TAG:
            member = record[field.name] = rng.choice(list(cases(field.target).values()))
            record[field.name.removesuffix("_type")] = None if member == "NONE" else {}
        case Kind.TABLE:
            record[field.name] = rng.choice([None, {}])
        case Kind.UNION:
            record[field.name] = None
        case _:
            record[field.name] = _change_vector(rng, field, record.get(field.name) or [])


def _change_bytes(rng, data):
    at, size = rng.randrange(len(data) + 1), rng.choice([1, 2, 4, 4])
    at -= at % size
    old = int.from_bytes(data[at : at + size], "little")
    word = rng.choice([edge_integer(rng), old + rng.choice([-4, -1, 1, 4]), rng.getrandbits(8)])
    new = (word % 256**size).to_bytes(size, "little")
    return data[:at] if rng.random() < 0.03 else data[:at] + new + data[at + size :]


def mutate_flatbuffer(rng, data, other):
    if rng.random() < 0.3:
        return _change_bytes(rng, data)
    try:
        model = decoded(data)
    except TacoptError:
        return _change_bytes(rng, data)
    for _ in range(rng.choice([1, 1, 2, 3])):
        _change_field(rng, model)
    parts = Encoder().encode("Model", model, IDENTIFIER)
    return b"".join(chunk for part in parts for chunk in part.chunks())
