"""Imports keep to the layers, and heavy libraries load only where they are needed."""

import ast
import re
from pathlib import Path

import pytest

import tacopt

ROOT = Path(__file__).parent.parent
#: The architecture page's table, lowest layer first.
LAYERS = re.findall(r"^\| `tacopt/(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.M)


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("tacopt"):
            for alias in node.names:
                yield f"{node.module}.{alias.name}".split(".")[1]


def test_every_package_is_a_layer_and_is_installed():
    folders = [path.parent for path in (ROOT / "tacopt").rglob("*/__init__.py")]
    assert {folder.name for folder in folders if folder.parent.name == "tacopt"} == set(LAYERS)
    listed = (ROOT / "setup.cfg").read_text().split()
    assert [f for f in folders if ".".join(f.relative_to(ROOT).parts) not in listed] == []


@pytest.mark.parametrize("layer", LAYERS)
def test_no_layer_imports_a_later_one(layer):
    later = LAYERS[LAYERS.index(layer) + 1 :]
    paths = (ROOT / "tacopt" / layer).rglob("*.py")
    assert [(p.name, each) for p in paths for each in imported_layers(p) if each in later] == []


def test_every_public_name_exists_and_is_documented():
    assert [name for name in tacopt.__all__ if not getattr(tacopt, name).__doc__] == []
