"""What the planner is asked for."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from tacopt.backends.child import DEFAULT_TIMEOUT
from tacopt.cutoff import Cutoff
from tacopt.rewrites.lowering import Lowering
from tacopt.targets import Device, Target
from tacopt.targets.schema import Precision

Objective = Literal["coverage", "latency"]
OBJECTIVES = get_args(Objective)
#: What may change about a model, beyond how it computes, if the user says so.
Allowance = Literal["state", "ports", "retype"]
ALLOWANCES = get_args(Allowance)

#: How long each may take if no time limit is given.
PLANNING_SECONDS, CHECKING_SECONDS = 30.0, 600.0


@dataclass(frozen=True)
class Goal:
    target: Target
    #: Most wanted first, without the CPU.
    accelerators: Sequence[Device]
    objective: Objective = "coverage"
    #: By `time.monotonic`. From then on, the best plan so far will do.
    deadline: float = math.inf
    #: Whether the devices' `max_partitions` hold, as they do unless the model is to be split.
    limited: bool = True
    #: Computes the constants that tacopt cannot compute itself, if a backend may be used for that.
    fold: Lowering | None = None
    #: Which of `ALLOWANCES` the user has given.
    allow: frozenset[str] = frozenset()
    #: Seconds after which one load or run on a backend counts as a hang.
    timeout: float = DEFAULT_TIMEOUT
    #: The user's own time limit. Unlike the usual deadline, it also cuts the first plan short.
    cutoff: Cutoff = field(default_factory=Cutoff, compare=False)

    @property
    def precision(self) -> Precision:
        """What the app will run the accelerators at."""
        return self.target.precision

    @property
    def devices(self) -> list[Device]:
        return [self.target.cpu, *self.accelerators]

    @property
    def seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0)
