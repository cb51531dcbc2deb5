import subprocess
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "tagger.mlir"


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_a_comment_ends_with_its_line_however_that_ends(line_end):
    def printed(text):
        return subprocess.check_output(
            ["tac-opt-all-backends", "-mlir-print-debuginfo"], input=text
        )

    clean = EXAMPLE.read_bytes()
    assert printed(clean.replace(b"\n", line_end)) == printed(clean)
