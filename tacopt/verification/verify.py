"""Do two models compute the same? `docs/verify.md` describes the method."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from tacopt.backends.catalog import backend_of
from tacopt.backends.child import DEFAULT_TIMEOUT, Child, ChildError
from tacopt.backends.hosting import Loader, loader
from tacopt.backends.protocol import PLAIN, Arrays, Settings
from tacopt.brevity import with_brief_names
from tacopt.files import PathLike
from tacopt.models.interface import (
    Entry,
    Interface,
    Port,
    by_name,
    changes,
    qualified,
    read_interface,
)
from tacopt.targets import Device, Target
from tacopt.verification.compare import (
    OutputCheck,
    Tolerance,
    Verdict,
    check_output,
    largest_error,
    top_class_note,
)
from tacopt.verification.dataflow import (
    PortId,
    count_outputs,
    fixed_outputs,
    input_hints,
    random_outputs,
)
from tacopt.verification.exploring import Exploration
from tacopt.verification.other_sizes import trials_at_other_sizes
from tacopt.verification.small_parts import nudged, small_part_fault
from tacopt.verification.trials import (
    Recorder,
    Replay,
    TooLargeError,
    Trial,
    describe_sizes,
    replay,
)
from tacopt.verification.user_inputs import Samples, bind_samples
from tacopt.verification.verdicts import LocatedFault

#: How far apart floats may be, as a share of an output's range.
_ROUNDING = 1e-4


@dataclass(frozen=True)
class Verification:
    verdict: Verdict
    reason: str
    outputs: tuple[OutputCheck, ...] = ()
    #: What else bears on the verdict, such as the sizes that were tried.
    notes: tuple[str, ...] = ()
    #: The ops that an accelerator gets wrong, if they were sought and found.
    fault: LocatedFault | None = None

    def __str__(self) -> str:
        return f"{self.verdict}: {with_brief_names(self.reason)}"

    def __repr__(self) -> str:
        """The verdict, which is what a notebook shows. A model can have hundreds of outputs."""
        return f"<Verification, {self}>"

    @property
    def same(self) -> bool:
        """Whether the models were shown to compute the same."""
        return self.verdict in (Verdict.IDENTICAL, Verdict.CLOSE)

    @property
    def constant_outputs(self) -> list[OutputCheck]:
        """The outputs that no input moved, if nothing else keeps the models from being `same`."""
        constant = [check for check in self.outputs if check.is_constant]
        return constant if any(self.reason == _blaming(check) for check in constant) else []


@dataclass(frozen=True)
class Candidate:
    """Whatever is to stand in for the original: one model, or anything else that has a runner."""

    interface: Interface
    load: Loader
    random_outputs: frozenset[PortId]
    #: Whether it is run only by the names of entries and ports, as a plan is.
    by_name: bool = False
    #: Whether an app could give it inputs of other sizes than those that it declares.
    is_resizable: bool = True


def model_candidate(path: PathLike, device: Device) -> Candidate:
    interface = read_interface(path)
    random = frozenset(random_outputs(path, interface))
    return Candidate(interface, loader(backend_of(device), path, PLAIN), random)


def verify_candidate(
    original: PathLike,
    candidate: Candidate,
    target: Target,
    *,
    inputs: Samples | None = None,
    steps: int = 1,
    timeout: float = DEFAULT_TIMEOUT,
) -> Verification:
    """Compare `candidate` with `original`, on the CPU."""
    interface = read_interface(original)
    expected = by_name(interface.entries.values()) if candidate.by_name else interface
    if change := interface_change(interface, candidate):
        return Verification(Verdict.DIFFERENT, change)
    # The candidate's shapes are the original's, or pinned ones, so they suit both models.
    takes = with_tensor_names(candidate.interface, interface)
    given = {} if inputs is None else bind_samples(inputs, takes)
    with Child(timeout) as child:
        check = _Check(child, original, interface, candidate, target, steps)
        result = check.run(given)
    notes = dict.fromkeys([*_input_notes(expected, candidate, given), *check.notes])
    return replace(result, notes=tuple(notes))


def interface_change(original: Interface, candidate: Candidate) -> str | None:
    expected = by_name(original.entries.values()) if candidate.by_name else original
    return next(changes(expected, candidate.interface), None)


def with_tensor_names(interface: Interface, original: Interface) -> Interface:
    """Users may call inputs by the original's tensor names, which a plan does not keep."""
    names = {
        (entry.key, port.name): port.tensor_name
        for entry in (original.default, *original.signatures)
        for port in entry.inputs
    }

    def named(entry: Entry) -> Entry:
        ports = (replace(it, tensor_name=names[entry.key, it.name]) for it in entry.inputs)
        return replace(entry, inputs=tuple(ports))

    return Interface(tuple(map(named, interface.signatures)), named(interface.default))


class _Check:
    """One verification, of models whose interfaces agree."""

    def __init__(
        self,
        child: Child,
        original: PathLike,
        interface: Interface,
        candidate: Candidate,
        target: Target,
        steps: int,
    ) -> None:
        self.child = child
        self.original = original
        self.interface = interface
        self.candidate = candidate
        self.tolerance = Tolerance(_ROUNDING, steps)
        load = loader(backend_of(target.cpu), original, PLAIN)
        self.recorder = Recorder(child, load, input_hints(original, interface))
        self.load_other_kernels = loader(backend_of(target.cpu), original, Settings())
        self.random = random_outputs(original, interface)
        self.notes: list[str] = []

    def run(self, given: Mapping[str, Sequence[Arrays]]) -> Verification:
        entries = self.candidate.interface.entries
        try:
            reference = self.recorder.record(entries, given, resize=True)
        except ChildError as error:
            reason = f"the original does not load here: {error}"
            return Verification(Verdict.NOT_VERIFIED, reason)
        except TooLargeError as error:
            return Verification(Verdict.NOT_VERIFIED, str(error))
        trials = reference.trials
        self.notes += reference.notes
        constant = self._explore(trials, given) if trials else set()
        found = replay(self.child, self.candidate.load, trials)
        if found.failure:
            return Verification(Verdict.DIFFERENT, f"the converted model {found.failure}")
        outputs = [(key, port) for key in entries for port in entries[key].outputs]
        outputs = [(key, port) for key, port in outputs if key not in reference.failures]
        sampled = [(key, port) for key, port in outputs if len(given.get(key, ())) > 1]
        self.notes += filter(
            None, (top_class_note(k, p, found.runs[k, p.name]) for k, p in sampled)
        )
        checks = [self._judge(key, port, found) for key, port in outputs]
        checks = self._with_small_parts(checks, found, trials)
        checks = self._discount_unrepeatable(checks, trials)
        checks = [_discount_constant(check, constant, given) for check in checks]
        result = _conclude(checks, reference.failures, sum(len(trial.calls) for trial in trials))
        agrees = result.same or result.constant_outputs
        if agrees and self.candidate.is_resizable:
            return self._difference_at_other_sizes(given) or result
        return result

    def _explore(self, trials: list[Trial], given: Collection[str]) -> set[PortId]:
        """Add to `trials` until each output varies, and return those that show nothing."""
        entries = self.candidate.interface.entries
        if not any(entry.inputs for entry in entries.values()):
            return set()
        exploration = Exploration(self.recorder, entries, trials[0], self.tolerance)
        for key in given:
            exploration.contrast(key)
        if exploration.constant and exploration.has_moved:
            counts = exploration.constant & count_outputs(self.original, self.interface)
            exploration.constant -= counts
            self.notes += (
                f"output {qualified(*it)!r}, a detector's count, was the same in every run"
                for it in sorted(counts)
            )
        trials += exploration.search(key for key in entries if key not in given)
        if exploration.constant and exploration.has_moved:
            return exploration.constant - fixed_outputs(self.original, self.interface)
        outputs = ((key, port) for key in entries for port in entries[key].outputs)
        empty = {(key, port.name) for key, port in outputs if 0 in (port.declared_shape or ())}
        return exploration.constant - empty

    def _with_small_parts(
        self, checks: list[OutputCheck], found: Replay, trials: Sequence[Trial]
    ) -> list[OutputCheck]:
        """Judge the outputs that are close again, part by part."""
        entries = self.candidate.interface.entries
        ports = {(key, port.name): port for key in entries for port in entries[key].outputs}

        @cache
        def other_roundings() -> list[Replay]:
            ways = [(self.recorder.load, nudged(trials)), (self.load_other_kernels, trials)]
            return [replay(self.child, *way) for way in ways]

        def judged(check: OutputCheck) -> OutputCheck:
            output = check.signature, check.name
            fault = partial(small_part_fault, output[0], ports[output], found.runs[output])
            if not fault(self.tolerance):
                return check
            noise = [run for each in other_roundings() for run in each.runs.get(output, ())]
            return fault(self.tolerance, noise) or check

        return [judged(check) if check.verdict is Verdict.CLOSE else check for check in checks]

    def _difference_at_other_sizes(
        self, given: Mapping[str, Sequence[Arrays]]
    ) -> Verification | None:
        """An app may resize a static input. The candidate must then be right, or fail."""
        load = self.candidate.load
        for key, entry in self.candidate.interface.entries.items():
            sample = given[key][0] if key in given else None
            for trial in trials_at_other_sizes(entry, load, self.recorder, sample):
                found = replay(self.child, load, [trial])
                checks = [self._judge(key, p, found) for p in entry.outputs if found.runs]
                checks = self._with_small_parts(checks, found, [trial])
                result = _conclude(self._discount_unrepeatable(checks, [trial]), {}, 1)
                if result.verdict is Verdict.DIFFERENT:
                    sizes = describe_sizes(trial.calls[0])
                    return replace(result, reason=f"resized to {sizes}, {result.reason}")
        return None

    def _judge(self, key: str, port: Port, found: Replay) -> OutputCheck:
        output = key, port.name
        if output in self.random:
            if output not in self.candidate.random_outputs:
                return OutputCheck(*output, Verdict.DIFFERENT, reason="is no longer random")
            reason = "depends on a random op that has no seed"
            return OutputCheck(*output, Verdict.NOT_VERIFIED, reason=reason)
        return check_output(key, port, found.runs[output], self.tolerance)

    def _discount_unrepeatable(
        self, checks: list[OutputCheck], trials: Sequence[Trial]
    ) -> list[OutputCheck]:
        """Do not blame the candidate where the original disagrees with itself, in a new process."""
        if all(check.verdict is not Verdict.DIFFERENT for check in checks):
            return checks
        self.child.stop()
        again = replay(self.child, self.recorder.load, trials)
        unrepeatable = {
            output
            for output, pairs in again.runs.items()
            if output not in self.random and any(largest_error(*pair) for pair in pairs)
        }
        reason = "changes from one run of the original to the next"
        return [
            replace(check, verdict=Verdict.NOT_VERIFIED, reason=reason)
            if check.verdict is Verdict.DIFFERENT and (check.signature, check.name) in unrepeatable
            else check
            for check in checks
        ]


def _discount_constant(
    check: OutputCheck, constant: Collection[PortId], given: Collection[str]
) -> OutputCheck:
    if check.reason or (check.signature, check.name) not in constant:
        return check
    inputs = "the given inputs as on noise" if check.signature in given else "every input tried"
    reason = f"is the same on {inputs}, which shows nothing"
    return replace(check, verdict=Verdict.NOT_VERIFIED, reason=reason, is_constant=True)


def _blaming(check: OutputCheck) -> str:
    return f"output {qualified(check.signature, check.name)!r} {check.reason}"


def _conclude(checks: Sequence[OutputCheck], failures: dict[str, str], runs: int) -> Verification:
    worst = max(checks, key=lambda it: (it.verdict.severity, not it.is_constant), default=None)
    if failures and not (worst and worst.verdict is Verdict.DIFFERENT):
        key, cause = next(iter(failures.items()))
        subject = f"signature {key!r} of the original" if key else "the original"
        verdict, reason = Verdict.NOT_VERIFIED, f"{subject} does not run here: {cause}"
    elif not worst:
        verdict, reason = Verdict.NOT_VERIFIED, "the original has no outputs to compare"
    elif worst.reason:
        verdict, reason = worst.verdict, _blaming(worst)
    else:
        verdict = worst.verdict
        agreement = "equal" if verdict is Verdict.IDENTICAL else "within what is allowed"
        reason = f"every output is {agreement}, in {runs} run{'s' * (runs != 1)}"
    return Verification(verdict, reason, tuple(checks))


def _input_notes(
    interface: Interface, candidate: Candidate, given: Mapping[str, Sequence[Arrays]]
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
