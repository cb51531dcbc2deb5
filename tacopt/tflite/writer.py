"""A module to a `.tflite` file."""

import struct
from collections.abc import Callable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import BinaryIO

from tacopt.dialects import func
from tacopt.ir import DictAttr, Operation, StringAttr, op_error
from tacopt.tflite import interface
from tacopt.tflite.archive import archive_bytes
from tacopt.tflite.buffers import MOST_INLINE_BYTES
from tacopt.tflite.encoding import Encoder
from tacopt.tflite.losses import INDEXED_METADATA, lost_in_text
from tacopt.tflite.names import Names
from tacopt.tflite.normal_form import NormalForm
from tacopt.tflite.notes import StoredModel, StoredSubgraph
from tacopt.tflite.schema import IDENTIFIER, SCHEMA_VERSION, Record
from tacopt.tflite.subgraph_writer import Destination, SubgraphWriter

__all__ = ["lost_in_text", "write_model"]

Metadata = list[tuple[str, bytes | memoryview]]

#: The entry by which tools tell that buffers follow the flatbuffer.
_BUFFER_LOCATION = ("buffer_location", b"outside flatbuffers")


def write_model(
    module: Operation, stream: BinaryIO, warn: Callable[[str], None]
) -> list[list[Operation]]:
    """Write `module`, and return the ops of each subgraph in the order of its operators.

    An operator that only copies a value to an output is returned as an op outside the module.
    Nothing is written if the module cannot be.
    """
    form = NormalForm(module)
    model, ops = _model_record(module, form.functions, warn)
    try:
        parts = Encoder().encode("Model", model, IDENTIFIER)
    except (struct.error, OverflowError, TypeError, AttributeError) as error:
        raise op_error(module, f"has a value that does not fit its field: {error}") from None
    for part in parts:
        for chunk in part.chunks():
            stream.write(chunk)
    stored = module.note(StoredModel)
    if stored and stored.archive:
        stream.write(archive_bytes(stored.archive, sum(part.size for part in parts)))
    return [[form.originals.get(op, op) for op in subgraph] for subgraph in ops]


def _model_record(
    module: Operation, functions: Sequence[Operation], warn: Callable[[str], None]
) -> tuple[Record, list[list[Operation]]]:
    stored = module.note(StoredModel)
    indices = {func.name_of(function): index for index, function in enumerate(functions)}
    destination = Destination(indices, _taken_names(functions))
    writers = [SubgraphWriter(function, destination) for function in functions]
    subgraphs = [writer.record() for writer in writers]
    _refuse_recursion(functions, writers)

    metadata = _metadata(module)
    if stored and _keeps_indices(stored, functions, writers):
        _restore_debug_indices(subgraphs, stored.record["subgraphs"])
    else:
        for name in sorted(INDEXED_METADATA.intersection(dict(metadata))):
            warn(f"dropped the metadata '{name}': it refers to ops or tensors by their old indices")
        metadata = [entry for entry in metadata if entry[0] not in INDEXED_METADATA]
    buffers = destination.buffers
    is_large = buffers.size > MOST_INLINE_BYTES
    if is_large and _BUFFER_LOCATION[0] not in dict(metadata):
        metadata.append(_BUFFER_LOCATION)
    description = module.get("tfl.description")
    model = {
        "version": SCHEMA_VERSION,
        "operator_codes": [code.record() for code in destination.codes],
        "subgraphs": subgraphs,
        "description": description if isinstance(description, str) else None,
        "metadata": [{"name": n, "buffer": buffers.metadata(data)} for n, data in metadata] or None,
        "metadata_buffer": list(map(buffers.metadata, stored.unnamed_metadata if stored else ()))
        or None,
        "signature_defs": [
            interface.signature_record(signature, indices[name], subgraphs[indices[name]])
            for name, signature in _signatures(stored, functions)
        ],
        "buffers": buffers.records(by_offset=is_large or bool(stored and stored.by_offset)),
    }
    return model | _external_fields(destination), [writer.ops for writer in writers]


def _taken_names(functions: Sequence[Operation]) -> Names:
    names = Names()
    for function in functions:
        for side in interface.SIDES:
            names.reserve(interface.tensor_names(function, side) or ())
        if stored := function.note(StoredSubgraph):
            names.reserve(tensor.name for tensor in stored.tensors)
    return names


def _refuse_recursion(functions: Sequence[Operation], writers: Sequence[SubgraphWriter]) -> None:
    by_name = {func.name_of(function): function for function in functions}
    try:
        TopologicalSorter({name: w.callees for name, w in zip(by_name, writers)}).prepare()
    except CycleError as error:
        function = by_name[error.args[1][0]]
        raise op_error(function, "calls itself, which a subgraph may not") from None


def _keeps_indices(
    stored: StoredModel, functions: Sequence[Operation], writers: Sequence[SubgraphWriter]
) -> bool:
    notes = [function.note(StoredSubgraph) for function in functions]
    now = [id(note and note.record) for note in notes]
    same_order = now == list(map(id, stored.record["subgraphs"]))
    return same_order and all(writer.keeps_indices for writer in writers)


def _restore_debug_indices(subgraphs: Sequence[Record], before: Sequence[Record]) -> None:
    for subgraph, old in zip(subgraphs, before):
        pairs = zip([subgraph, *subgraph["operators"]], [old, *(old["operators"] or ())])
        for record, source in pairs:
            record["debug_metadata_index"] = source["debug_metadata_index"]


def _metadata(module: Operation) -> Metadata:
    stored, given = module.note(StoredModel), module.attributes.get("tfl.metadata")
    if stored and stored.attributes.get("tfl.metadata") is given:
        return list(stored.metadata)
    entries = given.items if isinstance(given, DictAttr) else ()
    metadata: Metadata = [(name, v.data) for name, v in entries if isinstance(v, StringAttr)]
    if given is not None and (len(metadata) != len(entries) or not isinstance(given, DictAttr)):
        raise op_error(module, "expects 'tfl.metadata' to be a dictionary of strings")
    return metadata


def _signatures(
    stored: StoredModel | None, functions: Sequence[Operation]
) -> list[tuple[str, interface.Signature]]:
    """The file's own while the attributes list the same ones, since it can say more than they."""
    listed = [(func.name_of(f), s) for f in functions for s in interface.signatures_of(f)]
    before = list(stored.signatures) if stored else []
    same = sorted((name, s.key) for name, s in before) == sorted((n, s.key) for n, s in listed)
    return before if same else listed


def _external_fields(destination: Destination) -> Record:
    if not destination.externals:
        return {}
    names = dict.fromkeys(external.group for external in destination.externals)
    groups = {name: index for index, name in enumerate(names)}
    return {
        "external_buffer_groups": [{"name": name} for name in groups],
        "external_buffers": [
            external._asdict() | {"id": identifier, "group": groups[external.group]}
            for external, identifier in destination.externals.items()
        ],
    }
