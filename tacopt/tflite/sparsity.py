"""A tensor's sparsity record to `#tfl.sparsity_parameter`, and back."""

import re
from collections.abc import Sequence

from tacopt.ir import Attribute, OpaqueAttr, Shape
from tacopt.ir.types import joined
from tacopt.tflite.errors import ModelError
from tacopt.tflite.schema import Record, cases, numbers

_LIST = r"\[([\d,]*)\]"
_HEAD = re.compile(rf"traversal_order={_LIST},block_map={_LIST}")
_DIMENSION = re.compile(
    rf"format=(DENSE|SPARSE_CSR),dense_size=(\d+),segments={_LIST},indices={_LIST}"
)
_VECTORS = {"Uint8Vector": 2**8, "Uint16Vector": 2**16, "Int32Vector": 2**31}


def values_of(dimension: Record, name: str) -> Sequence[int]:
    """A dimension's `array_segments` or `array_indices`."""
    return (dimension.get(name) or {}).get("values") or ()


def stored_count(sparsity: Record, shape: Shape) -> int:
    """How many elements the buffer holds, after checking that each has a place in `shape`."""
    count, dimensions = 1, sparsity["dim_metadata"] or ()
    for dimension, size in zip(dimensions, _traversed_sizes(sparsity, shape)):
        format = cases("DimensionType").get(dimension["format"])
        if format == "DENSE" and dimension["dense_size"] == size:
            count *= size
            continue
        segments, indices = (values_of(dimension, f"array_{n}") for n in ("segments", "indices"))
        _require(format == "SPARSE_CSR" and dimension["dense_size"] >= 0)
        _require(len(segments) == count + 1 and sorted(segments) == list(segments))
        _require((segments[0], segments[-1]) == (0, len(indices)))
        _require(not indices or (min(indices) >= 0 and max(indices) < size))
        count = len(indices)
    return count


def _traversed_sizes(sparsity: Record, shape: Shape) -> list[int]:
    """The tensor's axes, counted in blocks, and those within a block, in the order of storage."""
    order, blocked = sparsity["traversal_order"] or (), sparsity["block_map"] or ()
    dimensions, sizes = sparsity["dim_metadata"] or (), list(shape)
    _require(len(blocked) <= len(shape) and len(dimensions) == len(order) > 0)
    _require(sorted(order) == list(range(len(shape) + len(blocked))))
    for axis in blocked:
        block = dimensions[order.index(len(sizes))]["dense_size"]
        _require(0 <= axis < len(shape) and block > 0)
        sizes[axis] //= block
        sizes.append(block)
    return [sizes[axis] for axis in order]


def _require(condition: bool) -> None:
    if not condition:
        raise ModelError("its sparsity parameters do not fit its shape")


def sparsity_attribute(sparsity: Record) -> OpaqueAttr:
    dimensions = (
        f"<format = {cases('DimensionType')[dimension['format']]}, "
        f"dense_size = {dimension['dense_size']}, "
        f"segments = {list(values_of(dimension, 'array_segments'))}, "
        f"indices = {list(values_of(dimension, 'array_indices'))}>"
        for dimension in sparsity["dim_metadata"] or ()
    )
    return OpaqueAttr(
        f"#tfl.sparsity_parameter<traversal_order = {list(sparsity['traversal_order'] or ())}, "
        f"block_map = {list(sparsity['block_map'] or ())}, dim_metadata = {joined(dimensions)}>"
    )


def sparsity_record(attribute: Attribute) -> Record:
    text = "".join(str(attribute).split())
    head, dimensions = _HEAD.search(text), _DIMENSION.findall(text)
    if head is None or len(dimensions) != len(_integers(head[1])):
        raise ModelError("its sparsity parameters are not valid")
    return {
        "traversal_order": _integers(head[1]),
        "block_map": _integers(head[2]),
        "dim_metadata": [_dimension_record(*dimension) for dimension in dimensions],
    }


def _integers(text: str) -> list[int]:
    return [int(word) for word in text.split(",") if word]


def _dimension_record(format: str, size: str, segments: str, indices: str) -> Record:
    record: Record = {"format": numbers("DimensionType")[format], "dense_size": int(size)}
    for name, text in [("array_segments", segments), ("array_indices", indices)]:
        if format != "DENSE":
            values = _integers(text)
            most = max(values, default=0)
            vector = next((kind for kind, end in _VECTORS.items() if most < end), "Int32Vector")
            record |= {f"{name}_type": vector, name: {"values": values}}
    return record
