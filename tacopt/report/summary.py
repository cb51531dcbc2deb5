"""A plan's verdict in words. The terminal, the page and `repr` all say what is decided here."""

from typing import Literal, NamedTuple

from msgspec.structs import replace

from tacopt.brevity import brief
from tacopt.report.command import flags_text
from tacopt.report.plan import Blocker, Forecast, Plan, Rewrite, Suggestion
from tacopt.report.words import counted, duration, readable, share
from tacopt.verification.speeds import Speed
from tacopt.verification.verdicts import FLOAT16_AT_FAULT, OnDevice

Tone = Literal["good", "fair", "bad", "plain"]

SPLIT_HINT = "`tacopt split` is not held to the runtime's limits, and can place more"
#: Estimates are too rough for a smaller ratio to be worth naming.
_NOTABLE = 1.15
_TONES: dict[str, Tone] = {"full": "good", "partial": "fair", "refused": "bad"}
_SEEN: dict[str, tuple[str, Tone]] = {
    "right": ("right", "good"),
    "right_at_float32": ("wrong", "bad"),
    "wrong": ("wrong", "bad"),
    "not_run": ("not tried", "fair"),
    "compiled": ("compiled", "good"),
    "not_compiled": ("unfit", "bad"),
}
_PREDICTED = (
    "tacopt cannot run this runtime, so these verdicts are predictions from the target's rules"
)
_GAINS = {
    "whole": "all of it would run on {}",
    "more": "more of it would run on {}",
    "right": "it would be right on {}",
    "perhaps_more": "more of it may run on {}",
    "perhaps_faster": "more rewrites may apply, and make it faster",
}


class Answer(NamedTuple):
    word: str
    tone: Tone
    text: str


def accelerators(plan: Plan, joiner: str = "and") -> str:
    return f" {joiner} ".join(map(plan.called, plan.devices[1:]))


def is_wrong(plan: Plan) -> bool:
    return bool(plan.hazards or (plan.on_device and plan.on_device.is_wrong))


def aims_at_speed(plan: Plan) -> bool:
    """Then an op that is left on the CPU is no failure."""
    return bool(plan.tuning) or plan.objective == "latency"


def coverage(forecast: Forecast, plan: Plan) -> Answer:
    """How much of a model the stock runtime delegates."""
    ops, cpu = counted(forecast.ops), plan.devices[0]
    if not plan.devices[1:]:
        return Answer("CPU only", "plain", f"all {ops} on {plan.called(cpu)}")
    tone = _TONES[forecast.status]
    if forecast.status == "refused":
        text = f"{accelerators(plan, 'or')} takes none of its {ops}"
    elif forecast.status == "full":
        text = f"all {ops} on {_used(forecast, plan)}"
    else:
        work = share(1 - forecast.delegated_arithmetic)
        left = f"{forecast.ops_by_device[cpu]} of {ops} on {plan.called(cpu)}"
        text = f"{left}, with {work} of the arithmetic"
        tone = "plain" if aims_at_speed(plan) else tone
    if (forecast is plan.after or not plan.changed) and (seen := _mispredicted(plan)):
        found = f"on this machine, {counted(seen.cpu_ops or 0)} stayed on {plan.called(cpu)}"
        word = "partial" if seen.cpu_ops else "full"
        return Answer(word, "fair", f"{found}, where the rules predict {text}")
    if forecast.hazards:
        return Answer(forecast.status, "bad", f"{text}, but {forecast.hazards} computed wrongly")
    return Answer(forecast.status, tone, text)


def _mispredicted(plan: Plan) -> OnDevice | None:
    """The run, if it delegated other ops than the target predicts. It has the last word."""
    return plan.on_device if "mispredicted" in plan.warning_codes else None


def _used(forecast: Forecast, plan: Plan) -> str:
    return " and ".join(map(plan.called, forecast.accelerators)) or accelerators(plan)


def checked_on(plan: Plan) -> str:
    """The devices that `correctness` is about."""
    seen = plan.on_device
    if seen and (seen.is_wrong or not (plan.is_prediction or plan.hazards)):
        return plan.called(seen.device)
    return accelerators(plan) or plan.called(plan.devices[0])


def correctness(plan: Plan) -> Answer | None:
    """Whether the converted model is right on the accelerator; None if nothing is known of it."""
    seen = plan.on_device
    if not (seen and seen.is_wrong):
        if plan.hazards:
            ops = counted(plan.hazards)
            text = f"by the target's rules it computes {ops} wrongly, and tacopt has no repair"
            return Answer("wrong", "bad", text)
        if plan.is_prediction:
            return Answer("predicted", "fair", _PREDICTED)
    return Answer(*_SEEN[seen.verdict], account(seen)) if seen else None


def account(seen: OnDevice) -> str:
    """What follows the verdict of a run on an accelerator."""
    if not seen.is_run:
        return seen.reason
    remedy = (
        f". It is right at float32: {seen.remedy}" if seen.verdict == "right_at_float32" else ""
    )
    return f"at {seen.precision} on {seen.adapter}, under {seen.release}: {seen.reason}{remedy}"


def _untried(plan: Plan) -> Answer:
    if plan.after.status == "refused":
        return Answer("not tried", "plain", "nothing of it runs there")
    if plan.devices[1:]:
        known = "no rule says that it is wrong"
        if count := plan.before.hazards:
            known = f"converting deals with {counted(count)} that would be computed wrongly"
        return Answer("not tried", "fair", f"{known}. A plan runs nothing; `tacopt convert` checks")
    if plan.verification:
        return Answer(plan.verification.verdict, "good", plan.verification.reason)
    if plan.changed:
        return Answer("not tried", "fair", "it has not been compared with the original")
    return Answer("unchanged", "plain", "converting leaves the model as it is")


def _measured(speed: Speed) -> Answer:
    times = f"{duration(speed.after_us, 'us')}, from {duration(speed.before_us, 'us')}"
    where = f"{counted(speed.threads, 'thread')} of {speed.processor}, under {speed.release}"
    text = f"{speed.speedup:.2f} times as fast (+/- {speed.spread:.2f}): {times}, on {where}"
    if speed.is_slower:
        return Answer("slower", "fair", text)
    return Answer("faster", "good", text) if speed.is_faster else Answer("as fast", "plain", text)


def cpu_speed(plan: Plan) -> Answer | None:
    """The time on this machine's CPU, if that was the aim or if converting lost some."""
    speed, tuning = plan.cpu_speed, plan.tuning
    is_tuned = bool(tuning and any(each.outcome == "kept" for each in tuning.attempts))
    if speed and (is_tuned or speed.is_slower):
        return _measured(speed)
    if not tuning:
        return None
    if is_tuned:
        ratio = plan.baseline_us / (plan.after.estimated_us or 1)
        text = f"an estimated {ratio:.2f} times as fast; `tacopt convert` measures it"
        return Answer("not timed", "plain", text)
    if tuning.is_measured:
        return Answer("as fast", "plain", "no rewrite made it faster by more than the noise")
    text = "the costs favour no rewrite; `tacopt convert` measures each"
    return Answer("not timed", "plain", text)


def _loss(plan: Plan) -> float | None:
    """How many times as long as the original it is estimated to take, if that is notably long."""
    ratio = plan.after.estimated_us / (plan.baseline_us or 1)
    return ratio if ratio > _NOTABLE and plan.changed else None


def _loss_to_cpu(plan: Plan) -> float | None:
    ratio = plan.after.estimated_us / (plan.cpu_only_us or 1)
    return ratio if ratio > _NOTABLE and plan.after.accelerators else None


def _estimated_speed(plan: Plan) -> Answer:
    after, before, alone = (
        duration(each, plan.unit)
        for each in (plan.after.estimated_us, plan.baseline_us, plan.cpu_only_us)
    )
    shapes = " at the same sizes" * (plan.baseline_us != plan.before.estimated_us)
    rivals = [f"{before} for the original{shapes}"] * plan.changed
    rivals += [f"{alone} on the CPU alone"] * bool(plan.after.accelerators)
    text = f"an estimated {after}" + f", against {' and '.join(rivals)}" * bool(rivals)
    if _loss(plan):
        return Answer("slower", "fair", text)
    if _loss_to_cpu(plan):
        return Answer("slower than the CPU", "fair", text)
    if plan.baseline_us > _NOTABLE * plan.after.estimated_us:
        return Answer("faster", "good", text)
    return Answer("about the same" if plan.changed else "unchanged", "plain", text)


def speed(plan: Plan) -> Answer:
    is_for_cpu = plan.tuning or not plan.devices[1:]
    return (cpu_speed(plan) if is_for_cpu else None) or _estimated_speed(plan)


def answers(plan: Plan) -> dict[str, Answer]:
    """The three questions about the converted model, with that of its aim first."""
    whole = {"Whole?": coverage(plan.after, plan)}
    right = {f"Right on {checked_on(plan)}?": correctness(plan) or _untried(plan)}
    faster = {"Faster?": speed(plan)}
    return faster | right | whole if aims_at_speed(plan) else whole | right | faster


def headline(plan: Plan) -> str:
    """The worst news comes first, so that nothing below it can contradict it."""
    seen = plan.on_device
    if seen and seen.verdict == "not_compiled":
        return f"The model does not suit {checked_on(plan)}"
    if seen and seen.is_wrong:
        return f"The model is wrong on {checked_on(plan)} at {seen.precision}"
    if plan.hazards:
        return f"The model would be wrong on {checked_on(plan)}"
    if not plan.devices[1:]:
        return f"No accelerator was chosen, so the model runs on {plan.called(plan.devices[0])}"
    if _mispredicted(plan) and not plan.tuning:
        return f"On this machine, {checked_on(plan)} does not take the ops that the rules predict"
    if plan.after.status == "refused":
        return f"The model is refused by {accelerators(plan, 'or')}"
    if plan.tuning or (plan.objective == "latency" and plan.changed):
        return _speed_headline(plan)
    caveat = ", but it is estimated to be slower" * bool(_loss(plan))
    return _coverage_headline(plan) + caveat


def _speed_headline(plan: Plan) -> str:
    word, timed = speed(plan).word, plan.cpu_speed
    if not plan.changed:
        if word == "not timed":
            return "No rewrite is estimated to make the model faster"
        return "No rewrite made the model faster"
    if plan.tuning and timed and word in ("faster", "slower", "as fast"):
        return f"The converted model is {timed.speedup:.2f} times as fast on this machine"
    ratio = plan.baseline_us / (plan.after.estimated_us or 1)
    is_close = not plan.tuning and 1 / _NOTABLE <= ratio <= _NOTABLE
    amount = "about" if is_close else f"{ratio:.2f} times"
    return f"Once converted, the model is estimated to be {amount} as fast"


def _coverage_headline(plan: Plan) -> str:
    before, after, cpu = plan.before, plan.after, plan.devices[0]
    is_repaired = before.hazards or (plan.on_device and plan.on_device.faults)
    once = "Once repaired, " if is_repaired and before.status == "full" else "Once converted, "
    if after.status == "partial":
        left = after.ops_by_device[cpu]
        stay = f"{left} of {counted(after.ops)} {'stays' if left == 1 else 'stay'}"
        return f"{once * plan.changed}{stay} on {plan.called(cpu)}"
    runs = "should run" if plan.is_prediction else "runs"
    if plan.changed and (is_repaired or before.status != "full"):
        return f"{once}the whole model {runs} on {_used(after, plan)}"
    runs = "should already run" if plan.is_prediction else "already runs"
    return f"The whole model {runs} on {_used(after, plan)}"


def causes(plan: Plan) -> str:
    """Why ops stay on the CPU, in counts that add up to all of them."""
    found = plan.causes
    if plan.after.status == "refused":
        return "Nothing is delegated until the blockers that refuse the whole model are gone."
    others = {
        ("is cut off", "are cut off"): found.cut_off,
        ("only unpacks weights", "only unpack weights"): found.weights,
        ("helps to keep a blocker there", "help to keep a blocker there"): found.adapters,
    }
    if not any(others.values()):
        return f"Only blockers are left on {plan.called(plan.devices[0])}."
    parts = [f"{found.blockers} {'is a blocker' if found.blockers == 1 else 'are blockers'}"]
    parts += (f"{count} {verbs[count > 1]}" for verbs, count in others.items() if count)
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    return f"Of the ops on {plan.called(plan.devices[0])}, {listed}."


def blockers_title(plan: Plan) -> str:
    return f"Left on {plan.called(plan.devices[0])}" if plan.tuning else "Still in the way"


def effect(blocker: Blocker, plan: Plan) -> str:
    """What a blocker does to other ops. Several may have a part in cutting off one op."""
    if blocker.fatal:
        return "refuses the whole model"
    if blocker.cuts_off in (0, plan.causes.cut_off):
        return f"cuts off {counted(blocker.cuts_off)}" * bool(blocker.cuts_off)
    return f"cuts off {blocker.cuts_off} of those {plan.causes.cut_off} ops"


def to_do(blocker: Blocker, plan: Plan) -> str:
    for each in (each for each in plan.suggestions if blocker.op in each.clears):
        return f"convert with `{flags_text(each.options)}`"
    if plan.tuning and not blocker.rewritable:
        idea = blocker.advice or "replace it in the model's source"
        return f"nothing, unless it takes much of the time; if it does, {idea}"
    return blocker.advice or "change the op in the model's source, or move that step into the app"


def rewrite_title(rewrite: Rewrite, plan: Plan) -> str:
    passes = ["the new interface"] * bool(plan.interface) + list(rewrite.also)
    return rewrite.name or ", ".join(passes) or "tidying up"


def gain(suggestion: Suggestion, plan: Plan) -> str:
    return _GAINS[suggestion.gain].format(accelerators(plan))


def _hint(suggestion: Suggestion, plan: Plan) -> str:
    changes = suggestion.changes
    effects = (f"{flag if len(changes) > 1 else 'that'} {it}" for flag, it in changes.items())
    return "; ".join([f"with {flags_text(suggestion.options)}, {gain(suggestion, plan)}", *effects])


def hints_of(plan: Plan) -> tuple[str, ...]:
    """The plan's own hints, between those that its suggestions and its estimates give."""
    hints = [_hint(each, plan) for each in plan.suggestions]
    hints += plan.hints
    if not plan.tuning and (ratio := _loss_to_cpu(plan)):
        hints += [f"the CPU alone is estimated to be faster ({ratio:.1f}x); measure on the device"]
    if not plan.tuning and (ratio := _loss(plan)):
        hints += [f"the converted model is estimated to take {ratio:.1f}x as long as the original"]
    return tuple(hints)


def notes(plan: Plan) -> list[str]:
    """What the checks remarked on, and the hints that neither the answers nor a step repeats."""
    told = {SPLIT_HINT, FLOAT16_AT_FAULT, *hints_of(replace(plan, hints=()))}
    checks = (plan.on_device, plan.verification)
    found = (*(note for check in checks if check for note in check.notes), *plan.hints)
    return [text for text in dict.fromkeys(found) if text not in told]


def in_brief(plan: Plan) -> str:
    lines = [f"{brief(plan.model)} for {plan.target}: {headline(plan)}"]
    lines += (f"{question} {it.word}: {it.text}" for question, it in answers(plan).items())
    if plan.members:
        lines.append(f"That is the least delegated of {counted(len(plan.members), 'model')}.")
    return "\n  ".join(map(readable, lines))
