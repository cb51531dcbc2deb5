"""A made-up NPU that works on tiles of 8 channels. `pyproject.toml` registers each part."""

import math
from pathlib import Path

from tacopt.extend import (
    DYNAMIC,
    Builder,
    Context,
    Exactness,
    Operation,
    Pass,
    Value,
    lowering,
    option,
    require,
)

TARGET = Path(__file__).with_name("npu.toml")

TILE_CHANNELS = 8


def channels_multiple_of(op: Operation, step: int) -> str | None:
    """The last dimension of each result is a multiple of this."""
    for result in op.results:
        shape = result.type.shape
        if not shape or shape[-1] == DYNAMIC:
            return "its channels are not known"
        if shape[-1] % step:
            return f"it has {shape[-1]} channels, not a multiple of {step}"
    return None


def npu_tiles(op: Operation) -> float | None:
    """The tiles that the NPU writes."""
    tiles = 0
    for result in op.results:
        if result.type.size is None:
            return None
        tiles += math.ceil(result.type.size / TILE_CHANNELS)
    return tiles


@lowering("tfl.square", Exactness.BITWISE)
def square_as_mul(op: Operation, build: Builder) -> Value:
    """square(x) = x * x"""
    (x,) = op.operands
    require(x.type.is_float, "it is not in floating point")
    return build.op("tfl.mul", x, x, like=op.result)


class CountTiles(Pass):
    """Set npu.tiles on each op that has been placed on the NPU."""

    warn_above: float = option(math.inf, "warn of an op that writes more tiles than this")

    def run(self, module: Operation, context: Context) -> None:
        for op in module.walk():
            if op.get("tac.device") == "NPU" and (tiles := npu_tiles(op)) is not None:
                op.set("npu.tiles", tiles)
                if tiles > self.warn_above:
                    context.warn(op, f"{op.name} writes {tiles} tiles")
