"""Vela, which compiles a model for an Ethos-U and cannot run it."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from importlib.util import find_spec
from io import StringIO
from pathlib import Path

from tacopt.backends.protocol import Compiled, Compiler, Identity, Place, Settings, Unavailable
from tacopt.models.raw_file import items, op_names, opened, text

#: The custom op that stands for a partition in a compiled model.
_NPU_CALL = "ethos-u"
_REASON = re.compile(r"operator: \w*, ofm: '(.*)'\nReason: (.*?)(?: \([^()]*\))?$", re.MULTILINE)
_NO_REASON = "Vela gives no reason"


@dataclass(frozen=True)
class Vela(Compiler):
    #: Its `--accelerator-config`.
    configuration: str

    def describe(self) -> Identity | Unavailable:
        if not find_spec("ethosu"):
            return Unavailable("Vela is not installed (pip install 'tacopt[ethos-u]')")
        from ethosu.vela import vela

        return Identity(self.configuration, f"Vela {vela.__version__}")

    def compile(self, path: Path, settings: Settings) -> Compiled:
        with tempfile.TemporaryDirectory(prefix="tacopt-") as folder:
            log, failure = self._run(path, Path(folder))
            compiled = next(Path(folder).glob("*_vela.tflite"), None)
            if failure or not compiled:
                return Compiled("refused", reasons=(failure or "it wrote no model",))
            on_cpu = [(kind, name) for _, kind, name in _ops(compiled) if kind != _NPU_CALL]
        given, places = dict(_REASON.findall(log)), {op[1:]: op[0] for op in _ops(path)}
        causes = {op: given.get(op[1], _NO_REASON) for op in on_cpu}
        # An op without results has no name, so it cannot be told from another of its kind.
        left = {places[op]: why for op, why in causes.items() if op[1] and op in places}
        reasons = dict.fromkeys(f"{op[0]}: {why}" for op, why in causes.items())
        return Compiled("partial" if on_cpu else "full", len(on_cpu), tuple(reasons), left=left)

    def _run(self, path: Path, folder: Path) -> tuple[str, str]:
        """Its log, and why it failed if it did."""
        from ethosu.vela import vela

        flags = ["--accelerator-config", self.configuration, "--output-dir", str(folder)]
        # Vela goes by a file's suffix.
        (model := folder / "model.tflite").write_bytes(path.read_bytes())
        with _logging_to(log := folder / "log"):
            try:
                failure = "it ended with an error" if vela.main([*flags, str(model)]) else ""
            except (Exception, SystemExit) as error:
                failure = " ".join(str(error).split()) or type(error).__name__
        return log.read_text(errors="replace"), failure


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    """Its core is native code, which writes past `sys.stdout`."""
    saved = os.dup(1)
    with path.open("w") as stream, redirect_stdout(StringIO()):
        os.dup2(stream.fileno(), 1)
        try:
            yield
        finally:
            os.dup2(saved, 1)
            os.close(saved)


def _ops(path: Path) -> Iterator[tuple[Place, str, str]]:
    """Each op's place and kind, and the name of its first result."""
    with opened(path) as model:
        kinds = op_names(model)
        for number, graph in enumerate(items(model, "Subgraphs")):
            for at, op in enumerate(items(graph, "Operators")):
                name = text(graph.Tensors(op.Outputs(0)).Name()) if op.OutputsLength() else ""
                yield (number, at), kinds[op.OpcodeIndex()], name
