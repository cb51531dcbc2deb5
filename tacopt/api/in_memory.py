"""Models and inputs that a caller holds in memory, as the files that LiteRT needs."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tacopt.backends.protocol import Array, Arrays
from tacopt.errors import TacoptError
from tacopt.files import PathLike, naming
from tacopt.models.arrays_file import write_arrays

#: A file, or its content.
Model = PathLike | bytes | bytearray | memoryview
#: A file or a folder of samples, arrays by name, or the array for a model's only input.
Inputs = PathLike | Arrays | Array
#: What messages call a model that was given as bytes.
NAME = "<bytes>"


class Scratch:
    """A private folder, which is only made once something is put in it."""

    def __init__(self) -> None:
        self.folder: tempfile.TemporaryDirectory[str] | None = None
        #: What messages call each file.
        self.names: dict[str, str] = {}

    def path(self, file: str, name: str) -> Path:
        self.folder = self.folder or tempfile.TemporaryDirectory(prefix="tacopt-")
        path = Path(self.folder.name, f"{len(self.names)}-{file}")
        self.names[str(path)] = name
        return path

    def model(self, model: Model, name: str = NAME) -> PathLike:
        if not isinstance(model, bytes | bytearray | memoryview):
            return model
        with naming(path := self.path("model.tflite", name)):
            path.write_bytes(model)
        return path

    def inputs(self, inputs: Inputs | None) -> PathLike | None:
        if isinstance(inputs, np.ndarray):
            inputs = {"arr_0": inputs}  # As `numpy.savez` calls one that has no name.
        if not isinstance(inputs, Mapping):
            return inputs
        with naming(path := self.path("inputs.npz", "inputs")), path.open("wb") as stream:
            write_arrays(stream, inputs)
        return path


@contextmanager
def scratch_files() -> Iterator[Scratch]:
    """An error names what the caller gave, and not the file that stood for it."""
    scratch = Scratch()
    try:
        yield scratch
    except TacoptError as error:
        for path, name in scratch.names.items():
            error.args = tuple(str(each).replace(path, name) for each in error.args)
        raise
    finally:
        if scratch.folder:
            scratch.folder.cleanup()
