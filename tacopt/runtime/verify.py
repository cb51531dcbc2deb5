"""Do two models compute the same? `docs/verify.md` describes the method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from tacopt.errors import TacoptError, unknown_name
from tacopt.files import PathLike
from tacopt.runtime.child import DEFAULT_TIMEOUT, Child, ChildError
from tacopt.runtime.compare import (
    OutputCheck,
    Tolerance,
    Verdict,
    check_output,
    is_constant,
    largest_finite_error,
)
from tacopt.runtime.dataflow import PortId, input_hints, random_outputs
from tacopt.runtime.interface import Interface, changes, qualified, read_interface
from tacopt.runtime.litert_log import NoGpuError, explain, ops_left_on_cpu, require_gpu
from tacopt.runtime.runner import Array, Arrays, ChildRunner, CpuRunner, GpuRunner, Loader
from tacopt.runtime.trials import CallError, Recorder, Trial, describe_sizes, play
from tacopt.runtime.user_inputs import bind_inputs

Device = Literal["CPU", "GPU"]
#: For each output, the expected and the actual value in each run.
Runs = dict[PortId, list[tuple[Array, Array]]]

_RUNNERS = {"CPU": CpuRunner, "GPU": GpuRunner}
#: How far a float may be off, as a share of the output's range.
_SHARES = {"CPU": 1e-4, "GPU": 1e-3}


@dataclass(frozen=True)
class Verification:
    verdict: Verdict
    reason: str
    outputs: tuple[OutputCheck, ...] = ()
    #: What else bears on the verdict, such as the sizes that were tried.
    notes: tuple[str, ...] = ()

    @property
    def same(self) -> bool:
        """Whether the models were shown to compute the same."""
        return self.verdict in (Verdict.IDENTICAL, Verdict.CLOSE)


@dataclass(frozen=True)
class Candidate:
    """Whatever is to stand in for the original: one model, or anything else that has a runner."""

    interface: Interface
    load: Loader
    random_outputs: frozenset[PortId]


def verify(
    original: PathLike,
    converted: PathLike,
    *,
    inputs: PathLike | Arrays | None = None,
    on: Device = "CPU",
    steps: int = 1,
    timeout: float = DEFAULT_TIMEOUT,
) -> Verification:
    """Run `original` on the CPU and `converted` on the device `on`, and compare their outputs.

    `inputs`, a mapping or an `.npz` file, replaces the seeded inputs. Quantized outputs may be
    `steps` apart. One load or run may take `timeout` seconds. Bad input raises `TacoptError`.
    """
    if on not in _RUNNERS:
        raise TacoptError(unknown_name("device", on, _RUNNERS))
    interface = read_interface(converted)
    random = frozenset(random_outputs(converted, interface))
    candidate = Candidate(interface, partial(_RUNNERS[on], converted), random)
    return verify_candidate(original, candidate, inputs=inputs, on=on, steps=steps, timeout=timeout)


def verify_candidate(
    original: PathLike,
    candidate: Candidate,
    *,
    inputs: PathLike | Arrays | None = None,
    on: Device = "CPU",
    steps: int = 1,
    timeout: float = DEFAULT_TIMEOUT,
) -> Verification:
    """As `verify`. The candidate's runner chooses its own device; `on` sets how it is judged."""
    if steps < 0:
        raise TacoptError(f"steps must be 0 or more, not {steps}")
    if not timeout > 0:
        raise TacoptError(f"the timeout must be above 0, not {timeout:g}")
    interface = read_interface(original)
    if change := next(changes(interface, candidate.interface), None):
        return Verification(Verdict.DIFFERENT, change)
    # The candidate's shapes are the original's, or pinned ones, so they suit both models.
    given = {} if inputs is None else bind_inputs(inputs, candidate.interface)
    with Child(timeout) as child:
        check = _Check(child, original, interface, candidate, on, Tolerance(_SHARES[on], steps))
        try:
            result = check.run(given)
        except NoGpuError as error:
            result = Verification(Verdict.NOT_VERIFIED, str(error))
    return replace(result, notes=(*_input_notes(interface, candidate, given), *check.notes))


class _Check:
    """One verification, of models whose interfaces agree."""

    def __init__(
        self,
        child: Child,
        original: PathLike,
        interface: Interface,
        candidate: Candidate,
        on: Device,
        tolerance: Tolerance,
    ) -> None:
        self.child = child
        self.original = original
        self.candidate = candidate
        self.on_gpu = on == "GPU"
        self.tolerance = tolerance
        self.hints = input_hints(original, interface)
        self.random = random_outputs(original, interface)
        self.notes: list[str] = []

    def run(self, given: dict[str, Arrays]) -> Verification:
        recorder = Recorder(self.child, partial(CpuRunner, self.original), self.hints)
        entries = self.candidate.interface.entries
        try:
            reference = recorder.record(entries, given, resize=not self.on_gpu)
        except ChildError as error:
            reason = f"the original does not load here: {explain(error)}"
            return Verification(Verdict.NOT_VERIFIED, reason)
        self.notes += reference.notes
        excuses = self._gpu_errors_of_original(reference.trials) if self.on_gpu else {}
        try:
            runs = self._replay(self.candidate.load, reference.trials, noting=True)
        except (ChildError, CallError) as error:
            return self._candidate_failed(error, original_runs=excuses is not None)
        self.notes += [
            f"output {qualified(key, name)!r} never changes on seeded inputs; real ones test more"
            for (key, name), pairs in runs.items()
            if key not in given and entries[key].inputs and is_constant(pairs)
        ]
        checks = self._judge(runs, excuses or {})
        if any(check.verdict is Verdict.DIFFERENT for check in checks):
            checks = self._discount_unrepeatable(checks, reference.trials)
        return _conclude(checks, reference.failures, sum(len(it.calls) for it in reference.trials))

    def _replay(self, load: Loader, trials: Sequence[Trial], *, noting: bool = False) -> Runs:
        runs: Runs = {}
        for trial in trials:
            try:
                runner = ChildRunner(self.child, load)
            finally:
                if self.on_gpu:
                    require_gpu(self.child.log)
            if noting and (left := ops_left_on_cpu(runner.log)[0]):
                self.notes.append(f"the accelerator left {left} of the ops on the CPU")
            outputs = play(runner, trial.calls)
            for call, expected, actual in zip(trial.calls, trial.expected, outputs):
                for name, value in expected.items():
                    runs.setdefault((call.key, name), []).append((value, actual[name]))
        return runs

    def _gpu_errors_of_original(self, trials: Sequence[Trial]) -> dict[PortId, float] | None:
        """Twice each output's own error on the GPU; None if the original does not run there."""
        try:
            runs = self._replay(partial(GpuRunner, self.original), trials)
        except (ChildError, CallError):
            self.notes.append("the original does not run on the GPU, so it excuses no error there")
            return None
        return {output: 2 * largest_finite_error(pairs) for output, pairs in runs.items()}

    def _candidate_failed(self, error: ChildError | CallError, original_runs: bool) -> Verification:
        if isinstance(error, CallError):
            where = f" {error.call.key!r}" if error.call.key else ""
            failure = f"does not run{where} with inputs {describe_sizes(error.call)}: {error}"
        else:
            failure = f"does not load: {explain(error)}"
        device = "on the GPU, " if self.on_gpu else ""
        verdict = Verdict.DIFFERENT if original_runs else Verdict.NOT_VERIFIED
        return Verification(verdict, f"{device}the converted model {failure}")

    def _judge(self, runs: Runs, excuses: dict[PortId, float]) -> list[OutputCheck]:
        checks = []
        for key, entry in self.candidate.interface.entries.items():
            for port in entry.outputs:
                output = key, port.name
                if output not in runs:
                    continue
                if output not in self.random:
                    excused = excuses.get(output, 0.0)
                    checks.append(check_output(key, port, runs[output], self.tolerance, excused))
                elif output in self.candidate.random_outputs:
                    reason = "depends on a random op that has no seed"
                    checks.append(OutputCheck(*output, Verdict.NOT_VERIFIED, reason=reason))
                else:
                    reason = "is random only in the original"
                    checks.append(OutputCheck(*output, Verdict.DIFFERENT, reason=reason))
        return checks

    def _discount_unrepeatable(
        self, checks: list[OutputCheck], trials: Sequence[Trial]
    ) -> list[OutputCheck]:
        """Do not blame the candidate where the original disagrees with itself, in a new process."""
        self.child.stop()
        try:
            again = self._judge(self._replay(partial(CpuRunner, self.original), trials), {})
        except (ChildError, CallError):
            return checks
        reason = "changes from one run of the original to the next"
        return [
            OutputCheck(check.signature, check.name, Verdict.NOT_VERIFIED, reason=reason)
            if repeat.verdict is Verdict.DIFFERENT and repeat.error is not None
            else check
            for check, repeat in zip(checks, again, strict=True)
        ]


def _conclude(checks: Sequence[OutputCheck], failures: dict[str, str], runs: int) -> Verification:
    worst = max(checks, key=lambda check: check.verdict.severity, default=None)
    if failures and not (worst and worst.verdict is Verdict.DIFFERENT):
        key, cause = next(iter(failures.items()))
        subject = f"signature {key!r} of the original" if key else "the original"
        verdict, reason = Verdict.NOT_VERIFIED, f"{subject} does not run here: {cause}"
    elif not worst:
        verdict, reason = Verdict.NOT_VERIFIED, "the original has no outputs to compare"
    elif worst.reason:
        verdict = worst.verdict
        reason = f"output {qualified(worst.signature, worst.name)!r} {worst.reason}"
    else:
        verdict = worst.verdict
        agreement = "equal" if verdict is Verdict.IDENTICAL else "within what is allowed"
        reason = f"every output is {agreement}, in {runs} runs"
    return Verification(verdict, reason, tuple(checks))


def _input_notes(
    interface: Interface, candidate: Candidate, given: dict[str, Arrays]
) -> Iterator[str]:
    originals = interface.entries
    for key, entry in candidate.interface.entries.items():
        if given and key not in given:
            subject = f"signature {key!r}" if key else "the first subgraph"
            yield f"no inputs are given for {subject}, so it got seeded ones"
        for old, new in zip(originals[key].inputs, entry.inputs):
            was, now = old.describe_shape(), new.describe_shape()
            if was != now:
                yield f"input {qualified(key, new.name)!r} is pinned to {now}, from {was}"
