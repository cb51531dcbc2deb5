"""Calling functions in another process, so that a crash, a hang or a noisy log stays there.

The child is a fresh interpreter that runs this module. Unlike `multiprocessing`, it never imports
the caller's main script, and unlike a fork it inherits no threads or GPU state.
"""

import gc
import os
import pickle
import queue
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from typing import IO, Any, NoReturn, ParamSpec, Self, TypeVar

from tacopt.backends.processes import PythonProcess, put_back, take
from tacopt.errors import TacoptError

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

#: Seconds after which a call counts as hung.
DEFAULT_TIMEOUT = 300.0
_SERVE = f"import {__name__} as child; child.serve()"

#: In the child: what one call leaves for the next, such as a loaded model.
held: list[Any] = []


class Failure(Enum):
    RAISED = "raised"
    CRASHED = "crashed"
    HUNG = "hung"


class ChildError(TacoptError):
    """A call gave no result."""

    def __init__(self, failure: Failure, reason: str) -> None:
        super().__init__(reason)
        self.failure = failure


class Child:
    """A process that starts with the first call, and anew with the first after it has died.

    Functions, arguments and results are pickled, so a function must be importable by its name.
    What a call leaves in `held` is there for the next. One thread may call at a time.
    """

    def __init__(self, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.timeout = timeout
        self._process: PythonProcess | None = None
        self._is_busy = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self._release()
        else:
            self.stop()

    def call(
        self,
        function: Callable[Parameters, Result],
        /,
        *args: Parameters.args,
        **kwargs: Parameters.kwargs,
    ) -> Result:
        """Return `function(*args, **kwargs)` as computed in the child, or raise `ChildError`."""
        request = pickle.dumps((function, args, kwargs))
        if self._is_busy:
            self._is_busy = False
            with suppress(ChildError):
                self._exchange(None)
        result: Result = pickle.loads(self._exchange(request))
        return result

    def warm_up(self, function: Callable[[], object]) -> None:
        """Start a call whose result is not wanted, so that the caller can work meanwhile."""
        if not self._process:
            self._process, self._is_busy = take(_SERVE), True
            assert self._process.stdin
            with suppress(BrokenPipeError):
                _send(pickle.dumps((function, (), {})), self._process.stdin)

    def _exchange(self, request: bytes | None) -> bytes:
        """Send `request`, if there is one, and wait for the next reply."""
        process = self._process = self._process or take(_SERVE)
        assert process.stdin and process.stdout
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            process.kill()

        alarm = threading.Timer(min(self.timeout, threading.TIMEOUT_MAX), expire)
        try:
            # Ctrl-C can come while it starts, and an alarm that is left on would delay the exit.
            alarm.start()
            if request:
                _send(request, process.stdin)
            succeeded, reply = pickle.load(process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise self._post_mortem(process, expired) from None
        except BaseException:
            self.stop()  # Or the next call would get this one's reply.
            raise
        finally:
            alarm.cancel()
        if not succeeded:
            raise ChildError(Failure.RAISED, reply)
        return bytes(reply)

    def stop(self) -> None:
        """End the process, so that the next call gets another."""
        if process := self._process:
            self._process, self._is_busy = None, False
            process.end()

    def _release(self) -> None:
        """Leave the process to the next `Child`, if it can let go of what it holds."""
        if self._process and not self._is_busy:
            with suppress(ChildError):
                self.call(_let_go)
                put_back(self._process)
                self._process = None
        self.stop()

    def _post_mortem(self, process: PythonProcess, expired: threading.Event) -> ChildError:
        status = process.wait()
        self.stop()
        if expired.is_set():
            return ChildError(Failure.HUNG, f"no result within {self.timeout:g} s")
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return ChildError(Failure.CRASHED, f"the process crashed ({cause})")


def _let_go() -> None:
    held.clear()
    gc.collect()


def _send(message: object, stream: IO[bytes]) -> None:
    pickle.dump(message, stream)
    stream.flush()


def serve() -> NoReturn:
    """The child's side: answer each request from standard input."""
    # Ctrl-C reaches a whole group of processes. The parent decides whether this one ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[requests], daemon=True).start()
    while True:
        _send(_answer(requests.get()), replies)


def _listen(requests: "queue.SimpleQueue[bytes]") -> None:
    """In a thread of its own, so that even a hung child ends when its parent does."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _answer(request: bytes) -> tuple[bool, Any]:
    try:
        function, args, kwargs = pickle.loads(request)
        return True, pickle.dumps(function(*args, **kwargs))
    except Exception as error:
        return False, str(error) or type(error).__name__
