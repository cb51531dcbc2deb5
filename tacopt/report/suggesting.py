"""The options that would give a better result, found where possible by planning with them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tacopt.analysis.effects import is_copied
from tacopt.analysis.naming import as_text, op_label
from tacopt.dialects import func
from tacopt.errors import TacoptError
from tacopt.ir import Operation
from tacopt.planner.interface_changes import INTERFACE_CHANGES
from tacopt.planner.retypes import best_retyped
from tacopt.planner.search import Version, improve
from tacopt.report.blockers import blocking_ops
from tacopt.report.command import changes_of
from tacopt.report.plan import Suggestion
from tacopt.rewrites.pinning import has_dynamic_inputs, pin_shapes, placeholder_inputs
from tacopt.tflite.operators import main_function, tensor_name
from tacopt.verification.speeds import Tuning
from tacopt.verification.verdicts import FLOAT16_AT_FAULT, OnDevice

#: The ops with which a detector's post-processing begins, and custom ones by their codes.
_SUPPRESSIONS = frozenset(
    ["tfl.non_max_suppression_v4", "tfl.non_max_suppression_v5", "TFLite_Detection_PostProcess"]
)
_BEST_FIRST = ("right", "whole", "more", "perhaps_more", "perhaps_faster")


def suggestions(start: Version, after: Version, *, shapes: bool, flags: bool) -> list[Suggestion]:
    """`start` is the model that planning began from. The switches say what may be suggested."""
    pinning = _pinning(start.module) if shapes else {}
    if start.goal.target.tuning:
        found = list(_for_speed(after, pinning, flags=flags))
    else:
        found = list(_for_precision(after))
        if not after.is_done:
            found += _for_shapes(start, after, pinning) if pinning else ()
            found += _for_interface(start, after, pinning) if flags else ()
    return sorted(found, key=lambda each: _BEST_FIRST.index(each.gain))


def _suggestion(options: dict[str, Any], gain: Any, clears: tuple[str, ...] = ()) -> Suggestion:
    return Suggestion(options, gain, changes_of(options), clears)


def _tried(options: dict[str, Any], trial: Version, after: Version) -> Suggestion:
    left = set(map(op_label, blocking_ops(trial)))
    cleared = (name for name in map(op_label, blocking_ops(after)) if name not in left)
    gain = "whole" if trial.outcome.status == "full" else "more"
    return _suggestion(options, gain, tuple(dict.fromkeys(cleared)))


def _pinning(module: Operation) -> dict[str, Any]:
    """The options that would make every input's shape static."""
    if not has_dynamic_inputs(module):
        return {}
    unknown = {
        as_text(name): [int(size) if size.isdigit() else None for size in sizes]
        for name, sizes in placeholder_inputs(module, {}).items()
    }
    return {"static_shapes": True, **({"input_shapes": unknown} if unknown else {})}


def _has_loops(version: Version) -> bool:
    """Unrolling them is too slow to try for a suggestion."""
    return any(op.name == "tfl.while" for op in version.outcome.devices)


def _for_speed(after: Version, pinning: dict[str, Any], *, flags: bool) -> Iterator[Suggestion]:
    if pinning:
        yield _suggestion(pinning, "perhaps_faster")
    tuning = after.module.note(Tuning)
    if flags and tuning and any(each.outcome == "not_allowed" for each in tuning.attempts):
        yield _suggestion({"allow": [*sorted(after.goal.allow), "retype"]}, "perhaps_faster")


def _for_precision(after: Version) -> Iterator[Suggestion]:
    seen = after.module.note(OnDevice)
    if seen and seen.verdict == "right_at_float32":
        yield _suggestion({"precision": "float32"}, "right")
    elif seen and FLOAT16_AT_FAULT in seen.notes:
        yield _suggestion({"precision": "float32"}, "perhaps_more")


def _for_shapes(start: Version, after: Version, pinning: dict[str, Any]) -> Iterator[Suggestion]:
    if _has_loops(after):
        yield _suggestion(pinning, "perhaps_more")
        return
    try:
        pin_shapes(module := start.module.clone(), {}, True)
        pinned = improve(Version(module, start.goal))
    except TacoptError:  # The stored sizes do not suit the model, though the app's may.
        yield from [_suggestion(pinning, "perhaps_more")] if "input_shapes" in pinning else ()
        return
    if pinned.improves_on(after):
        yield _tried(pinning, pinned, after)


def _for_interface(start: Version, after: Version, pinning: dict[str, Any]) -> Iterator[Suggestion]:
    with suppress(TacoptError):  # The stored sizes may not suit the model.
        yield from _allowances(start, after, {} if _has_loops(after) else pinning)
    suppressions = [op_label(op) for op in after.outcome.rejections if _is_suppression(op)]
    if suppressions and (names := _heads(start.module)):
        yield _suggestion({"outputs": names}, "perhaps_more", tuple(dict.fromkeys(suppressions)))


def _allowances(start: Version, after: Version, pinning: dict[str, Any]) -> Iterator[Suggestion]:
    module, goal = start.module, start.goal
    if pinning:
        pin_shapes(module := module.clone(), {}, True)
    best, names = after, list[str]()
    for allow in dict.fromkeys([goal.allow, goal.allow | {"retype"}]):
        if not best.is_done:
            changed, used = _with_all(Version(module, replace(goal, allow=allow)), goal.allow)
            if used and used != names and (planned := improve(changed)).improves_on(best):
                best, names = planned, used
    if names:
        yield _tried({**pinning, "allow": [*sorted(goal.allow), *names]}, best, after)


def _with_all(version: Version, given: frozenset[str]) -> tuple[Version, list[str]]:
    """With a new interface, and retyped if its goal allows; and the flags needed beyond `given`."""
    names, is_retyped = [], False
    for name, change in INTERFACE_CHANGES.items():
        is_new = name not in given or (name == "state" and version.goal.allow != given)
        if is_new and (found := change(version.module, version.goal, lambda _: None)):
            version, is_retyped = (
                Version(found.module, version.goal),
                is_retyped or found.is_retyped,
            )
            names.append(name)
    retyped = best_retyped(version) if "retype" in version.goal.allow else version
    names += ["retype"] * (is_retyped or retyped is not version)
    return retyped, [name for name in names if name not in given]


def _is_suppression(op: Operation) -> bool:
    return op.name in _SUPPRESSIONS or op.get("custom_code") in _SUPPRESSIONS


def _heads(module: Operation) -> list[str]:
    """The tensors that the suppression and all after it read, and the outputs before it."""
    tail: dict[Operation, None] = {}
    for op in main_function(module).body:
        if _is_suppression(op) or op.name == func.RETURN or any(v.op in tail for v in op.inputs()):
            tail[op] = None
    read = (value for op in tail for value in op.inputs() if value.op and value.op not in tail)
    names = [tensor_name(value) or "" for value in dict.fromkeys(read) if not is_copied(value)]
    return names if len(tail) > 1 and all(map(_fits_a_flag, names)) else []


def _fits_a_flag(name: str) -> bool:
    """Whether `--outputs`, which splits at commas and drops spaces around them, can be given it."""
    return bool(name) and "," not in name and "\0" not in name and as_text(name).strip() == name
