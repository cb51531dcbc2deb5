"""What a model's graph says about testing it: which inputs are valid, which outputs are random."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

from tacopt.files import PathLike
from tacopt.runtime.interface import Entry, Interface
from tacopt.runtime.model_file import item, items, op_names, opened, options_of, type_name

#: An entry's key and the name of one of its ports.
PortId = tuple[str, str]

#: Safe as a size, a count, a stride or a divisor.
SMALL = range(1, 4)
#: For integers that are only computed with.
WIDE = range(-100, 101)

_MAX_WORDS = 1000

#: The operands in which any integer is valid. In all others it may be a size or an axis.
_DATA_OPERANDS = {
    "SPLIT": slice(1, 2),
    **dict.fromkeys(
        """ABS ARG_MAX ARG_MIN BROADCAST_TO CAST CUMSUM DIV EXPAND_DIMS FLOOR_DIV FLOOR_MOD GATHER
        GATHER_ND MEAN MIRROR_PAD NEG PAD PADV2 REDUCE_MAX REDUCE_MIN RESHAPE REVERSE_V2 SHAPE SIGN
        SLICE SPLIT_V SQUEEZE STRIDED_SLICE SUM TILE TOPK_V2 TRANSPOSE UNPACK""".split(),  # noqa: SIM905
        slice(1),
    ),
    **dict.fromkeys(
        """ADD ADD_N CONCATENATION EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL MAXIMUM MINIMUM MUL
        NOT_EQUAL PACK SELECT SELECT_V2 SQUARED_DIFFERENCE SUB""".split(),  # noqa: SIM905
        slice(None),
    ),
}
_INDEX_OPERANDS = {"GATHER": 1, "GATHER_ND": 1, "EMBEDDING_LOOKUP": 0}
_RANDOM = {"RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "MULTINOMIAL"}
#: Ops whose results can come from another subgraph, or from an earlier run.
_INDIRECT = {"IF", "WHILE", "READ_VARIABLE", "STABLEHLO_COMPOSITE", "STABLEHLO_WHILE"}


@dataclass(frozen=True)
class Hints:
    #: For each plain integer input, the widest values that are likely to be valid.
    integers: dict[PortId, range]
    #: Strings that the model holds, such as a vocabulary, if it takes any.
    words: tuple[bytes, ...]


@dataclass(frozen=True)
class _Op:
    name: str
    inputs: list[int]
    outputs: list[int]
    table: Any


def _ops(model: Any, subgraph: Any) -> list[_Op]:
    names = op_names(model)
    return [
        _Op(names[op.OpcodeIndex()], items(op, "Inputs"), items(op, "Outputs"), op)
        for op in items(subgraph, "Operators")
    ]


def input_hints(path: PathLike, interface: Interface) -> Hints:
    entries = interface.entries.values()
    takes_strings = any(port.type == "string" for entry in entries for port in entry.inputs)
    with opened(path) as model:
        return Hints(
            {port: values for entry in entries for port, values in _integers(model, entry)},
            tuple(islice(_words(model), _MAX_WORDS)) if takes_strings else (),
        )


def _integers(model: Any, entry: Entry) -> Iterator[tuple[PortId, range]]:
    ports = [port for port in entry.inputs if "int" in port.type and not port.quantization]
    if not ports:
        return
    subgraph = item(model, "Subgraphs", entry.subgraph)
    # Backwards, so that a tensor's limits are known before those of what it is made from.
    limits: defaultdict[int, set[range]] = defaultdict(set)
    for op in reversed(_ops(model, subgraph)):
        data = range(len(op.inputs))[_DATA_OPERANDS.get(op.name, slice(0))]
        for position, tensor in enumerate(op.inputs):
            if tensor < 0 or "int" not in type_name(item(subgraph, "Tensors", tensor)):
                continue
            if position == _INDEX_OPERANDS.get(op.name):
                limits[tensor].add(range(_rows(subgraph, op)))
            elif position in data:
                limits[tensor].update(*(limits[result] for result in op.outputs))
            else:
                limits[tensor].add(SMALL)
    for port in ports:
        found = limits[port.tensor_index] or {range(-128, 256) if "8" in port.type else WIDE}
        common = range(max(it.start for it in found), min(it.stop for it in found))
        yield (entry.key, port.name), common or range(1)


def _rows(subgraph: Any, op: _Op) -> int:
    """How many values an index into the op's table can have."""
    position = _INDEX_OPERANDS[op.name]
    indices, table = (
        items(item(subgraph, "Tensors", op.inputs[it]), "Shape") for it in (position, 1 - position)
    )
    if op.name == "GATHER":
        table = table[options_of(op.table, "GatherOptions").axis :]
    indexed = indices[-1] if op.name == "GATHER_ND" and indices else 1
    return int(min(table[:indexed], default=1))


def _words(model: Any) -> Iterator[bytes]:
    for subgraph in items(model, "Subgraphs"):
        for tensor in items(subgraph, "Tensors"):
            buffer = item(model, "Buffers", tensor.Buffer())
            if type_name(tensor) == "string" and buffer.DataLength():
                data = buffer.DataAsNumpy()
                (count,) = struct.unpack_from("<i", data)
                offsets = struct.unpack_from(f"<{count + 1}i", data, 4)
                yield from (bytes(data[start:end]) for start, end in pairwise(offsets))


def random_outputs(path: PathLike, interface: Interface) -> set[PortId]:
    """The outputs that may depend on a random op without a seed, and so never repeat."""
    with opened(path) as model:
        if _RANDOM.isdisjoint(op_names(model)):
            return set()
        graphs = [_ops(model, subgraph) for subgraph in items(model, "Subgraphs")]
        if not any(_is_unseeded(op) for ops in graphs for op in ops):
            return set()
        return {
            (entry.key, port.name)
            for entry in interface.entries.values()
            for tainted in [_random_tensors(graphs[entry.subgraph])]
            for port in entry.outputs
            if port.tensor_index in tainted
        }


def _is_unseeded(op: _Op) -> bool:
    if op.name not in _RANDOM:
        return False
    options = options_of(op.table, "RandomOptions")
    return not (options.seed or options.seed2)


def _random_tensors(ops: Iterable[_Op]) -> set[int]:
    tainted: set[int] = set()
    for op in ops:
        if _is_unseeded(op) or op.name in _INDIRECT or not tainted.isdisjoint(op.inputs):
            tainted.update(op.outputs)
    return tainted
