"""What a check on an accelerator found, as data. `docs/convert.md` describes its JSON."""

from typing import Literal

from msgspec import Struct

FLOAT16_AT_FAULT = "float16 was at fault; at --precision float32, more may be delegated"


class LocatedFault(Struct, frozen=True):
    """The few ops for which a device got a model wrong."""

    #: Each as its kind and the name of its first result: `ADD 'block_1/add'`.
    ops: tuple[str, ...]
    reason: str
    #: The values that their inputs and outputs have on the CPU.
    ranges: tuple[str, ...] = ()


class OnDevice(Struct, frozen=True, kw_only=True):
    #: The last two come from a backend that compiles, and cannot run.
    verdict: Literal["right", "right_at_float32", "wrong", "not_run", "compiled", "not_compiled"]
    device: str
    precision: str
    reason: str
    adapter: str = ""
    release: str = ""
    #: How many ops it left to the CPU, if it ran.
    cpu_ops: int | None = None
    #: For `right_at_float32`, how to get that.
    remedy: str = ""
    #: Those that were found on the way. If the verdict is `right`, all have been repaired.
    faults: tuple[LocatedFault, ...] = ()
    notes: tuple[str, ...] = ()

    def problem(self, called: str) -> str:
        if self.verdict == "not_compiled":
            return f"does not suit {called}: {self.reason}"
        return f"is wrong on {called} at {self.precision}: {self.reason}"

    @property
    def is_run(self) -> bool:
        return self.verdict in ("right", "right_at_float32", "wrong")

    @property
    def is_wrong(self) -> bool:
        return self.verdict in ("wrong", "right_at_float32", "not_compiled")
