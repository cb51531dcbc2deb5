"""Putting together the plan of a module that has been converted."""

from collections.abc import Sequence

from msgspec.structs import replace

from tacopt.analysis.naming import as_text
from tacopt.analysis.tensors import is_weight
from tacopt.ir import Operation
from tacopt.pipeline.history import history_of
from tacopt.planner.goal import Goal
from tacopt.planner.pins import pinned_device
from tacopt.planner.placement import place
from tacopt.planner.search import Version
from tacopt.report import advice, analysis
from tacopt.report.app_changes import app_changes
from tacopt.report.blockers import Blockers
from tacopt.report.plan import Plan
from tacopt.report.rewrites import rewrites
from tacopt.report.suggesting import suggestions
from tacopt.report.summary import hints_of
from tacopt.verification.speeds import Speed, Tuning
from tacopt.verification.verdicts import OnDevice


def plan_of(
    module: Operation,
    goal: Goal,
    warnings: Sequence[tuple[str, str]],
    size: int | None,
    state_file: str,
    *,
    suggest_shapes: bool,
    suggest_flags: bool,
) -> Plan:
    """`warnings` are codes with their texts. `size` and `state_file` are of what was written."""
    history, after = history_of(module), Version(module, goal)
    before = Version(history.original, goal) if history.original else after
    begun = history.reshaped or history.pinned
    start = Version(begun, goal) if begun else before
    baseline = Version(history.pinned, goal) if history.pinned else before
    if (
        history.pinned
        and not goal.target.tuning
        and not after.improves_on(before)
        and _is_worse(after, before)
    ):
        warnings = [
            *warnings,
            ("worse-when-pinned", "at the pinned shapes, more is left on the CPU than before"),
        ]
    seen, expected = module.note(OnDevice), after.outcome.cpu_ops
    if seen and len(goal.accelerators) == 1 and seen.cpu_ops not in (None, expected):
        found = f"this machine's {seen.device} leaves {seen.cpu_ops} of the ops on the CPU"
        warnings = [*warnings, ("mispredicted", f"{found}, which is not what the target predicts")]
    planned, cpu_only = _planned_devices(after), analysis.cpu_only_time(start)
    warnings = [*warnings, *advice.warnings(after, planned)]
    is_run = bool(seen and seen.verdict != "not_run")
    better = suggestions(start, after, shapes=suggest_shapes, flags=suggest_flags)
    may_split = not any("static_shapes" in each.options for each in better)
    hints = advice.hints(after, may_split=may_split, changed=after is not before and not is_run)
    blockers = Blockers(after, is_late=history.gap is not None)
    made, makings = rewrites(before, after, history.lowerings)
    plan = Plan(
        model=as_text(history.name),
        target=as_text(goal.target.name),
        unit=goal.target.unit,
        devices=tuple(device.name for device in goal.devices),
        device_names={device.name: device.called for device in goal.devices},
        is_prediction=bool(goal.accelerators) and not any(d.backend for d in goal.accelerators),
        objective=goal.objective,
        before=analysis.forecast(before, history.size),
        after=analysis.forecast(after, size),
        on_device=seen,
        cpu_speed=module.note(Speed),
        tuning=module.note(Tuning),
        interface=app_changes(history, state_file),
        cpu_only_us=cpu_only,
        baseline_us=round(baseline.estimate.total, 3),
        changed=after is not before,
        optimal=history.gap is None,
        gap=history.gap or 0,
        lowerings=history.lowerings,
        rewrites=made,
        blockers=blockers.listed(),
        causes=blockers.causes(),
        hazards=len(after.hazards),
        warnings=tuple(as_text(text) for _, text in warnings),
        warning_codes=tuple(code for code, _ in warnings),
        hints=() if goal.target.tuning else tuple(hints),
        suggestions=tuple(better),
        ops=tuple(analysis.planned_ops(after, planned, blockers.index, makings)),
    )
    return replace(plan, hints=hints_of(plan))


def _is_worse(after: Version, before: Version) -> bool:
    now, then = after.outcome.cpu_ops, before.outcome.cpu_ops
    return then is not None and (now is None or now > then)


def _planned_devices(after: Version) -> dict[Operation, str]:
    """Where the plan departs from the stock runtime, because the user asked for that."""
    runtime = after.outcome.devices
    are_pins_met = all(
        pinned_device(op) in (None, runtime[op]) for op in runtime if not is_weight(op)
    )
    if after.goal.objective == "coverage" and are_pins_met:
        return {}
    devices = place(after.module, after.goal, lower=False).devices
    return {op: device for op, device in devices.items() if runtime.get(op, device) != device}
