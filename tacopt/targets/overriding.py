"""How the tables of a target file change those of the file that it extends.

A file says only what differs, and goes on meaning the same when the file that it extends grows.
"""

from collections.abc import Callable

from tacopt.targets.schema import Table

#: Each list that starts afresh, with the lists that amend it.
_AMENDMENTS = {"ops": ("more_ops", "except_ops"), "lowerings": ("more_lowerings",)}
#: With `ops`, any of these makes a rule or a cost whole.
_SUBSTANCE = {"require", "fixed", "per"}


def overridden(base: Table, changes: Table) -> Table:
    """Both have been checked against the schema, down to each rule and cost."""
    merged = _merged(base, changes)
    merged["devices"] = _each(base, changes, "devices", _device)
    if changes.get(
        "calibration"
    ):  # Half of one measurement's record and half of another's is none.
        merged["calibration"] = changes["calibration"]
    return merged


def _merged(base: Table, changes: Table) -> Table:
    merged = dict(base)
    for key, value in changes.items():
        old = base.get(key)
        both_tables = isinstance(old, dict) and isinstance(value, dict)
        merged[key] = _merged(base[key], value) if both_tables else value
    return merged


def _each(base: Table, changes: Table, key: str, merge: Callable[[Table, Table], Table]) -> Table:
    merged = dict(base.get(key, {}))
    for name, table in changes.get(key, {}).items():
        if key != "devices" and "ops" in table and _SUBSTANCE & table.keys():
            # It may be older than its namesake in the base, so it is treated as if it had none.
            merged.pop(name, None)
        merged[name] = merge(merged.get(name, {}), table)
    return merged


def _amended(base: Table, changes: Table) -> Table:
    merged = _merged(base, changes)
    for whole, amendments in _AMENDMENTS.items():
        for key in amendments:
            if key in merged:
                merged[key] = [
                    *(() if whole in changes else base.get(key, ())),
                    *changes.get(key, ()),
                ]
    return merged


def _device(base: Table, changes: Table) -> Table:
    if "except_ops" in base:
        taken_back = {_bare(name) for name in changes.get("more_ops", ())}
        base = base | {"except_ops": [n for n in base["except_ops"] if _bare(n) not in taken_back]}
    merged = _amended(base, changes)
    merged["rules"] = _each(base, changes, "rules", _rule)
    merged["costs"] = _each(base, changes, "costs", _amended)
    if unwanted := merged.pop("except_lowerings", None):
        for key in merged.keys() & {"lowerings", "more_lowerings"}:
            merged[key] = [name for name in merged[key] if name not in unwanted]
    return merged


def _rule(base: Table, changes: Table) -> Table:
    merged = _amended(base, changes)
    if "require" in changes and "reason" not in changes:  # The old words may no longer be true.
        merged.pop("reason", None)
    return merged


def _bare(name: str) -> str:
    return name.removeprefix("tfl.")
