"""A function in normal form to a subgraph's record."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from tacopt.dialects import func, is_absent, spec_of, tfl
from tacopt.ir import Argument, Attribute, Operation, Shape, Type, Value, op_error, shapes_agree
from tacopt.tflite import constants, interface, operator_writer
from tacopt.tflite.buffers import BufferTable, MappedAttr
from tacopt.tflite.decoding import ModelError
from tacopt.tflite.names import Names
from tacopt.tflite.notes import StoredOperator, StoredShape, StoredSubgraph, StoredTensor
from tacopt.tflite.operators import is_operator, located_name
from tacopt.tflite.schema import Record
from tacopt.tflite.subgraph_reader import ABSENT
from tacopt.tflite.tensor_types import tensor_record

#: What a tensor holds. That comes from the op that defines it, never from a note.
_NO_CONTENT = {"buffer": 0, "sparsity": None, "external_buffer": 0}


@dataclass
class Destination:
    """What the subgraphs of a file share."""

    subgraph_indices: Mapping[str, int]
    names: Names
    buffers: BufferTable = field(default_factory=BufferTable)
    codes: dict[operator_writer.Code, int] = field(default_factory=dict)
    externals: dict[constants.External, int] = field(default_factory=dict)


@dataclass(eq=False)
class _Tensor:
    record: Record
    #: The tensor of the file whose place and name it takes.
    stored: StoredTensor | None
    index: int = ABSENT


@contextmanager
def _blaming(op: Operation) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise op_error(op, f"cannot be written to a .tflite file: {error}") from None


class SubgraphWriter:
    def __init__(self, function: Operation, destination: Destination) -> None:
        self._function, self._to = function, destination
        self._stored = function.note(StoredSubgraph)
        self._tensors: list[_Tensor] = []
        self._of_value: dict[Value, _Tensor] = {}
        self._claimed: set[StoredTensor] = set()
        self._interface = self._interface_names()
        self._public_names = set(filter(None, self._interface.values()))
        #: Each op that becomes an operator, in order.
        self.ops = [op for op in function.body if is_operator(op)]
        self.callees: list[str] = []
        #: Whether every tensor and operator has the index that it had in the file.
        self.keeps_indices = False

    def record(self) -> Record:
        with _blaming(self._function):
            inputs = [self._tensor(argument) for argument in self._function.body.arguments]
        operators = [self._operator(op) for op in self.ops]
        with _blaming(self._function):
            outputs = [self._tensor(value) for value in self._function.body.terminator.operands]
        tensors = self._number_tensors()
        record = {"tensors": tensors, "inputs": inputs, "outputs": outputs, "operators": operators}
        for part in (record, *operators):
            for name in ("inputs", "outputs", "intermediates"):
                if part.get(name) is not None:
                    part[name] = tuple([tensor.index for tensor in part[name]])
        record["name"] = (
            self._stored.record["name"] if self._stored else func.name_of(self._function)
        )
        self.keeps_indices &= self._keeps_operators(operators)
        return record

    def _interface_names(self) -> dict[Value, str]:
        body = self._function.body
        inputs, outputs = (interface.tensor_names(self._function, s) or () for s in interface.SIDES)
        names: dict[Value, str] = dict(zip(body.terminator.operands, outputs))
        return names | dict(zip(body.arguments, inputs))

    def _operator(self, op: Operation) -> Record:
        with _blaming(op):
            code = operator_writer.code_of(op)
            state = spec_of(op).state
            inputs = [
                self._state(value) if position in state else self._tensor(value)
                for position, value in enumerate(operator_writer.written_operands(op))
            ]
            between = [self._intermediate(x) for x in operator_writer.intermediates_of(op)]
            return {
                "opcode_index": self._to.codes.setdefault(code, len(self._to.codes)),
                "inputs": inputs,
                "outputs": [self._tensor(result) for result in op.results],
                "intermediates": between or None,
                **operator_writer.option_fields(op, self._callee_index),
            }

    def _callee_index(self, name: str) -> int:
        if not isinstance(name, str) or name not in self._to.subgraph_indices:
            raise ModelError(f"there is no function {name!r}")
        self.callees.append(name)
        return self._to.subgraph_indices[name]

    def _add(
        self, record: Record, stored: StoredTensor | None, stem: str, name: str = ""
    ) -> _Tensor:
        """Add a tensor. It has `name` if that is given, else the file's, else one like `stem`."""
        if stored in self._claimed or (stored and not name and self._lost_its_name(stored)):
            stored = None
        if stored:
            self._claimed.add(stored)
        record["name"] = name or (stored.record["name"] if stored else self._to.names.fresh(stem))
        self._tensors.append(_Tensor(record, stored))
        return self._tensors[-1]

    def _lost_its_name(self, stored: StoredTensor) -> bool:
        """Whether it was an input or output, and another value is that now."""
        if stored.name not in self._public_names:
            return False
        file = self._stored.record if self._stored else {}
        return any(stored.index in (file.get(side) or ()) for side in interface.SIDES) or not file

    def _describe(self, type: Type, stored: StoredTensor | None, shape: Shape | None) -> Record:
        if stored is None or stored.type is not type or constants.detail_tensors(stored.record):
            return tensor_record(type, shape)
        record = stored.record | {k: v for k, v in _NO_CONTENT.items() if k in stored.record}
        if stored.record["buffer"] and stored.data is None:
            record["buffer"] = None  # Stands for an empty buffer of its own.
        if shape is not None and type.shape is not None and shapes_agree(shape, type.shape):
            record["shape"] = shape
        return record

    def _tensor(self, value: Value) -> _Tensor:
        if is_absent(value):
            return _Tensor({}, None)
        if value not in self._of_value:
            stored, shape = value.note(StoredTensor), value.note(StoredShape)
            op = value.op
            if op and spec_of(op).constant:
                with _blaming(op):
                    record = self._constant(op, stored)
            else:
                if value.type.quantization and value.type.quantization.blocks is not None:
                    raise ModelError("only a constant can be quantized by blocks")
                record = self._describe(value.type, stored, shape.shape if shape else None)
                if (
                    isinstance(value, Argument)
                    and stored
                    and stored.type is value.type
                    and stored.data
                ):
                    record["buffer"] = self._to.buffers.mapped(stored.data)
            stem = (stored and stored.name) or located_name(value) or _plain_name(value)
            self._of_value[value] = self._add(record, stored, stem, self._interface.get(value, ""))
        return self._of_value[value]

    def _state(self, value: Value) -> _Tensor:
        """The variable for an operand that is updated in place."""
        op = value.op
        if op and spec_of(op).constant and not is_absent(value) and not _is_marked(op):
            # Nothing says that it is shared on purpose, so each use has its own.
            record = tensor_record(value.type) | {"is_variable": True}
            return self._add(record, None, located_name(value) or "state")
        tensor = self._tensor(value)
        tensor.record["is_variable"] = True
        return tensor

    def _intermediate(self, source: StoredTensor | Type) -> _Tensor:
        if isinstance(source, Type):
            return self._add(tensor_record(source), None, "intermediate")
        return self._add(self._describe(source.type, source, None), source, "intermediate")

    def _constant(self, op: Operation, stored: StoredTensor | None) -> Record:
        type, elements = op.result.type, op.attributes.get("value")
        held = getattr(elements, "type", None)
        if not type.is_static and isinstance(held, Type) and held.shape is not None:
            type, stored = type.with_shape(held.shape), None
        record = self._describe(type, stored, None)
        record["is_variable"] = _is_marked(op)
        if op.name == "tfl.external_const":
            externals = self._to.externals
            identifier = externals.setdefault(constants.External.of(op), len(externals) + 1)
            return record | {"external_buffer": identifier}
        if _is_marked(op):
            return record
        if "s_param" in op.attributes:
            record["sparsity"], elements = (
                constants.sparsity_of(op),
                op.attributes["compressed_data"],
            )
        elif isinstance(held, Type) and type.bits and held.size != type.size:
            raise ModelError(f"it holds {held} for a result of {type}")
        if details := constants.detailed_quantization(op, self._detail_tensor):
            record["quantization"] = (record["quantization"] or {}) | details
        assert elements is not None
        return record | {"buffer": self._to.buffers.elements(elements, type.element)}

    def _detail_tensor(self, elements: Attribute) -> Any:
        """A tensor of scales or zero points."""
        type = getattr(elements, "type", None)
        if not isinstance(type, Type):
            raise ModelError("its scales and zero points must be dense elements")
        stored = self._holder_of(elements)
        record = self._describe(type, stored, None)
        record["buffer"] = self._to.buffers.elements(elements, type.element)
        return self._add(record, stored, "quantization")

    def _holder_of(self, elements: Attribute) -> StoredTensor | None:
        if not self._stored or not isinstance(elements, MappedAttr):
            return None
        return self._stored.by_buffer.get(id(elements.buffer))

    def _number_tensors(self) -> list[Record]:
        """Keep the file's order, and if no tensor came or went, its unused tensors too."""
        if self._stored:
            used = set(self._stored.tensors).difference(self._stored.unused)
            same_types = all(
                t.stored and all(t.record[k] == t.stored.record[k] for k in ("shape", "type"))
                for t in self._tensors
            )
            self.keeps_indices = used == self._claimed and same_types
            for stored in self._stored.unused if self.keeps_indices else ():
                record = stored.record | {"external_buffer": 0, "buffer": 0}
                if stored.data:
                    record["buffer"] = self._to.buffers.mapped(stored.data)
                self._tensors.append(_Tensor(record, stored))
        self._tensors.sort(key=lambda tensor: tensor.stored.index if tensor.stored else 2**32)
        for index, tensor in enumerate(self._tensors):
            tensor.index = index
        return [self._finish(tensor.record) for tensor in self._tensors]

    def _finish(self, record: Record) -> Record:
        if record.get("buffer", 0) is None:
            record["buffer"] = self._to.buffers.empty()
        details = constants.details_of(record) or {}
        for name, value in details.items():
            if isinstance(value, _Tensor):
                details[name] = value.index
        return record

    def _keeps_operators(self, operators: Sequence[Record]) -> bool:
        before = (self._stored and self._stored.record["operators"]) or ()
        return len(before) == len(operators) and all(
            (stored := op.note(StoredOperator))
            and stored.record is old
            and all((old[side] or ()) == new[side] for side in interface.SIDES)
            for op, old, new in zip(self.ops, before, operators)
        )


def _is_marked(op: Operation) -> bool:
    return tfl.IS_VARIABLE in op.attributes


def _plain_name(value: Value) -> str:
    return value.op.name if value.op else f"arg{value.index}"
