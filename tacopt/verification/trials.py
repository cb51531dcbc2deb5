"""Finding inputs on which a model runs, recording its outputs, and replaying them on another."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product, zip_longest
from math import ceil, prod

from tacopt.backends.child import Child, ChildError, Failure
from tacopt.backends.hosting import ChildRunner, Loader
from tacopt.backends.protocol import Array, Arrays
from tacopt.errors import TacoptError
from tacopt.limits import MAX_VERIFIED_BYTES
from tacopt.models.interface import Entry, Port, Shape, format_shape, qualified
from tacopt.verification.dataflow import Hints, PortId
from tacopt.verification.samples import INTEGER_RANGES, numpy_type, run_count, sample_steps

#: For dynamic sizes after the batch, if the model does not run at those stored, which are often 1.
_ROOMY = 64

Shapes = tuple[Shape, ...]


@dataclass(frozen=True)
class Call:
    key: str
    inputs: Arrays


@dataclass(frozen=True)
class Trial:
    """Calls to make in order on a newly loaded model, and the outputs that they should give."""

    calls: Sequence[Call]
    expected: Sequence[Arrays]


@dataclass
class Reference:
    """The record of a model's behaviour."""

    trials: list[Trial] = field(default_factory=list)
    #: The entries that did not run, each with the cause.
    failures: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class CallError(TacoptError):
    """A model loaded, but a call failed."""

    def __init__(self, call: Call, cause: ChildError) -> None:
        super().__init__(str(cause))
        self.call = call
        self.hung = cause.failure is Failure.HUNG


class TooLargeError(TacoptError):
    """A model has an input or an output that is past `MAX_VERIFIED_BYTES`."""


def play(runner: ChildRunner, calls: Iterable[Call]) -> list[Arrays]:
    outputs = []
    for call in calls:
        try:
            outputs.append(runner.run_in_slabs(call.key, call.inputs))
        except ChildError as error:
            raise CallError(call, error) from None
    return outputs


@dataclass
class Replay:
    """What came of putting a model through trials."""

    #: For each output, the expected and the actual value in each run.
    runs: dict[PortId, list[tuple[Array, Array]]] = field(default_factory=dict)
    #: Why it went no further: "does not load: ...".
    failure: str = ""
    #: How many of its ops the backend left to the CPU.
    cpu_ops: int = 0


def replay(child: Child, load: Loader, trials: Iterable[Trial]) -> Replay:
    found = Replay()
    try:
        for trial in trials:
            runner = ChildRunner(child, load)
            found.cpu_ops = runner.compiled.cpu_ops
            outputs = play(runner, trial.calls)
            for call, expected, actual in zip(trial.calls, trial.expected, outputs):
                for name, value in expected.items():
                    found.runs.setdefault((call.key, name), []).append((value, actual[name]))
    except ChildError as error:
        found.failure = f"does not load: {error}"
    except CallError as error:
        signature = f" signature {error.call.key!r}" if error.call.key else ""
        sizes = f" at {describe_sizes(error.call)}" if error.call.inputs else ""
        found.failure = f"does not run{signature}{sizes}: {error}"
    return found


@dataclass(frozen=True)
class Recorder:
    """Runs the model that others are compared with. If that does not load, raises `ChildError`."""

    child: Child
    load: Loader
    hints: Hints

    def record(
        self,
        entries: Mapping[str, Entry],
        given: Mapping[str, Sequence[Arrays]],
        *,
        resize: bool,
        runs: int | None = None,
    ) -> Reference:
        """Run `entries` on the `given` samples or on seeded ones; with `resize`, at two sizes.

        Without state, a sample is one run, and an entry gets at most `runs` seeded ones.
        """
        for key, entry in entries.items():
            _require_verifiable(key, entry)
        reference = Reference()
        count = run_count(self.hints, runs)
        candidates = {
            key: iter([self._steps(given[key])])
            if key in given
            else self._seeded(entry, _first_sizes(entry), count)
            for key, entry in entries.items()
        }
        trial = self._search(candidates, reference.failures)
        if not trial:
            return reference
        reference.trials.append(trial)
        for key, inputs in {call.key: call.inputs for call in trial.calls}.items():
            entry = entries[key]
            if resize and key not in given and any(port.dynamic_axes for port in entry.inputs):
                shapes = tuple(inputs[port.name].shape for port in entry.inputs)
                self._record_second_size(entry, shapes, count, reference)
        return reference

    def _steps(self, samples: Sequence[Arrays]) -> list[Arrays]:
        """A model with state gets the samples over and over, until its buffers are full."""
        least = run_count(self.hints) if self.hints.has_state else 1
        return list(samples) * ceil(least / len(samples))

    def _record_second_size(
        self, entry: Entry, shapes: Shapes, runs: int, reference: Reference
    ) -> None:
        candidates = self._seeded(entry, _second_sizes(entry, shapes), runs)
        where = f" of {entry.key!r}" if entry.key else ""
        if trial := self._search({entry.key: candidates}, {}):
            reference.trials.append(trial)
            reference.notes.append(f"the second size{where} was {describe_sizes(trial.calls[0])}")
        else:
            reference.notes.append(f"the original runs at no second size{where} that was tried")

    def _seeded(self, entry: Entry, sizes: Iterable[Shapes], runs: int) -> Iterator[list[Arrays]]:
        fitting = (
            it
            for it in sizes
            if max(map(_bytes, entry.inputs, it), default=0) <= MAX_VERIFIED_BYTES
        )
        for shapes, integers in product(dict.fromkeys(fitting), INTEGER_RANGES):
            yield sample_steps(entry, shapes, self.hints, integers, runs)

    def _search(
        self, candidates: Mapping[str, Iterator[list[Arrays]]], failures: dict[str, str]
    ) -> Trial | None:
        """Find inputs on which each entry runs. An entry without any goes to `failures`."""
        chosen: dict[str, list[Arrays]] = {}
        for key, options in candidates.items():
            try:
                if steps := next(options, None):
                    chosen[key] = steps
            except TacoptError as error:
                failures[key] = str(error)
        first_causes: dict[str, str] = {}
        while chosen:
            # Entries take turns, so that each sees the state that the others leave.
            turns = (it for step in zip_longest(*chosen.values()) for it in zip(chosen, step))
            calls = [Call(key, inputs) for key, inputs in turns if inputs is not None]
            try:
                return Trial(calls, play(ChildRunner(self.child, self.load), calls))
            except CallError as error:
                key = error.call.key
                first_causes.setdefault(key, str(error))
                if not error.hung and (steps := next(candidates[key], None)):
                    chosen[key] = steps
                else:
                    del chosen[key]
                    failures[key] = first_causes[key]
        return None


def _bytes(port: Port, shape: Shape) -> int:
    with suppress(TacoptError):
        return prod(shape) * numpy_type(port).itemsize
    return prod(shape)


def _require_verifiable(key: str, entry: Entry) -> None:
    for side, ports in (("input", entry.inputs), ("output", entry.outputs)):
        for port in (it for it in ports if _bytes(it, it.shape) > MAX_VERIFIED_BYTES):
            raise TooLargeError(
                f"{side} {qualified(key, port.name)!r}, of shape {format_shape(port.shape)}, takes "
                f"{_bytes(port, port.shape):,} bytes, and the limit for verifying is "
                f"{MAX_VERIFIED_BYTES:,}"
            )


def describe_sizes(call: Call) -> str:
    return ", ".join(f"{name!r} {format_shape(it.shape)}" for name, it in call.inputs.items())


def _resized(port: Port, shape: Shape, sizes: Mapping[int, int]) -> Shape:
    """`shape` with those of the new `sizes` that are for dynamic axes."""
    return tuple(
        sizes.get(axis, size) if axis in port.dynamic_axes else size
        for axis, size in enumerate(shape)
    )


def _first_sizes(entry: Entry) -> Iterator[Shapes]:
    yield tuple(port.shape for port in entry.inputs)
    yield tuple(
        _resized(port, port.shape, dict.fromkeys(range(1, len(port.shape)), _ROOMY))
        for port in entry.inputs
    )


def _second_sizes(entry: Entry, first: Shapes) -> list[Shapes]:
    """All dynamic sizes doubled; or else only the batch; or else all but the batch."""
    options = [
        tuple(
            _resized(port, shape, dict(list(enumerate(max(2 * it, 1) for it in shape))[axes]))
            for port, shape in zip(entry.inputs, first)
        )
        for axes in (slice(None), slice(1), slice(1, None))
    ]
    return [shapes for shapes in options if shapes != first]
