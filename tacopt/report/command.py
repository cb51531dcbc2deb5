"""The `tacopt convert` command that does what a plan describes."""

import math
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tacopt.backends.child import DEFAULT_TIMEOUT

#: For each option of `tacopt.plan` that is a flag with a value: the flag, and its default.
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
}


def convert_command(model: str, options: Mapping[str, Any]) -> str:
    """For a POSIX shell. The result goes beside `model`, and is named for the target."""
    path, target = Path(model), Path(options.get("target", "litert")).stem
    suffix = path.suffix if path.suffix.lower() in (".task", ".litertlm") else ".tflite"
    output = path.with_name(f"{path.stem}-{target}{suffix}")
    source, result = (f"./{each}" if str(each)[0] == "-" else str(each) for each in (path, output))
    return shlex.join(["tacopt", "convert", source, "-o", result, *_flags(options)])


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, (flag, default) in _FLAGS.items():
        if (value := options.get(name, default)) not in (default, []):
            yield from _with_value(
                flag, ",".join(value) if isinstance(value, list | tuple) else value
            )
    if options.get("static_shapes"):
        yield "--static-shapes"
    for port, shape in options.get("input_shapes", {}).items():
        yield from _with_value("--input-shape", f"{port}={','.join(map(str, shape))}")
    for pin in options.get("pins", ()):
        yield from _with_value("--pin", pin)


def _with_value(flag: str, value: object) -> list[str]:
    return [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
