"""Comparing a rewritten model with the one that it began from, before anything is written."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tacopt import files
from tacopt.analysis.hybrids import made_hybrid, with_float_weights
from tacopt.backends.protocol import Arrays
from tacopt.dialects import func
from tacopt.errors import TacoptError
from tacopt.ir import CompileError, Operation
from tacopt.models.formats import write_scratch
from tacopt.models.interface import Interface, qualified, read_interface
from tacopt.pipeline.history import History, history_of
from tacopt.targets import Target
from tacopt.verification.adapting import PortAdapter
from tacopt.verification.compare import OutputCheck, Verdict
from tacopt.verification.dataflow import input_hints
from tacopt.verification.opening import is_run_by_index, opened
from tacopt.verification.samples import sample_steps
from tacopt.verification.upstream import Evidence, Upstream, place_of
from tacopt.verification.user_inputs import Samples, bind_samples
from tacopt.verification.verify import Candidate, Verification, model_candidate, verify_candidate

_OPENED = "the ops that cannot be tested are unchanged, and the parts around them were compared"
_UNCUT = "that was done before the model was cut into parts, which cannot be compared as they are"
#: How many tensors before a constant output are compared, at first and at most.
_DEPTHS = (8, 64)


class DiffersError(TacoptError):
    """A rewritten model gives other outputs on the CPU than its original."""


class _Cpu(NamedTuple):
    """Where the models are compared, and how long one load or run may take there."""

    target: Target
    timeout: float

    def verify(self, original: Path, candidate: Candidate, inputs: Samples | None) -> Verification:
        return verify_candidate(
            original, candidate, self.target, inputs=inputs, timeout=self.timeout
        )


def check_result(
    result: Operation,
    target: Target,
    inputs: files.PathLike | None,
    timeout: float,
    parts: Candidate | None = None,
) -> Verification:
    """Raises `TacoptError` unless `result` is shown to compute what its original does.

    `parts` runs the parts that `result` was cut into, if it was. Ops that were made hybrid are
    compared with float weights, so that their rounding hides nothing. The caller measures that.
    """
    history = history_of(result)
    verification = compare_result(result, target, inputs, timeout, parts)
    if verification.verdict is Verdict.DIFFERENT:
        problem = f"the result differs, so nothing was written: {verification.reason}"
        raise DiffersError(f"{history.name}: {problem}")
    if not verification.same:
        raise TacoptError(
            f"{history.name}: the result cannot be verified, so nothing was written: "
            f"{verification.reason}. Give --inputs that suit the model, or --no-verify"
        )
    return verification


def compare_result(
    result: Operation,
    target: Target,
    inputs: files.PathLike | None,
    timeout: float,
    parts: Candidate | None = None,
) -> Verification:
    """What `check_result` goes by."""
    with tempfile.TemporaryDirectory(prefix="tacopt-") as scratch:
        return _compare_in_float(result, _Cpu(target, timeout), inputs, parts, Path(scratch))


def _compare_in_float(
    result: Operation,
    cpu: _Cpu,
    inputs: Samples | None,
    parts: Candidate | None,
    scratch: Path,
) -> Verification:
    history = history_of(result)
    if history.retyped:
        result, inputs = _from_retyped(result, history.retyped, inputs, scratch)
    if not (hybrids := made_hybrid(history_of(result).original or result, result)):
        return _compare(result, cpu, inputs, parts, scratch)
    if parts:
        uncut = write_scratch(result, scratch / "uncut.tflite")
        cut = cpu.verify(uncut, parts, inputs)
        if cut.verdict is Verdict.DIFFERENT:
            return cut
    return _compare(with_float_weights(result, hybrids), cpu, inputs, None, scratch)


def _from_retyped(
    result: Operation, retyped: Operation, inputs: Samples | None, scratch: Path
) -> tuple[Operation, Samples | None]:
    """A copy of `result` whose original is `retyped`, and samples for the ports that both have."""
    history, adapter = history_of(result), PortAdapter.of(result)
    if inputs is not None and history.ports:
        path = write_scratch(retyped, scratch / "retyped.tflite")
        inputs = completed_samples(inputs, adapter.interface(read_interface(path)), path, adapter)
    copy = result.clone()
    copy.add_note(History(history.name, original=retyped))
    return copy, inputs


def _compare(
    result: Operation,
    cpu: _Cpu,
    inputs: Samples | None,
    parts: Candidate | None,
    scratch: Path,
) -> Verification:
    history = history_of(result)
    source, file = history.compared(result)
    try:
        original = file or write_scratch(source, scratch / "original.tflite")
    except CompileError as error:
        reason = f"the original cannot be a flatbuffer: {error.diagnostic.message}"
        return Verification(Verdict.NOT_VERIFIED, reason)
    converted = parts or _candidate(
        result, write_scratch(result, scratch / "converted.tflite"), cpu
    )
    whole = cpu.verify(original, converted, inputs)
    whole = _before_constants(whole, original, (source, result), cpu, inputs)
    if parts and whole.same and any(check.is_constant for check in whole.outputs):
        whole = replace(whole, notes=(*whole.notes, _UNCUT))
    missed = any(map(is_run_by_index, func.functions(source)))
    if whole.verdict is Verdict.DIFFERENT or (whole.same and not missed):
        return whole
    before, after = opened(source), opened(result)
    if before.removed != after.removed:
        reason = "a loop or a branch was rewritten that holds an op which cannot be tested here"
        return Verification(Verdict.NOT_VERIFIED, reason)
    if not (before.removed or missed):
        return whole
    old = write_scratch(before.module, scratch / "opened-original.tflite")
    new = write_scratch(after.module, scratch / "opened-converted.tflite")
    shown = old if history.ports else new  # The samples are for the original's ports.
    given = None if inputs is None else completed_samples(inputs, read_interface(original), shown)
    candidate = replace(_candidate(result, new, cpu), is_resizable=False)
    around = cpu.verify(old, candidate, given)
    around = _before_constants(around, old, (before.module, after.module), cpu, given)
    notes = [_OPENED, *([_UNCUT] if parts else [])] if before.removed else []
    return replace(around, notes=(*notes, *around.notes))


def _candidate(module: Operation, path: Path, cpu: _Cpu) -> Candidate:
    """`path`, which is `module` or was opened from it, behind the original's interface."""
    plain, adapter = model_candidate(path, cpu.target.cpu), PortAdapter.of(module)
    interface, load = adapter.interface(plain.interface), adapter.loader(plain.load, path)
    return replace(plain, interface=interface, load=load, is_resizable=not adapter.reshapes)


def _before_constants(
    verification: Verification,
    original: Path,
    modules: tuple[Operation, Operation],
    cpu: _Cpu,
    inputs: Samples | None,
) -> Verification:
    """Accept outputs that no input moved, if the last tensors that vary before them agree."""
    if not (constant := verification.constant_outputs):
        return verification
    places = [place_of(original, check) for check in constant]
    for depth in _DEPTHS:
        upstream = Upstream(*modules, places, depth)
        inner = () if upstream.is_empty else _compare_modules(upstream, cpu, inputs).outputs
        findings = [upstream.finding(place, {it.name: it for it in inner}) for place in places]
        if not any(finding.is_open for finding in findings):
            break
    for check, finding in zip(constant, findings):
        if finding.problem:
            reason = f"output {qualified(check.signature, check.name)!r} {check.reason}"
            return replace(verification, reason=f"{reason}; {finding.problem}")
    return _accepted(verification, findings)


def _compare_modules(upstream: Upstream, cpu: _Cpu, inputs: Samples | None) -> Verification:
    with tempfile.TemporaryDirectory(prefix="tacopt-") as scratch:
        old = write_scratch(upstream.old, Path(scratch, "original.tflite"))
        new = write_scratch(upstream.new, Path(scratch, "converted.tflite"))
        candidate = replace(_candidate(upstream.new, new, cpu), is_resizable=False)
        return cpu.verify(old, candidate, inputs)


def _accepted(verification: Verification, findings: Sequence[Evidence]) -> Verification:
    def passed(check: OutputCheck) -> OutputCheck:
        verdict = Verdict.CLOSE if check.error else Verdict.IDENTICAL
        return replace(check, verdict=verdict, reason="")

    def note(check: OutputCheck, finding: Evidence) -> str:
        subject = f"output {qualified(check.signature, check.name)!r} was constant"
        if not finding.witnesses:
            return f"{subject}, and the models share no tensor before it that varies"
        return (
            f"{subject}, so the models were compared before it, at {', '.join(finding.witnesses)}"
        )

    checks = tuple(map(passed, verification.outputs))
    notes = (*verification.notes, *map(note, verification.constant_outputs, findings))
    if any(check.error for check in checks):
        return Verification(Verdict.CLOSE, "every output is within what is allowed", checks, notes)
    return Verification(Verdict.IDENTICAL, "every output is equal", checks, notes)


def completed_samples(
    inputs: Samples, takes: Interface, opened_model: Path, adapter: PortAdapter | None = None
) -> list[Arrays]:
    """The user's samples, with seeded arrays for the inputs that opening has added."""
    interface = read_interface(opened_model)
    hints, completed = input_hints(opened_model, interface), list[Arrays]()
    for key, samples in bind_samples(inputs, takes).items():
        entry = interface.entries[key]
        shapes = tuple(port.shape for port in entry.inputs)
        samples = [adapter.converted(key, "inputs", it) if adapter else it for it in samples]
        seeded = sample_steps(entry, shapes, hints, runs=len(samples))
        completed += (
            {qualified(key, name): array for name, array in {**noise, **given}.items()}
            for noise, given in zip(seeded, samples)
        )
    return completed
