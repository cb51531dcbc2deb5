"""A subgraph's record to a function."""

from collections.abc import Mapping, Sequence
from itertools import starmap
from typing import NamedTuple

from tacopt.dialects import func, spec_of
from tacopt.ir import (
    I32,
    NONE,
    UNIT,
    UNKNOWN_LOCATION,
    Block,
    FileLocation,
    FunctionType,
    Location,
    NameLocation,
    Operation,
    Type,
    Value,
    fuse,
)
from tacopt.tflite import constants
from tacopt.tflite.calls import Callee
from tacopt.tflite.decoding import Decoder
from tacopt.tflite.errors import ModelError, item, within
from tacopt.tflite.notes import (
    StoredOperator,
    StoredShape,
    StoredSubgraph,
    StoredTensor,
    fingerprint,
)
from tacopt.tflite.operator_reader import (
    Operator,
    builtin_name,
    carry_operator,
    read_operator,
    table_spec,
)
from tacopt.tflite.options import legacy_shape
from tacopt.tflite.schema import ABSENT, Record
from tacopt.tflite.tensor_types import read_type

#: Operators whose second input holds weights, which the real importer gives a narrow range.
_WITH_WEIGHTS = {"CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "PRELU", "TRANSPOSE_CONV"}


class Source(NamedTuple):
    """What the subgraphs of a file share."""

    file: FileLocation
    decoder: Decoder
    codes: Sequence[Record]
    buffers: Sequence[memoryview | None]
    externals: Mapping[int, constants.External]


class SubgraphReader:
    """Types are read first, since an operator may call a subgraph that comes later."""

    def __init__(self, record: Record, source: Source) -> None:
        self._record, self._source = record, source
        self._inputs: Sequence[int] = record["inputs"] or ()
        self._outputs: Sequence[int] = record["outputs"] or ()
        self._operators: Sequence[Record] = record["operators"] or ()
        self._computed = {*self._inputs}
        for operator in self._operators:
            self._computed.update(operator["outputs"] or (), operator["intermediates"] or ())
        self._general_operands = self._find_general_operands()
        self.tensors = tuple(starmap(self._read_tensor, enumerate(record["tensors"] or ())))
        self.signature = FunctionType(self._types(self._inputs), self._types(self._outputs))
        self._block = Block()
        self._values: dict[int, Value] = {}
        self._used = set(self._computed)

    def function(self, name: str, callees: Sequence[Callee]) -> Operation:
        for index in self._inputs:
            stored = self.tensors[index]
            self._define(stored, self._block.add_argument(stored.type, _location([stored])))
        for index, record in enumerate(self._operators):
            with within(f"operator {index}"):
                self._read_operator(record, callees)
        results = [self._value(index) for index in self._outputs]
        function = func.new_function(name, self._block, results, location=NameLocation(name))
        function.position = NameLocation(name, self._source.file)
        unused = tuple(stored for stored in self.tensors if stored.index not in self._used)
        function.add_note(StoredSubgraph(self._record, self.tensors, unused))
        return function

    def _find_general_operands(self) -> set[int]:
        """The tensors that some operator takes as anything but its weights."""
        found: set[int] = set()
        for operator in self._operators:
            code = item(self._source.codes, operator["opcode_index"], "operator code")
            inputs = operator["inputs"] or ()
            found.update(inputs[:1], inputs[2 if builtin_name(code) in _WITH_WEIGHTS else 1 :])
        return found

    def _read_tensor(self, index: int, record: Record) -> StoredTensor:
        buffer = record["buffer"]
        try:
            data = item(self._source.buffers, buffer, "buffer") if buffer else None
            constant = index not in self._computed and min(record["shape"] or [0]) >= 0
            if not constant and constants.detail_tensors(record):
                raise ModelError("only a constant can have its scales in other tensors")
            narrow = constant and index not in self._general_operands
            type = read_type(record, constant=constant, narrow=narrow)
        except ModelError as error:
            raise ModelError(f"tensor {index}: {error}") from None
        return StoredTensor(index, record, type, data)

    def _types(self, indices: Sequence[int]) -> tuple[Type, ...]:
        return tuple([item(self.tensors, index, "tensor").type for index in indices])

    def _define(self, stored: StoredTensor, value: Value) -> None:
        if stored.index in self._values:
            raise ModelError(f"tensor {stored.index} is written twice")
        self._values[stored.index] = value
        value.add_note(stored)
        shape = stored.record["shape"]
        if shape and min(shape) >= 0 and not value.type.is_static:
            value.add_note(StoredShape(shape))

    def _append(self, op: Operation, tensors: Sequence[StoredTensor]) -> Operation:
        op.location = _location(tensors)
        op.position = self._source.file
        if tensors and tensors[0].name:
            op.position = NameLocation(tensors[0].name, self._source.file)
        return self._block.append(op)

    def _value(self, index: int) -> Value:
        """A constant's op comes just before its first use."""
        if index not in self._values:
            if index == ABSENT:
                op = Operation("tfl.no_value", (), [NONE], {"value": UNIT})
                self._values[index] = self._append(op, ()).result
            else:
                stored = item(self.tensors, index, "tensor")
                with within(f"tensor {index}"):
                    self._define(stored, self._append(self._constant(stored), [stored]).result)
                self._used.update([index], constants.detail_tensors(stored.record))
        return self._values[index]

    def _constant(self, stored: StoredTensor) -> Operation:
        record = stored.record
        if stored.index in self._computed or not stored.type.is_static:
            raise ModelError("it is read before it is written")
        if record["is_variable"]:
            return constants.read_variable(stored)
        if identifier := record.get("external_buffer"):
            if identifier not in self._source.externals:
                raise ModelError(f"there is no external buffer {identifier}")
            external = {"external_buffer": self._source.externals[identifier].attribute()}
            return Operation("tfl.external_const", (), [stored.type], external)
        if not stored.data and stored.type.size and not record["sparsity"]:
            raise ModelError("it is read, but has no data and is never written")
        return constants.read_constant(stored, self.tensors)

    def _read_operator(self, record: Record, callees: Sequence[Callee]) -> None:
        code = item(self._source.codes, record["opcode_index"], "operator code")
        between = tuple(item(self.tensors, at, "tensor") for at in record["intermediates"] or ())
        types = [stored.type for stored in between]
        operator = Operator(record, builtin_name(code), code, self._custom_options(record), types)
        operands = [self._value(index) for index in record["inputs"] or ()]
        outputs = [
            None if index == ABSENT else item(self.tensors, index, "tensor")
            for index in record["outputs"] or ()
        ]
        results = [stored.type if stored else NONE for stored in outputs]
        op = read_operator(operator, self._complete(operator, operands), results, callees)
        op = op or carry_operator(operator, operands, results, callees)
        self._append(op, [stored for stored in outputs if stored])
        for stored, result in zip(outputs, op.results):
            if stored:
                self._define(stored, result)
        op.add_note(StoredOperator(record, code["version"], between, fingerprint(op)))
        for inner in op.children() if spec_of(op).regions else ():
            inner.located_like(op)

    def _custom_options(self, record: Record) -> bytes:
        start, size = record["large_custom_options_offset"], record["large_custom_options_size"]
        data = self._source.decoder.view(start, size) if start > 1 else record["custom_options"]
        return bytes(data or b"")

    def _complete(self, operator: Operator, operands: list[Value]) -> list[Value]:
        """Add the operands that a file may leave out and an op may not."""
        if operator.builtin == "RESHAPE" and len(operands) in (1, 2):
            shape = operands[-1].type
            if len(operands) == 1 or shape.element is not I32 or shape.rank not in (1, None):
                op = constants.shape_constant(legacy_shape(operator.options[1]))
                return [operands[0], self._append(op, ()).result]
        spec = table_spec(operator)
        missing = range(len(operands), len(spec.operands or ()) if spec else 0)
        if spec and missing and all(position in spec.optional for position in missing):
            return operands + [self._value(ABSENT)] * len(missing)
        return operands


def _location(tensors: Sequence[StoredTensor]) -> Location:
    names = [NameLocation(stored.name) if stored.name else UNKNOWN_LOCATION for stored in tensors]
    return names[0] if len(names) == 1 else fuse(names)
