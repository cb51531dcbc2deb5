"""The fuzzer's loop: mutate a case, try it within limits, and keep each distinct fault."""

import faulthandler
import os
import random
import re
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import tacopt

#: Processor time, so that a busy machine makes no difference.
SECONDS_PER_INPUT = 10
MEMORY_CAP = 4 * 2**30
#: Native code never sees the timer. After this long on the clock, the process is ended.
_SECONDS_UNTIL_EXIT = 300
_MOST_DESCENDANTS = 500
_SOURCE = Path(tacopt.__file__).parent


class Reader(NamedTuple):
    #: Each seed is a case: the files of a folder, by name.
    seeds: Callable[[], list[dict[str, bytes]]]
    mutate: Callable
    #: From a case's folder to what `use` takes. A `TacoptError` means that it is refused.
    read: Callable
    #: The slower work that follows, which `share` of the accepted cases go through.
    use: Callable = lambda folder, read: None
    share: float = 1


class Hang(BaseException):
    """Not an `Exception`, so that no handler in the code under test can swallow it."""


@dataclass
class Tally:
    seconds: float = 0
    tried: int = 0
    accepted: int = 0
    #: The folder that reproduces each fault, by its kind and place.
    faults: dict[str, Path] = field(default_factory=dict)


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))


def _interrupt(*_):
    raise Hang(f"more than {SECONDS_PER_INPUT} s")


@contextmanager
def _watched():
    """Raise for a warning, for any output on standard error, and when time runs out."""
    signal.signal(signal.SIGPROF, _interrupt)
    real = os.dup(2)
    with tempfile.TemporaryFile() as captured, warnings.catch_warnings(action="error"):
        faulthandler.enable(real)
        faulthandler.dump_traceback_later(_SECONDS_UNTIL_EXIT, exit=True, file=real)
        os.dup2(captured.fileno(), 2)
        signal.setitimer(signal.ITIMER_PROF, SECONDS_PER_INPUT)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            sys.stderr.flush()
            os.dup2(real, 2)
            faulthandler.cancel_dump_traceback_later()
            faulthandler.disable()
            os.close(real)
        captured.seek(0)
        assert not (noise := captured.read(500)), f"wrote to standard error: {noise}"


def attempt(reader, folder, *, use=True):
    """Whether the case in `folder` is accepted. Whatever this raises is a fault."""
    accepted = False
    with _watched():
        try:
            read = reader.read(folder)
            accepted = True
            if use:
                reader.use(folder, read)
        except tacopt.TacoptError as error:
            assert str(error).strip(), "an error without a message"
    return accepted


def _kind_and_place(error):
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(_SOURCE)]
    if not own:  # One of the fuzzer's own checks, which only the message tells apart.
        return re.sub(r"'.*?'|\d+", "_", f"{type(error).__name__}: {error}")[-120:]
    file = Path(own[-1].filename).relative_to(_SOURCE)
    return f"{type(error).__name__} at {file}:{own[-1].lineno}"


def _lay_out(case, folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, data in case.items():
        (folder / name).write_bytes(data)


def fuzz(reader, output, *, seed, seconds, inputs):
    """Try cases until either bound is reached. After a crash, `output/current` has the cause."""
    rng, tally, current = random.Random(seed), Tally(), output / "current"
    seeds, descendants = reader.seeds(), []
    start = time.monotonic()
    while tally.tried < inputs and tally.seconds < seconds:
        parents = descendants if descendants and rng.random() < 0.4 else seeds
        case = reader.mutate(rng, rng.choice(parents), rng.choice(seeds))
        _lay_out(case, current)
        try:
            if attempt(reader, current, use=rng.random() < reader.share):
                tally.accepted += 1
                descendants.append(case)
                del descendants[:-_MOST_DESCENDANTS]
        except (Exception, Hang) as error:
            if (fault := _kind_and_place(error)) not in tally.faults:
                saved = tally.faults[fault] = output / f"{seed}-{tally.tried}"
                _lay_out(case | {"fault.txt": _report(error)}, saved)
        tally.tried += 1
        tally.seconds = time.monotonic() - start
    shutil.rmtree(current, ignore_errors=True)
    return tally


def _report(error):
    return "".join(traceback.format_exception(error)).encode(errors="backslashreplace")
