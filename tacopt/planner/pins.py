"""Ops that the user has tied to a device."""

import re
from collections.abc import Sequence

from tacopt.dialects import is_compute, tac
from tacopt.errors import PATTERN_ERRORS, TacoptError
from tacopt.ir import Operation
from tacopt.planner.kept_names import without_suffix
from tacopt.planner.marks import KEPT, PIN, Kept, Pin
from tacopt.targets import Device, Target
from tacopt.tflite.operators import tensor_name


def parse_pin(text: str, target: Target, devices: Sequence[Device]) -> tuple[re.Pattern[str], Pin]:
    pattern, _, name = text.rpartition("=")
    if not pattern:
        raise TacoptError(f"pin '{text}': expected PATTERN=DEVICE")
    device = target.device(name)
    if device not in devices:
        raise TacoptError(f"pin '{text}': {device.name} is not among the chosen devices")
    try:
        return re.compile(pattern), Pin(text, device.name)
    except PATTERN_ERRORS as error:
        raise TacoptError(f"pin '{text}': not a regular expression: {error}") from None


def _matches(pattern: re.Pattern[str], op: Operation) -> bool:
    """The pattern is the op's name, as in `tfl.add` or `ADD`, or occurs in a result's name."""
    short = op.name.removeprefix("tfl.")
    if any(map(pattern.fullmatch, (op.name, short, short.upper()))):
        return True
    names = filter(None, map(tensor_name, op.results))
    return any(pattern.search(without_suffix(name)) for name in names)


def attach_pins(module: Operation, pins: Sequence[tuple[re.Pattern[str], Pin]]) -> list[Pin]:
    """Note on each op the last pin that matches it, and return the pins that match none."""
    unused = dict.fromkeys(pin for _, pin in pins)
    for op in filter(is_compute, module.walk()) if pins else ():
        for pin in (pin for pattern, pin in pins if _matches(pattern, op)):
            op.add_note(pin)
            unused.pop(pin, None)
    return list(unused)


def pinned_device(op: Operation) -> str | None:
    """The device that a pin, a filter or a form holds `op` to."""
    if pin := op.note(Pin):
        return pin.device
    return tac.CPU if tac.SKIP in op.attributes or Kept in op.notes else None


def is_pinned(op: Operation) -> bool:
    """To any device. This also holds between stages, where the marks are attributes."""
    return bool(pinned_device(op)) or PIN in op.attributes or KEPT in op.attributes


def is_held_on_cpu(op: Operation) -> bool:
    """Such an op is not rewritten either."""
    return pinned_device(op) == tac.CPU


def why_held(op: Operation) -> str:
    """Of an op that a pin or a filter holds."""
    if pin := op.note(Pin):
        return f"pinned by {pin.text}"
    return tac.text_attribute(op, tac.SKIP) or "a filter keeps it off the accelerators"


def why_kept(kept: Kept) -> str:
    subject = "it serves an op that is kept" if kept.is_adapter else "kept"
    return f"{subject} on the CPU: {kept.reason}"
