"""Imports keep to the layers, and heavy libraries load only where they are needed."""

import ast
import re
from collections import Counter
from configparser import ConfigParser
from itertools import chain
from pathlib import Path

import pytest

import tacopt

ROOT = Path(__file__).parent.parent
SOURCES = sorted((ROOT / "tacopt").rglob("*.py"))
#: The architecture page's table, lowest layer first.
LAYERS = re.findall(r"^\| `tacopt/(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.M)


def imported_layers(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "a relative import hides its layer"
            for alias in node.names:
                parts = [
                    *filter(None, getattr(node, "module", "").split(".")),
                    *alias.name.split("."),
                ]
                yield from parts[1:2] if parts[0] == "tacopt" else ()


@pytest.mark.parametrize(
    "line",
    [
        "import tacopt.cli",
        "import os, tacopt.cli.opt as o",
        "from tacopt import cli",
        "from tacopt.cli.opt import run",
    ],
)
def test_every_spelling_of_an_import_is_seen(line):
    assert list(imported_layers(f"def later():\n    {line}")) == ["cli"]


@pytest.mark.parametrize("folder", ["litert", "ethos_u"])
def test_only_its_own_folder_imports_from_a_backend(folder):
    paths = (path for path in SOURCES if folder not in path.parts)
    assert [path.name for path in paths if f"tacopt.backends.{folder}" in path.read_text()] == []


def test_a_class_name_means_one_thing():
    classes = (re.findall(r"^class ([A-Z]\w*)", path.read_text(), re.M) for path in SOURCES)
    assert [name for name, count in Counter(chain(*classes)).items() if count > 1] == []


def test_every_package_is_a_layer_and_is_installed():
    folders = [path.parent for path in (ROOT / "tacopt").rglob("*/__init__.py")]
    assert {folder.name for folder in folders if folder.parent.name == "tacopt"} == set(LAYERS)
    listed = (ROOT / "setup.cfg").read_text().split()
    assert [f for f in folders if ".".join(f.relative_to(ROOT).parts) not in listed] == []


@pytest.mark.parametrize("layer", LAYERS)
def test_no_layer_imports_a_later_one(layer):
    later = LAYERS[LAYERS.index(layer) + 1 :]
    paths = (ROOT / "tacopt" / layer).rglob("*.py")
    assert [
        (p.name, each) for p in paths for each in imported_layers(p.read_text()) if each in later
    ] == []


def test_every_public_name_exists_and_is_documented():
    assert [name for name in tacopt.__all__ if not getattr(tacopt, name).__doc__] == []


def test_every_dependency_has_a_lowest_version_for_ci_to_try():
    (setup := ConfigParser()).read(ROOT / "setup.cfg")
    extras = setup["options.extras_require"]
    lists = (
        setup["options"]["install_requires"],
        extras["harness"],
        extras["ethos-u"],
        extras["litertlm"],
    )
    assert [it for each in lists for it in each.split() if not re.search(r"[>=]=\d", it)] == []
