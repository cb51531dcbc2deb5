"""Is a model right on an accelerator, and if not, where is it wrong? See `docs/verify.md`."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf, prod
from pathlib import Path

import numpy as np

from tacopt.analysis.discontinuities import from_ranking_on
from tacopt.backends.catalog import backend_of
from tacopt.backends.child import Child, ChildError
from tacopt.backends.hosting import Loader, loader
from tacopt.backends.protocol import PLAIN, Array
from tacopt.backends.slabs import slabs
from tacopt.dialects import is_compute
from tacopt.errors import TacoptError
from tacopt.ir import Operation
from tacopt.models.interface import Interface, qualified, read_interface
from tacopt.progress import show_progress
from tacopt.targets import Target
from tacopt.targets.schema import Precision
from tacopt.tflite.operators import tensor_name
from tacopt.verification.compare import top_class_note
from tacopt.verification.dataflow import Hints, input_hints, random_outputs
from tacopt.verification.float16_ranges import out_of_range
from tacopt.verification.locating import Locator, is_quantized
from tacopt.verification.on_device import FINE, VOID, Baseline, Examiner, Finding
from tacopt.verification.roles import Role
from tacopt.verification.tracing import Tracer, function_of
from tacopt.verification.trials import Call, Recorder, TooLargeError, Trial
from tacopt.verification.user_inputs import Samples, bind_samples
from tacopt.verification.verify import with_tensor_names

#: So few ops are quick to run twice, and lose little on the CPU.
_FEW_OPS = 24


class UntestableError(TacoptError):
    """The original gives no outputs to compare with."""


@dataclass(frozen=True)
class Subject:
    """What is to be run on the accelerator."""

    load: Callable[[Precision], Loader]
    #: Its ops, if they can be had, and those of them that the accelerator gets.
    module: Operation | None = None
    delegated: Collection[Operation] = ()


def record_baseline(
    child: Child,
    target: Target,
    path: Path,
    module: Operation,
    takes: Interface,
    inputs: Samples | None,
) -> Baseline:
    """Run the original, which is `module` and the file `path`, on inputs that suit `takes`."""
    interface = read_interface(path)
    given = {} if inputs is None else bind_samples(inputs, with_tensor_names(takes, interface))
    hints = input_hints(path, interface)
    recorder = Recorder(child, loader(backend_of(target.cpu), path, PLAIN), hints)
    ops = list(filter(is_compute, module.walk()))
    record = partial(recorder.record, takes.entries, given, resize=True)
    try:
        # The second seeded run is positive, for logarithms and roots. Later ones are far larger
        # than the real inputs of most models.
        is_twice = len(ops) <= _FEW_OPS or _has_switch(takes, hints)
        reference = record(runs=2 if is_twice else 1)
        if not is_twice and not given and any(map(_has_nan, reference.trials)):
            reference = record(runs=2)
    except ChildError as error:
        raise UntestableError(f"the original does not load here: {error}") from None
    except TooLargeError as error:
        raise UntestableError(str(error)) from None
    for cause in reference.failures.values():
        raise UntestableError(f"the original does not run here: {cause}")
    random = frozenset(random_outputs(path, interface))
    outputs = {(key, port.name) for key, entry in takes.entries.items() for port in entry.outputs}
    if outputs <= random:
        raise UntestableError("the original has no output that repeats from run to run")
    return Baseline(
        path,
        takes.entries,
        reference.trials,
        len(ops),
        is_quantized(ops),
        hints.has_state,
        random,
        notes=reference.notes,
    )


def _has_switch(takes: Interface, hints: Hints) -> bool:
    """Whether one value chooses what is computed. It is on in the first run, and then off."""
    return any(
        port.type == "bool" or hints.uses[key, port.name].role in (Role.MASK, Role.SWITCH)
        for key, entry in takes.entries.items()
        for port in entry.inputs
        if prod(port.shape) == 1
    )


def _has_nan(trial: Trial) -> bool:
    arrays = (array for outputs in trial.expected for array in outputs.values())
    return any(
        array.dtype.kind == "f" and np.isnan(array).any()
        for whole in arrays
        for (array,) in slabs(whole)
    )


@dataclass(frozen=True)
class DeviceCheck:
    examiner: Examiner
    tracer: Tracer
    baseline: Baseline
    deadline: float = inf

    def judge(self, subject: Subject, precision: Precision) -> Finding:
        show_progress(f"Running on {self.examiner.device.called} at {precision}")
        finding = self.examiner.examine(self.baseline, subject.load(precision), precision)
        if subject.module and any(each.error > each.tolerance for each in finding.readings):
            return self._without_ties(subject, finding)
        if subject.module and not finding.is_wrong and (finding.shows_nothing or _is_flat(finding)):
            return self._before_saturation(subject, finding)
        # A small fault can hide in float16's rounding, and matter on other inputs.
        is_doubtful = not finding.is_wrong and finding.worst and finding.worst.error > FINE
        is_cheap = self.baseline.ops <= _FEW_OPS and not self.baseline.is_quantized
        if precision == "float16" and is_doubtful and is_cheap:
            sharper = self.judge(subject, "float32")
            return sharper if sharper.is_wrong else finding
        return finding

    def locators(
        self, subject: Subject, finding: Finding
    ) -> Iterator[tuple[Locator, list[Operation]]]:
        """For each entry that had a part in `finding`, a locator and the ops that it may try.

        Any entry can keep a model from loading, or spoil the state that another reads.
        """
        calls = finding.calls
        for end in sorted({call.key: at + 1 for at, call in enumerate(calls)}.values())[::-1]:
            yield self._locator(subject, finding, calls[:end])

    def _locator(
        self, subject: Subject, finding: Finding, calls: Sequence[Call]
    ) -> tuple[Locator, list[Operation]]:
        assert subject.module is not None
        locator = Locator(
            self.examiner, self.tracer, subject.module, calls, finding.precision, self.deadline
        )
        ops = locator.candidates(function_of(subject.module, calls[-1].key), subject.delegated)
        if finding.earlier:
            ranked = _ranked(subject.module, finding)
            ops = [op for op in ops if op not in ranked]
        return locator, ops

    def _without_ties(self, subject: Subject, finding: Finding) -> Finding:
        """Rounding reorders values that nearly tie, so compare those before they are ranked."""
        assert subject.module is not None
        ranked = _ranked(subject.module, finding)
        names = {tensor_name(result) for op in ranked for result in op.results}
        key = finding.calls[-1].key
        excusable = {p.name for p in self.baseline.entries[key].outputs if p.tensor_name in names}
        wrong = {each.output for each in finding.readings if each.is_wrong}
        if not ranked or not wrong <= {(key, name) for name in excusable}:
            return finding
        locator, ops = replace(self, deadline=inf)._locator(subject, finding, finding.calls)
        early, late = ([op for op in ops if (op in ranked) == side] for side in (False, True))
        if wrong and (len(early) <= _FEW_OPS or self._spoils(locator, subject, late, finding)):
            return finding
        before = locator.try_alone(early) if early else None
        return replace(finding, earlier=before.finding if before else None)

    def _before_saturation(self, subject: Subject, finding: Finding) -> Finding:
        """Outputs that hold one value show nothing, so compare what comes before the last ops."""
        locator, ops = replace(self, deadline=inf)._locator(subject, finding, finding.calls)
        early = ops[: len(ops) * 3 // 4]
        before = locator.try_alone(early) if early else None
        return replace(finding, earlier=before.finding if before else None)

    def _spoils(
        self, locator: Locator, subject: Subject, ops: Sequence[Operation], finding: Finding
    ) -> bool:
        """Whether `ops` are wrong for another reason than rounding."""
        assert subject.module is not None
        exact = locator.try_alone(ops, "float32") if ops else None
        if exact and exact.finding.is_wrong:
            return True
        return bool(out_of_range(self.tracer, subject.module, ops, finding.calls))

    def notes(self, finding: Finding, *, is_seeded: bool) -> Iterator[str]:
        """What else bears on the verdict."""
        advice = "; real --inputs would give a sharper check" if is_seeded else ""
        noisy = [each for each in finding.readings if each.tolerance < each.error <= each.allowed]
        if worst := max(noisy, key=lambda each: each.noise, default=None):
            name = qualified(*worst.output)
            yield f"the CPU's own kernels differ by {worst.noise:.2g} in output {name!r}{advice}"
        elif _is_flat(finding):
            yield f"the outputs hold a single value, which shows little{advice}"
        elif finding.earlier and not (finding.is_wrong or finding.shows_nothing):
            yield f"values that nearly tie come out in another order{advice}"
        for port_id in finding.void if not finding.shows_nothing else ():
            yield f"output {qualified(*port_id)!r} {VOID}"
        for (key, name), runs in finding.runs.items() if not is_seeded else ():
            port = next(p for p in self.baseline.entries[key].outputs if p.name == name)
            if len(runs) > 1 and (note := top_class_note(key, port, runs)):
                yield note


def _is_flat(finding: Finding) -> bool:
    outputs = [[old for old, _ in runs if old.size] for runs in finding.runs.values()]
    return bool(outputs) and all(map(_hold_one_value, outputs))


def _hold_one_value(arrays: Sequence[Array]) -> bool:
    equal = ((slab == arrays[0].flat[0]).all() for array in arrays for (slab,) in slabs(array))
    return sum(array.size for array in arrays) > 1 and all(equal)


def _ranked(module: Operation, finding: Finding) -> set[Operation]:
    return from_ranking_on(list(function_of(module, finding.calls[-1].key).body))
