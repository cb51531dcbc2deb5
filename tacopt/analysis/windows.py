"""How the window of a convolution or a pool moves over an image."""

from typing import NamedTuple

from tacopt.analysis.tensors import likely_shape
from tacopt.ir import Operation


def margins(size: int, reach: int, stride: int, padding: str) -> tuple[int, int]:
    """How far the windows hang over each end of an axis."""
    total = max((size - 1) // stride * stride + reach - size, 0) if padding == "SAME" else 0
    return total // 2, total - total // 2


class WindowAxis(NamedTuple):
    size: int
    taps: int
    stride: int
    dilation: int
    padding: str

    @property
    def margins(self) -> tuple[int, int]:
        reach = (self.taps - 1) * self.dilation + 1
        return margins(self.size, reach, self.stride, self.padding)


def window_axes(op: Operation) -> list[WindowAxis]:
    """For the rows and then the columns; empty if the op is malformed."""
    image, *others = map(likely_shape, op.operands[:2])
    taps = others[0][1:3] if others else (op.get("filter_height"), op.get("filter_width"))
    steps = [(op.get(f"stride_{a}"), op.get(f"dilation_{a}_factor", 1)) for a in "hw"]
    if len(image) != 4 or len(taps) != 2 or min(*steps[0], *steps[1]) < 1:
        return []
    return [
        WindowAxis(size, count, *step, op.get("padding"))
        for size, count, step in zip(image[1:3], taps, steps)
    ]
