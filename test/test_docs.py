"""The manual's examples run, and its links lead somewhere."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.models import compile_mlir
from support.needs import needs_gpu

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "examples" / "tagger.mlir"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def examples(page):
    """Fenced `sh` and `python` blocks. What cannot run by itself is fenced otherwise."""
    return [(kind, code) for kind, code in BLOCK.findall(page.read_text()) if kind in RUNNERS]


def run_in_order(blocks, folder):
    """Returns what the last block prints."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / "model.tflite").write_bytes(compile_mlir(EXAMPLE.read_text()))
    for kind, code in blocks:
        done = subprocess.run([*RUNNERS[kind], code], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, f"{code}\n{done.stdout}{done.stderr}"
    return done.stdout


@pytest.mark.parametrize("page", [*filter(examples, PAGES[1:])], ids=lambda page: page.name)
def test_the_examples_run_in_order(page, tmp_path):
    run_in_order(examples(page), tmp_path)


@pytest.mark.parametrize("device", ["CPU", pytest.param("GPU", marks=needs_gpu)])
def test_the_readme_streams_a_model_and_prints_the_scores_that_it_promises(device, tmp_path):
    *setup, (kind, code) = examples(PAGES[0])
    code, count = re.subn(r"(?m)^(DEVICE = \w+)\.CPU", rf"\1.{device}", code)
    assert count == 1
    scores = re.findall(r"(?m)^\d\.\d\d$", run_in_order([*setup, (kind, code)], tmp_path))
    assert f"# {', then '.join(scores)}\n" in code


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text()))
    targets = [(page.parent / path if path else page, anchor) for path, anchor in links]
    assert [t for t, a in targets if not t.exists() or (a and a not in anchors(t))] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
