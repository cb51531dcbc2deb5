"""The file beside a model that holds the state with which its first run begins."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tacopt import files
from tacopt.claims import claim_input, claim_output
from tacopt.errors import TacoptError
from tacopt.models.arrays_file import write_arrays
from tacopt.models.port_changes import StateSlot, stored_state

_SUFFIX = ".state.npz"


def _beside(model: files.PathLike) -> Path:
    """Any other suffix stays, or `net.v1` and `net.v2` would share a file."""
    path = Path(model)
    stem = path.stem if path.suffix.lower() in (".tflite", ".mlir") else path.name
    return path.parent / f"{stem}{_SUFFIX}"


@contextmanager
def replacing_state(
    source: files.PathLike, model: files.PathLike, slots: Sequence[StateSlot]
) -> Iterator[str]:
    """Gives the file's name, if there is one. It is only written if the block writes `model`."""
    arrays = stored_state(slots)
    is_stream = files.is_standard_output(model) or (
        Path(model).exists() and not Path(model).is_file()
    )
    if arrays and is_stream:
        raise TacoptError("the state does not start at zero, and needs a file beside the output")
    if is_stream or not slots:
        yield ""
        return
    if slots[0].number:  # `source` has state ports already, and their only start is in its file.
        claim_input(_beside(source))
    claim_output(path := _beside(model), "the model's state")
    if arrays:
        with files.replacing(path) as stream:
            write_arrays(stream, arrays)
            yield path.name
        return
    yield ""
    with files.naming(path):
        path.unlink(missing_ok=True)  # An app would take an earlier model's state for this one's.
