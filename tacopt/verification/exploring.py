"""Looking for inputs that move the outputs which noise leaves constant."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from math import prod

import numpy as np

from tacopt.backends.child import ChildError
from tacopt.backends.hosting import ChildRunner
from tacopt.backends.protocol import Array, Arrays
from tacopt.backends.slabs import joined_slabs, slabs
from tacopt.models.interface import Entry, Port, Shape
from tacopt.verification.compare import Tolerance, mismatch, varies
from tacopt.verification.dataflow import BYTES, WIDE, Hints, PortId
from tacopt.verification.roles import Role
from tacopt.verification.samples import run_count, sample_steps
from tacopt.verification.trials import Call, CallError, Recorder, Trial, play

#: Values from -1 to 1, in a shape.
_Texture = Callable[[np.random.Generator, Shape], Array]


def _noise(rng: np.random.Generator, shape: Shape) -> Array:
    return np.asarray(rng.uniform(-1, 1, shape))


def _ties(rng: np.random.Generator, shape: Shape) -> Array:
    return np.asarray(rng.integers(-1, 2, shape), float)


def _sparse(rng: np.random.Generator, shape: Shape) -> Array:
    is_set = rng.random(shape) < max(0.02, 1 / max(prod(shape), 1))
    return np.where(is_set, _noise(rng, shape), 0)


def _patches(rng: np.random.Generator, shape: Shape) -> Array:
    """A few flat areas along each axis, which pooling does not average away."""
    levels = _noise(rng, tuple(min(size, 4) for size in shape))
    cells = (np.arange(size) * min(size, 4) // max(size, 1) for size in shape)
    return np.asarray(levels[np.ix_(*cells)])


def _bright(rng: np.random.Generator, shape: Shape) -> Array:
    return np.abs(_patches(rng, shape))


def _flat(level: float) -> _Texture:
    return lambda _, shape: np.full(shape, level)


#: Each round has a few runs, given by a texture and its amplitude. The gentle ones come first.
_ROUNDS: Sequence[Sequence[tuple[_Texture, float]]] = [
    [(_ties, 1), (_flat(0), 1), (_flat(1), 1), (_flat(-1), 16)],
    [(_patches, 16), (_sparse, 255), (_bright, 255), (_noise, 255)],
    [(_noise, 1e-3), (_patches, 1e3), (_noise, 32767), (_flat(1), 32767)],
]
#: A model with state gets this many inputs of each style, each for this many runs.
_DRAWS, _LASTING = 12, 4


class Exploration:
    """What the original's outputs have been seen to do, beginning with a `first` trial."""

    def __init__(
        self, recorder: Recorder, entries: Mapping[str, Entry], first: Trial, tolerance: Tolerance
    ) -> None:
        self._recorder, self._entries, self._tolerance = recorder, entries, tolerance
        self._usual = {call.key: call.inputs for call in reversed(first.calls)}
        self._seen: dict[PortId, list[Array]] = {}
        self._note(first)
        #: The outputs that have not yet been seen to depend on the inputs.
        self.constant = self._still_constant(self._seen)

    @property
    def has_moved(self) -> bool:
        """Whether any output at all has been seen to depend on the inputs."""
        return len(self.constant) < len(self._seen)

    def _note(self, trial: Trial) -> None:
        # A state that is settling moves the outputs whatever the inputs are.
        settling = len(trial.calls) // 8 if self._recorder.hints.has_state else 0
        for call, outputs in islice(zip(trial.calls, trial.expected), settling, None):
            for name, value in outputs.items():
                self._seen.setdefault((call.key, name), []).append(value)

    def _still_constant(self, outputs: Iterable[PortId]) -> set[PortId]:
        ports = {(key, it.name): it for key in self._entries for it in self._entries[key].outputs}
        return {it for it in outputs if not varies(ports[it], self._seen[it], self._tolerance)}

    def contrast(self, key: str) -> None:
        """See whether an entry that got the user's samples gives other outputs on noise."""
        if not self._is_open(key):
            return
        entry, hints = self._entries[key], self._recorder.hints
        shapes = tuple(self._usual[key][port.name].shape for port in entry.inputs)
        steps = sample_steps(entry, shapes, hints, runs=run_count(hints, 2))
        trial = self._survivors([Call(key, inputs) for inputs in steps])
        if trial and len(trial.calls) == len(steps):
            self._note(trial)
            # Here even NaN for noise shows that the numbers for a sample came from that sample.
            alike = (
                it for it in self.constant if not mismatch(self._seen[it][0], self._seen[it][-1])
            )
            self.constant = self._still_constant(alike)
        else:  # The model does not take noise, so it does look at its inputs.
            self.constant = {output for output in self.constant if output[0] != key}

    def search(self, keys: Iterable[str]) -> Iterator[Trial]:
        """Trials of these entries on other inputs, that expect only the outputs still in doubt."""
        hints, rng = self._recorder.hints, np.random.default_rng(0)
        keys = [key for key in keys if key in self._usual]
        for styles in _ROUNDS:
            if not any(map(self._is_open, keys)):
                return
            # With state, entries may feed each other, and an input that lasts has more effect.
            draws, lasting = (_DRAWS, _LASTING) if hints.has_state else (1, 1)
            called = keys if hints.has_state else list(filter(self._is_open, keys))
            steps = (
                {
                    key: _styled(rng, self._entries[key], self._usual[key], hints, *it)
                    for key in called
                }
                for it in styles
                for _ in range(draws)
            )
            calls = [Call(*it) for step in steps for _ in range(lasting) for it in step.items()]
            if not (trial := self._survivors(calls)):
                return
            self._note(trial)
            yield Trial(trial.calls, list(map(self._in_doubt, trial.calls, trial.expected)))
            self.constant = self._still_constant(self.constant)

    def _is_open(self, key: str) -> bool:
        return any(key == each for each, _ in self.constant)

    def _in_doubt(self, call: Call, outputs: Arrays) -> Arrays:
        return {name: it for name, it in outputs.items() if (call.key, name) in self.constant}

    def _survivors(self, calls: list[Call]) -> Trial | None:
        """A trial of those calls that the original takes, unless it hangs or takes too few."""
        for failures in count():
            try:
                runner = ChildRunner(self._recorder.child, self._recorder.load)
                return Trial(calls, play(runner, calls))
            except CallError as error:
                if error.hung or failures == len(_ROUNDS[0]):
                    break
                calls = [call for call in calls if call is not error.call]
            except ChildError:
                break
        return None


def _styled(
    rng: np.random.Generator,
    entry: Entry,
    usual: Arrays,
    hints: Hints,
    texture: _Texture,
    amplitude: float,
) -> Arrays:
    def styled(port: Port, like: Array) -> Array:
        is_mask = hints.uses[entry.key, port.name].role in (Role.MASK, Role.WEIGHTS)
        if is_mask or like.dtype.kind == "S":
            return like
        return joined_slabs(like.shape, (styled_slab(port, slab) for (slab,) in slabs(like)))

    def styled_slab(port: Port, like: Array) -> Array:
        levels, valid = texture(rng, like.shape), hints.integers.get((entry.key, port.name))
        if like.dtype.kind == "b":
            return np.asarray(levels > 0)
        if like.dtype.kind not in "iu" and not valid:
            return np.asarray(levels * amplitude, like.dtype)
        return np.asarray(_whole(port, like, valid, levels, amplitude), like.dtype)

    return {port.name: styled(port, usual[port.name]) for port in entry.inputs}


def _whole(port: Port, like: Array, valid: range | None, levels: Array, amplitude: float) -> Array:
    """Up to `amplitude` steps from zero, as far as there is room on each side."""
    low, high = -np.inf, np.inf
    if like.dtype.kind in "iu":
        low, high = np.iinfo(like.dtype).min, np.iinfo(like.dtype).max
    if valid and valid not in (WIDE, BYTES):
        low, high = max(low, valid[0]), min(high, valid[-1])
    zero = min(max(port.quantization.zero_points[0] if port.quantization else 0, low), high)
    room = np.where(levels < 0, min(amplitude, zero - low), min(amplitude, high - zero))
    return np.asarray(np.rint(zero + levels * room))
