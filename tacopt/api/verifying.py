"""`tacopt.verify`."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tacopt import claims, files
from tacopt.analysis.hybrids import made_hybrid, with_float_weights
from tacopt.api.in_memory import Inputs, Model, scratch_files
from tacopt.api.runnable import as_flatbuffer
from tacopt.backends.child import DEFAULT_TIMEOUT, Child
from tacopt.backends.protocol import PLAIN, Arrays, Settings, UnavailableError
from tacopt.dialects import is_compute
from tacopt.errors import TacoptError, unknown_name
from tacopt.files import PathLike
from tacopt.ir import Operation
from tacopt.models.arrays_file import write_arrays
from tacopt.models.formats import load_model, write_flatbuffer, write_mlir, write_scratch
from tacopt.models.interface import read_interface
from tacopt.planner.one_file import delegated_ops
from tacopt.splitting.plan_folder import read_plan
from tacopt.splitting.plan_runner import plan_candidate, plan_loader
from tacopt.targets import Device, Target, load_target
from tacopt.targets.schema import PRECISIONS, Precision
from tacopt.verification.compare import OutputCheck, Verdict
from tacopt.verification.dataflow import PortId
from tacopt.verification.device_check import DeviceCheck, Subject, UntestableError, record_baseline
from tacopt.verification.locating import Suspect
from tacopt.verification.on_device import VOID, Examiner, Finding, Reading
from tacopt.verification.tracing import Tracer
from tacopt.verification.verify import (
    Candidate,
    Verification,
    interface_change,
    model_candidate,
    verify_candidate,
)
from tacopt.watching import watching

_SAVED = ("fault.mlir", "fault.tflite", "fault.npz")

_IF_ALLOWED = (
    "if --allow or --outputs made this change, check the model with that `tacopt convert` command, "
    "which runs it as the app will; give it --inputs to use your own"
)


def verify(
    original: Model,
    converted: Model,
    *,
    inputs: Inputs | None = None,
    on: str = "CPU",
    target: PathLike = "litert",
    precision: Precision = "float16",
    locate: bool = False,
    save_fault: PathLike | None = None,
    steps: int = 1,
    timeout: float = DEFAULT_TIMEOUT,
) -> Verification:
    """Run `original` on the CPU and `converted` on the device `on`, and compare their outputs.

    Each model is a file or its bytes: a flatbuffer, JSON or MLIR text. `converted` may also be a
    folder from `split`, of which only that device's parts go to the device.
    `inputs`, arrays, an `.npz` or `.npy` file or a folder of them, replaces the seeded inputs. An
    accelerator runs at `precision`. With `locate`, the ops that it gets wrong are found, and with
    `save_fault` they are written to that folder. Quantized outputs may be `steps` apart. One load
    or run may take `timeout` seconds. Bad input raises `TacoptError`.
    """
    if steps < 0:
        raise TacoptError(f"steps must be 0 or more, not {steps}")
    if not timeout > 0:
        raise TacoptError(f"the timeout must be above 0, not {timeout:g}")
    if precision not in PRECISIONS:
        raise TacoptError(unknown_name("precision", precision, PRECISIONS))
    system, locate = load_target(target).at(precision), locate or save_fault is not None
    device = system.device(on)
    with claims.one_command(), scratch_files() as held:
        _claim(save_fault, original, converted)
        is_plan = isinstance(converted, str | os.PathLike) and os.path.isdir(converted)  # noqa: PTH112
        original, inputs = as_flatbuffer(original, held), held.inputs(inputs)
        converted = held.model(converted) if is_plan else as_flatbuffer(converted, held)
        if locate and (is_plan or device is system.cpu):
            raise TacoptError(
                "a fault can only be located in one model, and with --on an accelerator"
            )
        if is_plan:
            candidate = plan_candidate(read_plan(converted), system.cpu.name, PLAIN)
        else:
            candidate = model_candidate(converted, system.cpu)
        if change := interface_change(read_interface(original), candidate):
            return Verification(Verdict.DIFFERENT, change, notes=() if is_plan else (_IF_ALLOWED,))
        if device is system.cpu:
            compare = partial(
                verify_candidate,
                original,
                target=system,
                inputs=inputs,
                steps=steps,
                timeout=timeout,
            )
            result = compare(candidate)
            if result.verdict is Verdict.DIFFERENT and result.outputs and not is_plan:
                return _with_hybrids_explained(result, (original, converted), compare, system)
            return result
        with tempfile.TemporaryDirectory(prefix="tacopt-") as scratch:
            run = _Run(system, device, Path(original), Path(converted), candidate)
            with Child(timeout) as child:
                result, suspect = run.verify(child, Path(scratch), inputs, steps, locate=locate)
            if suspect and save_fault is not None:
                _save(suspect, Path(save_fault))
        return result


def _with_hybrids_explained(
    result: Verification,
    paths: tuple[PathLike, PathLike],
    compare: Callable[[Candidate], Verification],
    target: Target,
) -> Verification:
    """Say so if the models differ only in that the second's weights stay quantized."""
    try:
        original, converted = (_module(Path(path)) for path in paths)
    except TacoptError:  # LiteRT runs some files that cannot be read into ops.
        return result
    if not (hybrids := made_hybrid(original, converted)):
        return result
    with tempfile.TemporaryDirectory(prefix="tacopt-") as scratch:
        path = write_scratch(with_float_weights(converted, hybrids), Path(scratch, "float.tflite"))
        if not compare(model_candidate(path, target.cpu)).same:
            return result
    cause = (
        f"the only cause is that the converted model gives quantized weights straight to "
        f"{len(hybrids)} of its ops, whose inputs the CPU then rounds to 8 bits. A GPU does not; "
        "check it with --on GPU"
    )
    return replace(result, reason=f"{result.reason}; {cause}")


@dataclass(frozen=True)
class _Run:
    """One verification on an accelerator, of models whose interfaces agree."""

    target: Target
    device: Device
    original: Path
    converted: Path
    candidate: Candidate

    def verify(
        self,
        child: Child,
        scratch: Path,
        inputs: PathLike | Arrays | None,
        steps: int,
        *,
        locate: bool,
    ) -> tuple[Verification, Suspect | None]:
        module, takes = _module(self.original), self.candidate.interface
        try:
            baseline = record_baseline(child, self.target, self.original, module, takes, inputs)
            examiner = Examiner(child, self.target, self.device)
        except (UnavailableError, UntestableError) as error:
            return Verification(Verdict.NOT_VERIFIED, str(error)), None
        tracer, subject = Tracer(child, self.target, scratch), self._subject(examiner)
        check = DeviceCheck(examiner, tracer, replace(baseline, steps=steps))
        finding, suspect = check.judge(subject, self.target.precision), None
        identity = examiner.identity
        notes = [f"{self.device.called} is {identity}, under {identity.release}"]
        notes += (*baseline.notes, *check.notes(finding, is_seeded=inputs is None))
        if finding.cpu_ops:
            notes.append(f"the accelerator left {finding.cpu_ops} of the ops on the CPU")
        if locate and finding.is_wrong:
            runs = 0
            for locator, ops in check.locators(subject, finding):
                suspect, runs = locator.locate(ops), runs + locator.runs
                if suspect:
                    break
            notes.append(f"locating took {runs} runs" if suspect else _NOT_LOCATED)
        return self._conclusion(finding, baseline.random, notes, suspect), suspect

    def _subject(self, examiner: Examiner) -> Subject:
        if self.candidate.by_name:
            plan = read_plan(self.converted)
            return Subject(lambda it: plan_loader(plan, [self.device.name], Settings(it)))
        module = _module(self.converted)
        delegated = delegated_ops(module, self.device) or set(filter(is_compute, module.walk()))
        return Subject(partial(examiner.loader, self.converted), module, delegated)

    def _conclusion(
        self, finding: Finding, random: frozenset[PortId], notes: list[str], suspect: Suspect | None
    ) -> Verification:
        checks = [_check(reading, finding) for reading in finding.readings]
        unseeded = "depends on a random op that has no seed"
        checks += (OutputCheck(*it, Verdict.NOT_VERIFIED, reason=unseeded) for it in sorted(random))
        worst = max((check.verdict for check in checks), key=lambda it: it.severity, default=None)
        verdict = Verdict.DIFFERENT if finding.is_wrong or not worst else worst
        cause = finding.reason
        if verdict is Verdict.NOT_VERIFIED:
            cause = f"an output {next(it.reason for it in checks if it.verdict is verdict)}"
        reason = f"on {self.device.called} at {finding.precision}, {cause}"
        fault = suspect.fault if suspect else None
        return Verification(verdict, reason, tuple(checks), tuple(notes), fault)


_NOT_LOCATED = "no fault was located: the delegated ops are right when fed the CPU's values"


def _check(reading: Reading, finding: Finding) -> OutputCheck:
    is_wrong = reading.is_wrong and finding.is_wrong
    if reading.output in finding.void and not is_wrong:
        return OutputCheck(*reading.output, Verdict.NOT_VERIFIED, reason=VOID)
    good = Verdict.CLOSE if reading.error else Verdict.IDENTICAL
    reason = f"is off by {reading.error:.3g} of its range" if is_wrong else ""
    verdict = Verdict.DIFFERENT if is_wrong else good
    return OutputCheck(*reading.output, verdict, reading.error, reading.allowed, reason)


def _claim(folder: PathLike | None, *models: Model) -> None:
    for model in models:
        if isinstance(model, str | os.PathLike):
            claims.claim_input(model)
    for path in (Path(folder, name) for name in _SAVED) if folder is not None else ():
        files.require_place_for_file(path)
        claims.claim_output(path, "--save-fault")


def _module(path: PathLike) -> Operation:
    """From a private copy, since a module lives until it is collected, and its mapping with it."""
    with watching(path):
        return load_model(path)


def _save(suspect: Suspect, folder: Path) -> None:
    text, model, arrays = (folder / name for name in _SAVED)
    with files.replacing(model) as flatbuffer, files.replacing(arrays) as archive:
        write_flatbuffer(suspect.model.module, flatbuffer, lambda _: None)
        write_arrays(archive, suspect.inputs)
        write_mlir(suspect.model.module, text, locations=True, inline=True)
