"""Colours for pictures, from Okabe and Ito's set, which colour-blind readers can tell apart."""

from collections.abc import Sequence
from itertools import cycle

CPU = "#e69f00"
BLOCKER = "#d55e00"
TRANSFER = "#cc79a7"
LAUNCH = "#999999"
_ACCELERATORS = ("#56b4e9", "#009e73", "#f0e442", "#0072b2")


def device_colours(devices: Sequence[str]) -> dict[str, str]:
    """`devices` begins with the CPU, as a plan's do."""
    return {devices[0]: CPU, **dict(zip(devices[1:], cycle(_ACCELERATORS)))}
