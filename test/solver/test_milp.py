"""How HiGHS is run: beside its other users, and where it can be stopped."""

import _thread
import os
import random
import subprocess
import sys
import threading
import time
from functools import partial

import pytest

from tacopt.errors import TacoptError
from tacopt.solver import milp
from tacopt.solver.elsewhere import call_elsewhere
from tacopt.solver.milp import Program

AFTER_ANOTHER_USER = """
import highspy
from tacopt.solver.milp import Program

other = highspy.Highs()
other.silent()
other.setOptionValue("threads", 2)
other.addVariable()
other.run()

program = Program()
print(program.minimize({program.variable(integral=True): -3}).objective)
"""


def test_a_program_is_solved_whatever_ran_before():
    """HiGHS has one pool of threads for a process, which its first user sizes."""
    assert float(subprocess.check_output([sys.executable, "-c", AFTER_ANOTHER_USER])) == -3


def market_split(rows=5, columns=40):
    """A small program that takes HiGHS hours."""
    rng, program = random.Random(0), Program()
    variables = [program.variable(integral=True) for _ in range(columns)]
    for _ in range(rows):
        weights = [rng.randrange(100) for _ in variables]
        program.constrain(zip(variables, weights), sum(weights) // 2, sum(weights) // 2)
    return program


def test_ctrl_c_ends_a_hard_solve_and_its_process(monkeypatch):
    started, popen = [], subprocess.Popen

    def start(*arguments, **options):
        started.append(popen(*arguments, **options))
        threading.Timer(0.1, _thread.interrupt_main).start()
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", start)
    with pytest.raises(KeyboardInterrupt):
        market_split().minimize({0: 1}, time_limit=20)
    assert [process.poll() is None for process in started] == [False]


def test_a_large_program_is_solved_in_another_process(monkeypatch):
    monkeypatch.setattr(milp, "_MOST_TERMS_HERE", 0)
    program = Program()
    a, b = (program.variable(integral=True) for _ in range(2))
    program.constrain([(a, 1), (b, 1)], high=1)
    assert program.minimize({a: -2, b: -3}) == ([0, 1], -3, -3, True)


def test_a_solver_that_overruns_its_limit_is_ended():
    assert call_elsewhere(partial(time.sleep, 3600), 0.05) is None


def test_a_solver_that_dies_is_an_error():
    with pytest.raises(TacoptError, match="ended without an answer"):
        call_elsewhere(partial(os._exit, 3), 3600)
