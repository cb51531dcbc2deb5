"""A split model as data. Its JSON is these fields; `docs/split.md` describes them."""

from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Struct

from tacopt.analysis.naming import as_text
from tacopt.analysis.tensors import is_weight
from tacopt.brevity import brief
from tacopt.dialects import tac
from tacopt.ir import Operation
from tacopt.pipeline.history import history_of
from tacopt.planner.goal import Goal
from tacopt.planner.search import Version
from tacopt.report.analysis import forecast
from tacopt.report.plan import Forecast
from tacopt.report.words import counted, readable, share
from tacopt.splitting.cutting import Cut
from tacopt.splitting.dividing import Division
from tacopt.splitting.plan_folder import Part
from tacopt.splitting.plan_writing import PlanWriter
from tacopt.targets.measures import arithmetic
from tacopt.tflite.operators import is_operator
from tacopt.verification.verdicts import OnDevice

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
    before: Forecast
    #: What came of running the parts on an accelerator; None if verifying was turned off.
    on_device: OnDevice | None = None
    #: The share of the arithmetic in the accelerators' parts.
    delegated_arithmetic: float
    parts: tuple[PartSummary, ...]
    lowerings: tuple[str, ...]
    warnings: tuple[str, ...]

    def __str__(self) -> str:
        devices = Counter(part.device for part in self.parts)
        where = ", ".join(f"{counted(count, 'part')} on the {it}" for it, count in devices.items())
        seen = f"; {self.on_device.verdict.replace('_', ' ')} there" if self.on_device else ""
        work = f"{share(self.delegated_arithmetic)} of the arithmetic is delegated{seen}"
        return readable(f"{brief(self.model)} for {self.target}: {where}. {work}")

    def __repr__(self) -> str:
        return f"<SplitReport of {self}>"

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self)).decode()


def split_report(
    division: Division, parts: Sequence[Part], goal: Goal, warnings: Sequence[tuple[str, str]]
) -> SplitReport:
    history, summaries = history_of(division.whole), tuple(_summaries(parts, division.writer))
    return SplitReport(
        model=as_text(history.name),
        target=as_text(goal.target.name),
        devices=tuple(device.name for device in goal.devices),
        objective=goal.objective,
        before=forecast(Version(history.original or division.whole, goal), history.size),
        delegated_arithmetic=round(sum(p.arithmetic for p in summaries if p.device != tac.CPU), 6),
        parts=summaries,
        on_device=division.whole.note(OnDevice),
        lowerings=history.lowerings,
        warnings=tuple(as_text(text) for _, text in warnings),
    )


def _summaries(parts: Sequence[Part], writer: PlanWriter) -> Iterator[PartSummary]:
    def operators(part: Sequence[Cut]) -> list[Operation]:
        reached = (each for cut in part for op in cut.copies for each in writer.effects.reach(op))
        return [op for op in dict.fromkeys(reached) if is_operator(op) and not is_weight(op)]

    ops = list(map(operators, writer.parts))
    amounts = [sum(map(arithmetic, each)) for each in ops]
    for part, own, amount, steps in zip(parts, ops, amounts, writer.parts):
        fraction = amount / (sum(amounts) or 1)
        yield PartSummary(part.file, part.device, len(own), fraction, len(steps))
