"""The tables of a target file, as written. `docs/targets.md` explains each key.

Tables that are keyed by a user's name are left untyped here and converted one at a time, so that
an error can give its whole key.
"""

from typing import Annotated, Any

from msgspec import Meta, Struct

FORMAT = 1

Amount = Annotated[float, Meta(ge=0, le=1e18)]
Table = dict[str, Any]


class _Section(Struct, forbid_unknown_fields=True, frozen=True):
    pass


class Transfer(_Section, frozen=True):
    """What it costs to pass a value between devices, or between kinds of arithmetic."""

    fixed: Amount = 0
    per_byte: Amount = 0
    per_converted_element: Amount = 0
    unknown_conversion: Amount = 0


class Selection(_Section, frozen=True):
    """Which ops a rule or a cost is about."""

    ops: tuple[str, ...] = ("*",)
    except_ops: tuple[str, ...] = ()
    when: Table = {}
    enabled: bool = True


class RuleTable(Selection, frozen=True):
    require: Table = {}
    reason: str = ""
    advice: str = ""
    #: Breaking it makes the runtime refuse the whole model, not just the op.
    fatal: bool = False
    #: With `fatal`: the device claims the op, and the model is refused only if it gets it.
    claimed: bool = False
    #: The device takes an op that breaks it, and computes the wrong values.
    miscomputes: bool = False


class CostTable(Selection, frozen=True):
    fixed: Amount = 0
    per: Table = {}
    if_dynamic: Amount = 0
    scale: Table = {}


class BorrowedCosts(_Section, frozen=True):
    device: str
    divided_by: Annotated[float, Meta(ge=1e-9, le=1e9)] = 1


class DeviceTable(_Section, frozen=True):
    description: str = ""
    enabled: bool = True
    ops: tuple[str, ...] = ()
    more_ops: tuple[str, ...] = ()
    except_ops: tuple[str, ...] = ()
    rules: Table = {}
    costs: Table = {}
    costs_from: BorrowedCosts | None = None
    costs_are_estimates: bool = False
    launch: Amount = 0
    #: Per subgraph; 0 is no limit.
    max_partitions: Annotated[int, Meta(ge=0, le=64)] = 0
    lowerings: tuple[str, ...] = ()
    more_lowerings: tuple[str, ...] = ()


class TargetFile(_Section, frozen=True):
    format: int
    extends: str = ""
    description: str = ""
    unit: str = ""
    unknown_device_cost: Amount = 0
    transfer: Transfer = Transfer()
    devices: Table = {}
    #: How the costs were measured: for people, and not interpreted.
    calibration: Table = {}
