"""A model in any format, as the flatbuffer file that a runtime needs."""

from pathlib import Path

from tacopt import files
from tacopt.api.in_memory import Model, Scratch
from tacopt.dialects.element_types import check_element_types
from tacopt.models.formats import parse_model, warn_in_python, write_scratch
from tacopt.passes.tac_pipelines import FOR_WRITING
from tacopt.pipeline.base import Context
from tacopt.pipeline.manager import run_passes
from tacopt.tflite.operators import name_ports
from tacopt.tflite.reader import is_flatbuffer, map_file


def as_flatbuffer(model: Model, scratch: Scratch) -> files.PathLike:
    """A flatbuffer runs as it is, and text as `tac-translate` would write it."""
    path = scratch.model(model)
    name = scratch.names.get(str(path)) or files.display_name(path)
    with files.naming(name):
        is_file = path != files.STANDARD_STREAM and Path(path).is_file()
    data = map_file(path)
    if is_flatbuffer(data):
        return path if is_file else scratch.model(data, name)
    module = parse_model(data, name)
    check_element_types(module)
    name_ports(module)
    run_passes(module, FOR_WRITING, Context("tac", warn_in_python))
    return write_scratch(module, scratch.path("model.tflite", name))
