"""Marks for tests that need something that a fresh machine lacks."""

import importlib.util
import os
from pathlib import Path

import pytest

CORPUS = Path(os.environ["TACOPT_CORPUS"]).resolve() if os.environ.get("TACOPT_CORPUS") else None

needs_corpus = pytest.mark.skipif(CORPUS is None, reason="TACOPT_CORPUS is not set")
needs_oracle = pytest.mark.skipif(
    importlib.util.find_spec("litert_converter") is None, reason="litert-converter is not installed"
)
needs_vela = pytest.mark.skipif(
    importlib.util.find_spec("ethosu") is None, reason="ethos-u-vela is not installed"
)
needs_micro = pytest.mark.skipif(
    importlib.util.find_spec("tflite_micro") is None, reason="tflite-micro is not installed"
)
needs_gpu = pytest.mark.skipif(
    not os.environ.get("VK_ICD_FILENAMES"), reason="VK_ICD_FILENAMES names no Vulkan driver"
)
needs_classic = pytest.mark.skipif(
    CORPUS is None or not os.environ.get("TACOPT_CLASSIC_PYTHON"),
    reason="TACOPT_CLASSIC_PYTHON or TACOPT_CORPUS is not set",
)


def samples(count):
    """How many random cases to try: all in the full suite, which has the corpus, else a third."""
    return count if CORPUS else -(-count // 3)


def corpus_files(pattern):
    """Parameters for each corpus file that matches; one skipped parameter without a corpus."""
    if CORPUS is None:
        return [pytest.param(None, marks=needs_corpus, id="corpus")]
    paths = sorted(CORPUS.glob(pattern))
    assert paths, f"no {pattern} in {CORPUS}"
    return [pytest.param(path, id=path.stem) for path in paths]
