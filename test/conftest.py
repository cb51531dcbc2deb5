import gc
import os
import signal
import sysconfig
from functools import partial

import pytest
from hypothesis import settings
from support.needs import needs_gpu

from tacopt.backends.litert.gpu import LiteRtGpu
from tacopt.backends.protocol import Unavailable

_NO_GPU = partial(Unavailable, "LiteRT finds no GPU here; it needs a Vulkan driver")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# Tests run the installed commands, whether or not the virtual environment is active.
os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
# Each of hundreds of processes would start a pool of threads, while the cores are busy anyway.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# A shell's background job starts with Ctrl-C ignored, and so would each process that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _gpu_only_where_it_is_asked_for(request, monkeypatch):
    """`convert` uses any GPU that it finds, and other tests must be the same on every machine."""
    if needs_gpu.mark not in request.node.iter_markers():
        for variable in ("VK_ICD_FILENAMES", "VK_DRIVER_FILES"):
            monkeypatch.setenv(variable, os.devnull)
        # LiteRT needs a second to find that out. Tests that start a command still ask it.
        monkeypatch.setattr(LiteRtGpu, "describe", staticmethod(_NO_GPU))


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call():
    """A child process is reused only in the same environment, so that must not name the test."""
    os.environ.pop("PYTEST_CURRENT_TEST", None)
    return (yield)


def pytest_collection_finish():
    """As the commands do. Thousands of tests would be scanned again in each full collection."""
    gc.freeze()
    gc.set_threshold(50_000)
