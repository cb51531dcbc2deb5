import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import pytest

from tacopt.backends import processes
from tacopt.backends.child import Child, ChildError, Failure


def test_one_process_serves_every_call_and_its_noise_is_not_shown(capfd):
    with Child() as child:
        process = child.call(os.getpid)
        assert process != os.getpid()
        for descriptor in (1, 2):
            assert child.call(os.write, descriptor, b"noise \xff") == 7
        assert child.call(bytes, 1 << 22) == bytes(1 << 22)
        assert child.call(os.getpid) == process
        child.stop()
    assert capfd.readouterr() == ("", "")
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)


def served(*code):
    with Child() as child:
        return [child.call(eval, each) for each in ("__import__('os').getpid()", *code)]


def test_a_finished_process_serves_again_with_nothing_held(monkeypatch):
    monkeypatch.setattr(processes, "_IDLE_SECONDS", 600)
    first, _ = served("held.append(1)")
    assert served("held") == [first, []]


@pytest.mark.parametrize("change", ["environment", "folder", "path"])
def test_a_process_is_not_reused_in_other_surroundings(monkeypatch, tmp_path, change):
    [first] = served()
    changes = {
        "environment": partial(monkeypatch.setenv, "VK_ICD_FILENAMES", "another"),
        "folder": partial(monkeypatch.chdir, tmp_path),
        "path": partial(monkeypatch.syspath_prepend, tmp_path),
    }
    changes[change]()
    assert served() != [first]
    with pytest.raises(ProcessLookupError):
        os.kill(first, 0)


def test_a_process_that_nobody_needs_ends(monkeypatch):
    monkeypatch.setattr(processes, "_IDLE_SECONDS", 0)
    with Child() as child:
        child.call(abs, 1)
        process = child._process
    assert process.wait(60) == -signal.SIGKILL


def test_ctrl_c_as_a_call_begins_leaves_no_alarm_to_wait_for(monkeypatch):
    alarms = []

    def interrupted(alarm):
        alarms.append(alarm)
        raise KeyboardInterrupt

    monkeypatch.setattr(threading.Timer, "start", interrupted)
    with pytest.raises(KeyboardInterrupt), Child() as child:
        child.call(os.getpid)
    assert [alarm.finished.is_set() for alarm in alarms] == [True]


def test_ctrl_c_does_not_end_an_idle_process():
    """A notebook sends it to the whole group, in which a loaded plan waits for its next run."""
    with Child() as child:
        process = child.call(os.getpid)
        for _ in range(3):
            os.kill(process, signal.SIGINT)
            assert child.call(os.getpid) == process


@pytest.mark.parametrize(
    ("call", "failure", "reason"),
    [
        ((int, "x"), Failure.RAISED, "invalid literal"),
        ((signal.raise_signal, signal.SIGKILL), Failure.CRASHED, "crashed .Killed"),
        ((os._exit, 7), Failure.CRASHED, "exit status 7"),
        ((time.sleep, 600), Failure.HUNG, "no result within 0.2 s"),
    ],
)
def test_a_failure_has_a_kind_and_the_next_call_works(call, failure, reason):
    with Child() as child:
        child.call(os.getpid)
        child.timeout = 0.2 if failure is Failure.HUNG else 60
        with pytest.raises(ChildError, match=reason) as caught:
            child.call(*call)
        assert caught.value.failure is failure
        child.timeout = 60
        assert child.call(abs, -3) == 3


def test_a_script_needs_no_main_guard_and_the_working_folder_shadows_nothing(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "queue.py").write_text("raise SystemExit")
    script = tmp_path / "script.py"
    script.write_text("from tacopt.backends.child import Child\nprint(Child().call(abs, -3))")
    assert subprocess.check_output([sys.executable, script], cwd=tmp_path / "work") == b"3\n"


@pytest.mark.parametrize("warm_up", [os.getcwd, partial(os._exit, 3)], ids=["returns", "crashes"])
def test_a_warm_up_leaves_no_trace_in_the_next_call(warm_up):
    with Child() as child:
        child.warm_up(warm_up)
        assert child.call(abs, -3) == 3
