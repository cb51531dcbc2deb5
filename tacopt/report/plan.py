"""A plan as data. Its JSON is these fields; `docs/convert.md` describes them."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from tacopt.dialects import tac
from tacopt.models.port_changes import PortForm
from tacopt.verification.speeds import Speed, Tuning
from tacopt.verification.verdicts import OnDevice

FORMAT = 1


class Forecast(Struct, frozen=True):
    """What the stock runtime does with a model."""

    status: Literal["full", "partial", "refused"]
    #: As the runtime counts them; None if it refuses the model.
    cpu_ops: int | None
    #: For a refused model, the time on the CPU alone.
    estimated_us: float
    ops: int
    #: The share of the model's arithmetic that runs on an accelerator.
    delegated_arithmetic: float
    #: `estimated_us` by device, and for `transfers` and `launches`.
    breakdown_us: dict[str, float]
    #: How many ops each device runs. Unlike `cpu_ops`, this counts each op once.
    ops_by_device: dict[str, int] = {}
    #: The size of its flatbuffer. None if the model is text, or cannot be a flatbuffer.
    file_bytes: int | None = None
    #: How many ops an accelerator would compute wrongly, by the target's rules.
    hazards: int = 0

    @property
    def accelerators(self) -> list[str]:
        """Those that run any op."""
        return [name for name, count in self.ops_by_device.items() if count and name != tac.CPU]


class CpuComparison(Struct, frozen=True):
    verdict: str
    reason: str
    notes: tuple[str, ...]


class Edge(Struct, frozen=True):
    """A tensor that an op reads while the model runs."""

    #: The position in `Plan.ops` of the op that makes it; None for an input of the subgraph.
    source: int | None
    tensor: str
    bytes: int
    #: Whether it comes from another device.
    transferred: bool


class PlannedOp(Struct, frozen=True):
    subgraph: str
    #: Its position in its subgraph.
    index: int
    op: str
    #: The name of its first result, or empty if it has none or is new.
    tensor: str
    type: str
    #: Where the plan puts it.
    device: str
    #: Where the stock runtime puts it, which heeds no pin, filter or objective.
    runtime_device: str
    estimated_us: float
    reason: str
    #: Whether it is on the CPU through a fault of its own, and not by being cut off.
    blocker: bool
    #: Whether it only unpacks a weight, which is done once.
    weight: bool
    #: Whether a result is an output of its subgraph.
    output: bool
    lowerings: tuple[str, ...]
    inputs: tuple[Edge, ...]
    #: The positions of its entries in `Plan.blockers` and `Plan.rewrites`, if it has any.
    blocker_index: int | None = None
    rewrite_index: int | None = None
    #: The names of the results of the original ops that it helps to replace.
    replaces: tuple[str, ...] = ()
    #: Why its accelerator would compute it wrongly; empty if it would not.
    hazard: str = ""


class Blocker(Struct, frozen=True):
    """The ops of one kind that break one rule."""

    op: str
    rule: str
    reason: str
    advice: str
    #: Whether they make the runtime refuse the whole model.
    fatal: bool
    count: int
    tensors: tuple[str, ...]
    #: How many acceptable ops they cut off. An op may be cut off by several blockers.
    stranded: int
    #: Why the lowerings for this kind of op did not help the first of them.
    attempts: tuple[str, ...]
    #: How many of the ops that `Plan.causes` counts as `cut_off` they have a part in cutting off.
    cuts_off: int = 0
    #: Whether tacopt has a rewrite for them, which it did not use.
    rewritable: bool = False
    #: The positions in `Plan.blockers` of those that keep that rewrite from gaining anything.
    waits_for: tuple[int, ...] = ()


class Causes(Struct, frozen=True):
    """Why the stock runtime leaves ops of the converted model on the CPU. Each op counts once."""

    blockers: int = 0
    cut_off: int = 0
    #: Those that only unpack a weight.
    weights: int = 0
    #: Those that tacopt added around a blocker, to keep it on the CPU.
    adapters: int = 0


class Example(Struct, frozen=True):
    """One place where a rewrite was made. An op is given as its kind and its types."""

    tensor: str
    before: tuple[str, ...]
    after: tuple[str, ...]


class Rewrite(Struct, frozen=True):
    """What one rewrite did, in all of the places where it was the first to be made."""

    #: Empty for the changes that passes made to the model as a whole.
    name: str
    meaning: str
    #: The other rewrites that had a part in these changes.
    also: tuple[str, ...]
    #: Kinds of op, each with its count.
    before: tuple[tuple[str, int], ...]
    after: tuple[tuple[str, int], ...]
    example: Example


class Suggestion(Struct, frozen=True):
    """Options that would give a better result than those that were used."""

    #: Keywords of `tacopt.convert`, which replace those given. A size of None is the user's to say.
    options: dict[str, Any]
    #: Whether the model would be wholly delegated, more so, or right; or may be either, or faster.
    gain: Literal["whole", "more", "right", "perhaps_more", "perhaps_faster"]
    #: For each of the options, as its flag, what it changes.
    changes: dict[str, str]
    #: The kinds of op that would no longer be blockers.
    clears: tuple[str, ...] = ()


class PortDifference(Struct, frozen=True):
    """An input or an output that is new, is gone, has moved, or has another type or shape."""

    #: Empty for the first subgraph, whose ports go by their tensors' names.
    signature: str
    side: Literal["inputs", "outputs"]
    name: str
    old: PortForm | None
    new: PortForm | None
    #: Where an output that stays now is among the outputs, if it has moved.
    position: int | None = None


class StatePair(Struct, frozen=True):
    """An output that the app gives back as an input of the next run."""

    input: str
    output: str
    variable: str
    type: str
    shape: tuple[int, ...]
    #: The stored number that fills it at first; None if its first value is in the state file.
    fill: int | None


class AppChanges(Struct, frozen=True):
    """What an app must do differently for the converted model."""

    ports: tuple[PortDifference, ...]
    state: tuple[StatePair, ...]
    #: The name of the file beside the model that holds the state which does not start at zero.
    state_file: str | None
    steps: tuple[str, ...]
    #: Functions that take a signature's runner and the original's inputs, and do those steps.
    python: str


class Plan(Struct, frozen=True, kw_only=True):
    """What converting a model would achieve, and what would be left in the way."""

    format: int = FORMAT
    model: str
    target: str
    #: That of the fields that end in `_us`: "us" unless the target's costs are not times.
    unit: str
    devices: tuple[str, ...]
    #: What each of them is called in a sentence.
    device_names: dict[str, str] = {}
    #: Whether no accelerator has a backend, so that nothing can confirm the two forecasts.
    is_prediction: bool = False
    objective: str
    before: Forecast
    after: Forecast
    #: What came of running the converted model on an accelerator. Only `convert` does that.
    on_device: OnDevice | None = None
    #: What came of comparing it with the original on the CPU, if `convert` did that.
    verification: CpuComparison | None = None
    #: The converted model against the original on this machine's CPU, if `convert` timed them.
    cpu_speed: Speed | None = None
    #: For a target whose aim is speed, the rewrites that were tried.
    tuning: Tuning | None = None
    #: None unless `allow` or `outputs` changed the inputs or the outputs.
    interface: AppChanges | None = None
    cpu_only_us: float
    #: The estimate to compare `after` with: the original's, at the pinned shapes if any.
    baseline_us: float = 0
    #: Whether converting changes the model at all.
    changed: bool
    optimal: bool
    gap: float
    lowerings: tuple[str, ...]
    rewrites: tuple[Rewrite, ...] = ()
    blockers: tuple[Blocker, ...]
    causes: Causes = Causes()
    #: How many ops an accelerator would compute wrongly. Unless it is 0, `convert` writes nothing.
    hazards: int = 0
    warnings: tuple[str, ...]
    #: For each warning, a name for its kind that does not change from release to release.
    warning_codes: tuple[str, ...] = ()
    hints: tuple[str, ...]
    #: The best first.
    suggestions: tuple[Suggestion, ...] = ()
    #: Those of the converted model.
    ops: tuple[PlannedOp, ...]
    #: For a bundle, the plan of each model. The rest is then about the one least delegated.
    members: "tuple[Plan, ...]" = ()

    def __repr__(self) -> str:
        """The verdict, which is what a notebook shows. The fields would fill many screens."""
        from tacopt.report.summary import in_brief

        return f"<Plan of {in_brief(self)}>"

    def called(self, device: str) -> str:
        return self.device_names.get(device, f"the {device}")

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self)).decode()
