"""What a module that was read from a file holds beyond its text."""

from collections.abc import Iterable, Iterator

from tacopt.dialects import func
from tacopt.ir import Operation
from tacopt.tflite import interface
from tacopt.tflite.constants import details_of
from tacopt.tflite.notes import StoredModel, StoredShape, StoredTensor, as_read
from tacopt.tflite.versions import lowest_version

#: Metadata that refers to operators or tensors by index, and so holds only for the file as it was.
INDEXED_METADATA = frozenset(
    [
        "OfflineMemoryAllocation",
        "model_control_dependencies",
        "debug_metadata",
        "COMPRESSION_METADATA",
    ]
)


def lost_in_text(module: Operation) -> list[str]:
    """What printing `module` would lose, as phrases for a warning."""
    losses = list(_of_model(module))
    for function in func.functions(module):
        losses += _of_inputs(function)
        for op in function.walk():
            losses += _of_op(op)
    return list(dict.fromkeys(losses))


def _of_model(module: Operation) -> Iterator[str]:
    stored = module.note(StoredModel)
    if stored is None:
        return
    if stored.archive and stored.archive.files:
        yield f"the appended zip ({', '.join(repr(file.name) for file in stored.archive.files)})"
    names = [name for name, _ in stored.metadata]
    if stored.unnamed_metadata or not all(names) or len(set(names)) < len(names):
        yield "metadata that has no name of its own"
    yield from (f"the metadata '{name}'" for name in names if name in INDEXED_METADATA)
    printed = [s.unordered() for f in func.functions(module) for s in interface.signatures_of(f)]
    for _, signature in stored.signatures:
        if signature.unordered() not in printed:
            yield f"the input and output names of the signature {signature.key!r}"


def _of_inputs(function: Operation) -> Iterator[str]:
    for argument in function.body.arguments:
        shape, stored = argument.note(StoredShape), argument.note(StoredTensor)
        starts_at_one = shape is None or shape.shape == tuple(map(abs, argument.type.shape or ()))
        if func.is_public(function) and not starts_at_one:
            yield "the initial sizes of dynamic input dimensions, which become 1"
        if stored and (stored.data or stored.record["is_variable"]):
            yield "the data or state of input tensors"
        yield from _of_tensor(stored)


def _of_op(op: Operation) -> Iterator[str]:
    stored = as_read(op)
    if stored and stored.version != lowest_version(op):
        yield "op versions, which become the lowest that are right"
    for result in op.results:
        tensor = result.note(StoredTensor)
        yield from _of_tensor(tensor)
        if stored and tensor and tensor.record["is_variable"]:
            yield "the state of tensors that ops write"
        if stored and tensor and details_of(tensor.record) is not None:
            yield "custom quantization parameters"


def _of_tensor(stored: StoredTensor | None) -> Iterator[str]:
    quantization = (stored and stored.record["quantization"]) or {}
    if quantization.get("min") or quantization.get("max"):
        yield "the min and max of tensors"


def dropped_metadata(names: Iterable[str]) -> Iterator[str]:
    """A warning for each of these entries that cannot outlive a change to the graph."""
    for name in sorted(INDEXED_METADATA.intersection(names)):
        yield f"dropped the metadata '{name}': it refers to ops or tensors by their old indices"
