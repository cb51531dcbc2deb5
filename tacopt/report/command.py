"""The command that does what a plan describes, and what each of its flags changes."""

import math
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tacopt.backends.child import DEFAULT_TIMEOUT
from tacopt.report.plan import Suggestion

#: For each option of `tacopt.convert` that is a flag with a value: the flag, and its default.
_FLAGS = {
    "target": ("--target", "litert"),
    "devices": ("--devices", ()),
    "objective": ("--objective", "coverage"),
    "precision": ("--precision", "float16"),
    "filters": ("--filters", ""),
    "allow": ("--allow", ()),
    "outputs": ("--outputs", ()),
    "time_limit": ("--time-limit", math.inf),
    "timeout": ("--timeout", DEFAULT_TIMEOUT),
    "inputs": ("--inputs", None),
    "threads": ("--threads", 1),
}
#: What a flag changes, as the rest of a sentence that begins with it.
_CHANGES = {
    "--static-shapes": "fixes the sizes of the inputs, so the app can no longer resize them",
    "--input-shape": "needs the size that the app uses in the place of each question mark",
    "--allow state": "turns the model's state into inputs and outputs, which the app carries over",
    "--allow ports": "changes the type or the rank of some inputs or outputs",
    "--allow retype": "computes some ops in other types, which changes the results a little",
    "--outputs": "ends the model before its non-maximum suppression, which the app must then do",
    "--precision float32": "needs the app to run the accelerator at float32, which is slower",
}


def changes_of(options: Mapping[str, Any]) -> dict[str, str]:
    """For the options of a suggestion, their flags, each with what it changes."""
    words = list(_flags(options))
    given = {*words, *(f"--allow {name}" for name in options.get("allow", ()))}
    given.add(f"--precision {options.get('precision')}")
    given.update(word.partition("=")[0] for word in words)
    return {flag: change for flag, change in _CHANGES.items() if flag in given}


def with_suggestion(options: Mapping[str, Any], suggestion: Suggestion) -> dict[str, Any]:
    shapes = {**options.get("input_shapes", {}), **suggestion.options.get("input_shapes", {})}
    return {**options, **suggestion.options, "input_shapes": shapes}


def flags_text(options: Mapping[str, Any]) -> str:
    return _joined(_flags(options))


def convert_command(model: str, options: Mapping[str, Any], output: str = "") -> str:
    """For a POSIX shell. Without `output`, the result goes beside `model`, named for the target."""
    path, target = Path(model), Path(options.get("target", "litert")).stem
    suffix = path.suffix if path.suffix.lower() in (".task", ".litertlm") else ".tflite"
    result = output or str(path.with_name(f"{path.stem}-{target}{suffix}"))
    return _command("convert", model, result, options)


def split_command(model: str, options: Mapping[str, Any]) -> str:
    """Empty if there are options that only `convert` takes."""
    if options.get("allow") or options.get("outputs"):
        return ""
    folder = Path(model).with_name(f"{Path(model).stem}-parts")
    return _command("split", model, str(folder), {**options, "threads": 1})


def _command(name: str, model: str, output: str, options: Mapping[str, Any]) -> str:
    source, result = (f"./{each}" if each[0] == "-" else each for each in (model, output))
    return _joined(["tacopt", name, source, "-o", result, *_flags(options)])


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, (flag, default) in _FLAGS.items():
        if (value := options.get(name, default)) not in (default, []):
            yield from _with_value(
                flag, ",".join(value) if isinstance(value, list | tuple) else value
            )
    if options.get("static_shapes"):
        yield "--static-shapes"
    if not options.get("verify", True):
        yield "--no-verify"
    for port, shape in options.get("input_shapes", {}).items():
        sizes = ",".join("?" if size is None else str(size) for size in shape)
        yield from _with_value("--input-shape", f"{port}={sizes}")
    for pin in options.get("pins", ()):
        yield from _with_value("--pin", pin)


def _with_value(flag: str, value: object) -> list[str]:
    return [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]


def _joined(words: Iterable[str]) -> str:
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    """A character that cannot be shown, and so cannot be copied, is spelled as its bytes."""
    if word.isprintable():
        return shlex.quote(word)

    def spelled(letter: str) -> str:
        is_plain = letter.isprintable() and letter not in "'\\!"
        data = letter.encode(errors="surrogateescape")
        return letter if is_plain else "".join(f"\\{byte:03o}" for byte in data)

    return f"$'{''.join(map(spelled, word))}'"
