"""Planning a model that is to be split."""

from tacopt.backends.catalog import safeguard
from tacopt.dialects import func, is_compute, tac
from tacopt.ir import Operation
from tacopt.planner.goal import Goal
from tacopt.planner.pins import is_held_on_cpu
from tacopt.planner.placement import Placement, place
from tacopt.planner.recipes import suits
from tacopt.planner.size_guards import guard_input_sizes
from tacopt.rewrites.simplify import simplify
from tacopt.splitting.parts import hold_on_cpu
from tacopt.tflite.interface import signatures_of
from tacopt.tflite.operators import main_function


def place_for_parts(module: Operation, original: Operation, goal: Goal) -> Placement:
    """Rewrite and place `module`, which is a clone of `original`."""
    simplified = (
        simplify(module, is_held_on_cpu, goal.fold, goal.cutoff) if goal.accelerators else []
    )
    entries = [main_function(module), *filter(signatures_of, func.functions(module))]
    hold_on_cpu(module, dict.fromkeys(entries), goal)
    placement = place(module, goal)
    devices = placement.devices
    added = safeguard(module, original, goal.target, goal.accelerators)
    devices.update({new: devices[op] for new, op in added.items() if op in devices})
    guards = guard_input_sizes(module, original, goal.accelerators)
    for op in filter(is_compute, reversed(guards)):
        device = goal.target.devices[devices.get(op.result.users[0], tac.CPU)]
        devices[op] = device.name if suits(device, op) else tac.CPU
    guarded = [guard_input_sizes.__name__] if guards else []
    placement.lowerings = dict.fromkeys([*simplified, *placement.lowerings, *guarded])
    return placement
