"""Measuring what new hybrid ops and retyping cost on the CPU, and keeping float weights."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from tacopt.analysis.hybrids import made_hybrid, with_float_weights
from tacopt.backends.catalog import backend_of
from tacopt.backends.hosting import loader
from tacopt.backends.protocol import PLAIN, Settings
from tacopt.errors import TacoptError
from tacopt.ir import Operation
from tacopt.models.interface import qualified
from tacopt.pipeline.history import history_of
from tacopt.planner.blame import Blame
from tacopt.planner.goal import Goal
from tacopt.planner.marks import NeedsFloat
from tacopt.progress import show_progress
from tacopt.verification.adapting import PortAdapter
from tacopt.verification.checking import DiffersError
from tacopt.verification.compare import Verdict
from tacopt.verification.device_check import UntestableError
from tacopt.verification.locating import named
from tacopt.verification.on_device import Baseline, Examiner, Finding
from tacopt.verification.tracing import Tracer
from tacopt.verification.verdicts import LocatedFault
from tacopt.verification.verify import Verification

#: After this many single ops, the error is spread too widely to be worth more searches.
_MOST_SEARCHES = 8
#: A choice that only just passed on these inputs would fail on others, so it aims at this share.
_AIM = 2 / 3
#: How far a retyped model may be from its original, as a share of an output's range.
RETYPED_SLACK = 0.1


@dataclass(frozen=True)
class HybridCheck:
    """Holds the CPU's outputs to what float16 is allowed on an accelerator."""

    cpu: Examiner
    tracer: Tracer
    baseline: Baseline
    goal: Goal

    def measure(self, module: Operation) -> Finding:
        """The worse of the plain kernels and those that an app gets by default."""
        path, findings = self.tracer.write(module, "hybrid"), []
        adapter = PortAdapter.of(module)
        for settings in (Settings(), PLAIN):
            load = adapter.loader(loader(backend_of(self.cpu.device), path, settings), path)
            findings.append(self.cpu.examine(self.baseline, load, "float16"))
            if findings[-1].is_wrong:
                return findings[-1]
        return max(findings, key=lambda it: it.worst.error if it.worst else 0)

    def too_coarse(self, module: Operation, hybrids: Sequence[Operation]) -> list[Operation]:
        """Those of `hybrids` that need float weights, given that `module` is too far off."""
        found: list[Operation] = []

        def is_off(count: int) -> bool:
            finding = self.measure(with_float_weights(module, {*found, *hybrids[count:]}))
            return finding.is_wrong or any(it.error > _AIM * it.allowed for it in finding.readings)

        good = 0  # With no more than this many hybrid, the outputs are near enough.
        while len(found) < _MOST_SEARCHES and self.goal.seconds_left:
            good = bisect_left(range(len(hybrids)), True, good + 1, key=is_off)
            found.append(hybrids[good - 1])
            if good == len(hybrids) or not is_off(len(hybrids)):
                return found
        return [*found, *hybrids[good:]]


def with_rounding_measured(
    module: Operation, exact: Verification, blame: Blame, checker: Callable[[], HybridCheck]
) -> Verification | LocatedFault:
    """`exact`, which leaves out what new hybrid ops and retyping cost, with that cost noted.

    If hybrid ops cost too much, some are marked in `blame.start` to keep float weights, and the
    fault says which. The model must then be planned again.
    """
    if hybrids := made_hybrid(blame.start, module):
        found = _with_hybrids_measured(module, hybrids, exact, blame, checker)
        if isinstance(found, LocatedFault):
            return found
        exact = found
    return _with_retyping_measured(module, exact, checker) if history_of(module).retyped else exact


def _with_hybrids_measured(
    module: Operation,
    hybrids: Sequence[Operation],
    exact: Verification,
    blame: Blame,
    checker: Callable[[], HybridCheck],
) -> Verification | LocatedFault:
    show_progress("Measuring what the CPU loses by quantizing activations")
    try:
        check = checker()
    except UntestableError:
        reason = "what the CPU would lose with quantized weights cannot be measured"
    else:
        if not (finding := check.measure(module)).is_wrong:
            count = len(hybrids)
            subject = "1 op now reads its" if count == 1 else f"{count} ops now read their"
            note = f"{subject} weights quantized, so the CPU rounds activations to 8 bits"
            return _noted(exact, finding, note, "the CPU's rounding of activations")
        hybrids = check.too_coarse(module, hybrids)
        reason = f"on the CPU with quantized weights, {finding.reason}"
    if not (ops := [op for op in blame.sources_of(hybrids) if not op.note(NeedsFloat)]):
        raise DiffersError(f"{history_of(module).name}: nothing was written: {reason}")
    for op in ops:
        op.add_note(NeedsFloat())
    return LocatedFault(tuple(map(named, ops)), f"{reason}, so these ops keep float weights")


def _with_retyping_measured(
    module: Operation, exact: Verification, checker: Callable[[], HybridCheck]
) -> Verification:
    """No plan undoes a change of types, so one that costs too much is an error."""
    show_progress("Measuring what the change of types costs")
    try:
        check = checker()
    except UntestableError as error:
        reason = str(error)
    else:
        if not (finding := check.measure(module)).is_wrong:
            new, old = check.tracer.write(module, "retyped"), check.baseline.path
            growth = f"the file is {new.stat().st_size / old.stat().st_size:.2f} times as large"
            note = f"{growth}, and retyped ops round differently on the CPU"
            return _noted(exact, finding, note, "the change of types")
        reason = f"on the CPU with other types, {finding.reason}"
    advice = "Give --inputs that suit the model, or leave retype out of --allow"
    raise TacoptError(f"{history_of(module).name}: nothing was written: {reason}. {advice}")


def _noted(exact: Verification, finding: Finding, note: str, exception: str) -> Verification:
    if worst := finding.worst:
        note += (
            f"; there, output {qualified(*worst.output)!r} is off by {worst.error:.2g} of its "
            f"range, and {worst.allowed:.2g} is allowed"
        )
    reason = f"but for {exception}, {exact.reason}"
    return replace(exact, verdict=Verdict.CLOSE, reason=reason, notes=(*exact.notes, note))
