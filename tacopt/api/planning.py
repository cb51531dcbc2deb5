"""`tacopt.plan`, and the steps that it shares with `convert` and `split`."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

from tacopt import files
from tacopt.api.bundles import work_on_bundle
from tacopt.api.guarding import guarding
from tacopt.api.in_memory import Model, scratch_files
from tacopt.backends.child import DEFAULT_TIMEOUT
from tacopt.dialects.element_types import check_element_types
from tacopt.errors import unknown_name
from tacopt.ir import Diagnostic
from tacopt.models.containers import is_bundle
from tacopt.models.formats import flatbuffer_size, load_model
from tacopt.passes.parsing import parse_list
from tacopt.passes.pipelines import Convert, Opening
from tacopt.passes.verify import UnfitError
from tacopt.pipeline.base import Context
from tacopt.pipeline.history import History, history_of
from tacopt.planner.goal import Objective
from tacopt.planner.marks import take_marks
from tacopt.report.plan import Plan
from tacopt.report.planning import plan_of
from tacopt.rewrites.lineage import begin_lineage
from tacopt.targets.schema import Precision
from tacopt.tflite.reader import is_flatbuffer, map_file
from tacopt.watching import require_unchanged


class PlanOptions(TypedDict, total=False):
    """The keyword arguments of `plan`, `convert` and `split`."""

    #: A name or a `.toml` file. The default is `litert`.
    target: files.PathLike
    #: The default is all of the target's. The CPU is always there.
    devices: Sequence[str]
    #: `coverage`, the default, leaves the least work on the CPU; `latency` takes the least time.
    objective: Objective
    #: What the app will run the accelerators at. The default is `float16`.
    precision: Precision
    #: Each is `PATTERN=DEVICE`.
    pins: Sequence[str]
    #: A file of TAC's filters.
    filters: files.PathLike
    #: Pin dynamic dimensions to the sizes stored in the file.
    static_shapes: bool
    #: Pin these inputs to these shapes.
    input_shapes: Mapping[str, Sequence[int]]
    #: Seconds for planning and checking together. The defaults are 30 and 600.
    time_limit: float
    #: Seconds that one load or run of a model may take. The default is 300.
    timeout: float
    #: What else may change: `state`, `ports` or `retype`. Not for `split`.
    allow: Sequence[str]
    #: The tensors to end the model at. Not for `split`.
    outputs: Sequence[str]


class PipelineRun:
    """A model that has been read, and the pipeline that the options ask for."""

    def __init__(
        self,
        model: files.PathLike,
        kind: type[Opening],
        options: PlanOptions,
        name: str = "",
        *,
        is_bundled: bool = False,
        **more: Any,
    ) -> None:
        for key in options.keys() - PlanOptions.__annotations__.keys():
            raise TypeError(unknown_name("option", key, PlanOptions.__annotations__))
        shapes = options.get("input_shapes", {}).items()
        self._pipeline = kind(
            devices=parse_list(",".join(_strings(options.get("devices", ())))),
            objective=options.get("objective", "coverage"),
            precision=options.get("precision", "float16"),
            time_limit=options.get("time_limit", math.inf),
            timeout=options.get("timeout", DEFAULT_TIMEOUT),
            pins=_strings(options.get("pins", ())),
            filters=str(options.get("filters") or ""),
            static_shapes=options.get("static_shapes", False),
            shapes=tuple(f"{port}={'x'.join(map(str, shape))}" for port, shape in shapes),
            allow=parse_list(",".join(_strings(options.get("allow", ())))),
            outputs=_strings(options.get("outputs", ())),
            fold_on_cpu=True,
            **more,
        )
        self._is_bundled = is_bundled
        #: Each is a code and a text.
        self.warnings: list[tuple[str, str]] = []
        self._context = Context(options.get("target", "litert"), self.report)
        self._pipeline.check(self._context)
        self.module = load_model(model)
        check_element_types(self.module)
        history = History(name or files.display_name(model))
        if Path(model).is_file() and is_flatbuffer(data := map_file(model)):
            history = replace(history, file=Path(model), size=len(data))
        self.module.add_note(history)
        begin_lineage(self.module)
        self._context.restart_clock()
        self.goal = self._pipeline.goal(self._context)

    def report(self, diagnostic: Diagnostic) -> None:
        if diagnostic.severity == "warning":
            self.warnings.append((diagnostic.code or "other", diagnostic.message))

    def run(self) -> None:
        try:
            self._pipeline.run(self.module, self._context)
        finally:
            take_marks(self.module)

    def plan(self, size: int | None = None, state_file: str = "") -> Plan:
        """`size` is that of the converted flatbuffer, if it has been written."""
        history = history_of(self.module)
        if size is None and history.file and not history.original:
            size = history.size
        elif size is None:
            size = flatbuffer_size(self.module, self.report)
        has_time = not self.goal.cutoff.is_past  # Each suggestion is a search of its own.
        return plan_of(
            self.module,
            self.goal,
            self.warnings,
            size,
            state_file,
            suggest_shapes=has_time and not self._pipeline.static_shapes,
            suggest_flags=has_time and not self._is_bundled,
        )


def _strings(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def plan(model: Model, **options: Unpack[PlanOptions]) -> Plan:
    """What the stock runtime does with `model`, a file or its bytes, now and after `convert`."""
    with scratch_files() as scratch:
        path = scratch.model(model)
        name = scratch.names.get(str(path), "")
        if not is_bundle(path):
            return _plan(path, name, options)
        return work_on_bundle(
            path, name, options, lambda m: _plan(m.file, m.name, m.options, is_bundled=True)
        )


def _plan(
    path: files.PathLike, name: str, options: PlanOptions, *, is_bundled: bool = False
) -> Plan:
    with guarding(path):
        converting = PipelineRun(path, Convert, options, name, is_bundled=is_bundled)
        with suppress(UnfitError):
            converting.run()
        found = converting.plan()
        require_unchanged()
    return found
