"""The layout of each table of a `.tflite` file, learnt from LiteRT's schema binding.

The binding's own readers check nothing and its writer copies every weight, so it serves only as
the description of the format. `decoding` and `encoding` turn any table into a record and back.
"""

import re
from collections.abc import Mapping
from enum import Enum, auto
from functools import cache
from typing import Any, NamedTuple

#: A table as a dictionary, keyed as in flatbuffer JSON. A union's type is its member's name.
Record = dict[str, Any]

IDENTIFIER = b"TFL3"
SCHEMA_VERSION = 3
#: The index that stands for a tensor that is left out.
ABSENT = -1

#: The binding does not say which enumeration a field belongs to.
_ENUMERATIONS = {
    "ActivationFunctionType": "fused_activation_function",
    "BuiltinOperator": "builtin_code deprecated_builtin_code",
    "BuiltinOptions": "builtin_options_type",
    "BuiltinOptions2": "builtin_options_2_type",
    "CombinerType": "combiner",
    "CustomOptionsFormat": "custom_options_format composite_attributes_format",
    "DimensionType": "format",
    "FullyConnectedOptionsWeightsFormat": "weights_format",
    "LSHProjectionType": "LSHProjectionOptions.type",
    "LSTMKernelType": "kernel_type",
    "MirrorPadMode": "mode",
    "Padding": "padding",
    "QuantizationDetails": "details_type",
    "ReduceWindowFunction": "reduce_function",
    "RngAlgorithm": "algorithm",
    "SparseIndexVector": "array_segments_type array_indices_type",
    "StablehloComparisonDirection": "comparison_direction",
    "StablehloComparisonType": "compare_type",
    "StablehloPrecisionConfig": "precision_config",
    "TensorType": "type output_type out_type idx_out_type in_data_type out_data_type "
    "key_dtype value_dtype quantized_bias_type",
}
_ENUMERATION_OF = {key: name for name, keys in _ENUMERATIONS.items() for key in keys.split()}


class Kind(Enum):
    SCALAR = auto()
    STRING = auto()
    TABLE = auto()
    UNION = auto()
    #: The scalar that says which table a union holds.
    TAG = auto()
    BYTES = auto()
    SCALARS = auto()
    STRINGS = auto()
    TABLES = auto()


class Field(NamedTuple):
    name: str
    slot: int
    kind: Kind
    #: The `struct` code of a scalar, or of a vector's scalars.
    format: str = ""
    #: The name of a table, or of the enumeration that a scalar belongs to.
    target: str = ""
    default: Any = None


class Layout(NamedTuple):
    name: str
    fields: Mapping[str, Field]
    #: Deprecated fields included.
    slots: int

    def defaults(self) -> Record:
        return {name: field.default for name, field in self.fields.items()}


class _Probe:
    """Stands in for a table or a builder, and notes what the binding asks of it."""

    Bytes, Pos = b"", 0

    def __init__(self) -> None:
        self.calls: dict[str, tuple[Any, ...]] = {}

    def __getattr__(self, method: str) -> Any:
        def call(*arguments: Any) -> int:
            self.calls[method] = arguments
            return 1

        return call


def _binding() -> Any:
    from ai_edge_litert import schema_py_generated

    return schema_py_generated


@cache
def numbers(enumeration: str) -> Mapping[str, int]:
    cases = vars(getattr(_binding(), enumeration))
    return {case: number for case, number in cases.items() if not case.startswith("_")}


@cache
def cases(enumeration: str) -> Mapping[int, str]:
    return {number: case for case, number in numbers(enumeration).items()}


@cache
def layout(table: str | int) -> Layout:
    """A table by name. A number is a union's member that the schema lacks, which has no fields."""
    if isinstance(table, int):
        return Layout(f"table of type {table}", {}, 0)
    builder = _Probe()
    getattr(_binding(), f"{table}Start")(builder)
    defaults = vars(getattr(_binding(), f"{table}T")())
    fields = [_field(table, name, default) for name, default in defaults.items()]
    for index, field in enumerate(fields):
        if field.kind is Kind.UNION:
            fields[index - 1] = fields[index - 1]._replace(kind=Kind.TAG, default="NONE")
    return Layout(table, {field.name: field for field in fields}, *builder.calls["StartObject"])


def _field(table: str, camel_name: str, default: Any) -> Field:
    name = re.sub(r"[A-Z]|(?<=Options)2", lambda found: f"_{found[0].lower()}", camel_name)
    reader = getattr(_binding(), table)()
    reader._tab = probe = _Probe()
    method = camel_name[0].upper() + camel_name[1:]
    is_vector = hasattr(reader, f"{method}Length")
    result = getattr(reader, method)(*[0] * is_vector)
    slot = probe.calls["Offset"][0] // 2 - 2
    if "Union" in probe.calls:
        return Field(name, slot, Kind.UNION)
    if "String" in probe.calls:
        return Field(name, slot, Kind.STRINGS if is_vector else Kind.STRING)
    if "Indirect" in probe.calls:
        return Field(
            name, slot, Kind.TABLES if is_vector else Kind.TABLE, "", type(result).__name__
        )
    format = probe.calls["Get"][0].packer_type.format[-1]
    enumeration = _ENUMERATION_OF.get(f"{table}.{name}") or _ENUMERATION_OF.get(name, "")
    vector = Kind.BYTES if format == "B" else Kind.SCALARS
    return Field(name, slot, vector if is_vector else Kind.SCALAR, format, enumeration, default)


def options_union(table: str | int) -> str:
    """The field of an operator that holds this options table."""
    return "builtin_options_2" if table in numbers("BuiltinOptions2") else "builtin_options"
