"""What timing a model on the CPU found, as data. `docs/convert.md` describes its JSON."""

from typing import Literal

from msgspec import Struct

#: Two loads of one file differ by up to about this factor.
NOISE = 1.02
#: A loss that is smaller than this is not worth a user's attention.
_SLOWER = 1.05


class Speed(Struct, frozen=True, kw_only=True):
    """A model against an earlier one, for one run of each signature."""

    #: The earlier model's time over this one's: the median of the heats.
    speedup: float
    #: Half the distance between the heats' quartiles.
    spread: float
    before_us: float
    after_us: float
    threads: int
    processor: str
    release: str

    @property
    def is_faster(self) -> bool:
        return self.speedup - self.spread > NOISE

    @property
    def is_slower(self) -> bool:
        return self.speedup + self.spread < 1 / _SLOWER


class Attempt(Struct, frozen=True):
    """One of the target's `tuning` rewrites, and what came of it."""

    name: str
    outcome: Literal["kept", "not_faster", "unfit", "not_allowed", "out_of_time"]
    #: Against the best model before it. None if it was not timed.
    speedup: float | None = None
    #: None if `speedup` is only an estimate.
    spread: float | None = None
    #: For `unfit`, what is wrong with it.
    reason: str = ""

    def __str__(self) -> str:
        figure = f"{self.speedup or 0:.2f} times as fast"
        figure = f"an estimated {figure}" if self.spread is None else figure
        words = {
            "kept": f"kept, {figure}",
            "not_faster": f"dropped, {figure}",
            "unfit": f"dropped, since {self.reason}",
            "not_allowed": "not tried, since it changes the numbers; --allow retype permits that",
            "out_of_time": "not tried, since the time ran out",
        }
        return f"{self.name}: {words[self.outcome]}"


class Tuning(Struct, frozen=True):
    attempts: tuple[Attempt, ...]
    #: Whether the rewrites were timed. Otherwise the target's costs chose them.
    is_measured: bool
