"""A plan as one page, which needs nothing else to open."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePath
from typing import NamedTuple

import jinja2

from tacopt.brevity import brief
from tacopt.errors import printable
from tacopt.planner.kept_names import without_suffix
from tacopt.report import palette, summary
from tacopt.report.figures import draw, subgraphs_of
from tacopt.report.folders import localized, without_folders
from tacopt.report.next_steps import Request, next_steps
from tacopt.report.plan import Plan
from tacopt.report.words import counted, duration, readable, share
from tacopt.verification.verdicts import LocatedFault

_MOST_KINDS = 8


class _Place(NamedTuple):
    """A fault, with the positions in the plan of the ops that are, or stand for, its ops."""

    fault: LocatedFault
    ops: list[int]
    is_hazard: bool = False


def render_page(plan: Plan, request: Request | None = None) -> str:
    """Without a `request`, the page's commands have only the options that a plan records."""
    request = request or Request(plan.model, {"target": plan.target, "objective": plan.objective})
    local, missing = localized(request)
    numbers = {
        at: op.blocker_index + 1 for at, op in enumerate(plan.ops) if op.blocker_index is not None
    }
    places, subgraphs = [*_hazards(plan), *_located(plan)], subgraphs_of(plan)
    faults = [set(place.ops) for place in places]
    figures = draw(subgraphs, numbers, plan.unit, faults)
    boxes = (box for figure in figures for box in figure.boxes)
    return _template(plan.unit, without_folders(request)).render(
        plan=plan,
        model=PurePath(plan.model).name,
        summary=summary,
        request=local,
        missing=missing,
        steps=next_steps(plan, local),
        notes=summary.notes(plan),
        palette=palette,
        colours=palette.device_colours(plan.devices),
        places=places,
        figures=figures,
        undrawn=len(subgraphs) - len(figures),
        moved=sum(op.device != op.runtime_device for op in plan.ops),
        groups=_groups(plan, {at: box.ops[0] for box in boxes for at in box.ops}, places),
        kinds=_costliest_kinds(plan),
    )


def _template(unit: str, private: Callable[[str], str]) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tacopt.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        brief=brief,
        counted=counted,
        share=share,
        duration=lambda amount: duration(amount, unit),
        readable=lambda text: readable(private(text)),
    )
    return environment.get_template("page.html")


def _visible(value: object) -> object:
    """A browser would drop or obey the control characters in a name."""
    return printable(value) if type(value) is str and not value.isprintable() else value


def _hazards(plan: Plan) -> Iterator[_Place]:
    groups: dict[str, list[int]] = {}
    for at, op in enumerate(plan.ops):
        if op.hazard:
            groups.setdefault(op.hazard, []).append(at)
    for reason, members in groups.items():
        names = (f"{plan.ops[at].op} {plan.ops[at].tensor!r}" for at in members)
        yield _Place(LocatedFault(tuple(names), reason), members, is_hazard=True)


def _located(plan: Plan) -> Iterator[_Place]:
    """A fault names its ops by their results, and a repair's ops know which they replace."""
    named: dict[str, list[int]] = {}
    for at, op in enumerate(plan.ops):
        for name in filter(None, {without_suffix(op.tensor), *op.replaces}):
            named.setdefault(repr(name), []).append(at)
    for fault in plan.on_device.faults if plan.on_device else ():
        tails = (op[at + 1 :] for op in fault.ops for at, letter in enumerate(op) if letter == " ")
        yield _Place(fault, sorted({at for tail in tails for at in named.get(tail, ())}))


def _groups(plan: Plan, box_of: Mapping[int, int], places: list[_Place]) -> list[list[str]]:
    """For each op, the names of the selections that it is in."""
    groups: list[list[str]] = []
    for at, op in enumerate(plan.ops):
        homes = {"box": box_of.get(at), "blocker": op.blocker_index, "rewrite": op.rewrite_index}
        groups.append([f"{kind}-{index}" for kind, index in homes.items() if index is not None])
    for index, place in enumerate(places):
        for at in place.ops:
            groups[at].append(f"fault-{index}")
    return groups


def _costliest_kinds(plan: Plan) -> list[tuple[str, dict[str, float]]]:
    """Kinds of op, each with its time on each device."""
    times: dict[str, dict[str, float]] = {}
    for op in plan.ops:
        if op.estimated_us:
            times.setdefault(op.op, dict.fromkeys(plan.devices, 0))[op.device] += op.estimated_us
    return sorted(times.items(), key=lambda kind: -sum(kind[1].values()))[:_MOST_KINDS]
