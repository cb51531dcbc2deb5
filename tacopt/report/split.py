"""A split model as data. Its JSON is these fields; `docs/split.md` describes them."""

import msgspec
from msgspec import Struct

from tacopt.report.plan import Verdict

FORMAT = 1


class PartSummary(Struct, frozen=True):
    file: str
    device: str
    #: Those that run, within loops and branches too.
    ops: int
    #: Its share of the model's arithmetic.
    arithmetic: float
    #: How many steps run it. Only the part that holds the model's state has several.
    steps: int


class SplitReport(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    model: str
    target: str
    devices: tuple[str, ...]
    objective: str
    #: What the stock runtime does with the model as it stands.
    before: Verdict
    #: The share of the arithmetic in the accelerators' parts.
    delegated_arithmetic: float
    parts: tuple[PartSummary, ...]
    lowerings: tuple[str, ...]
    warnings: tuple[str, ...]

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self)).decode()
