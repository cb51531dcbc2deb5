"""Op versions. A runtime or an accelerator refuses an op whose version it does not know yet.

A version is the highest that any of an op's features calls for. Nothing here loads the schema.
"""

from array import array
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tacopt.dialects import is_absent
from tacopt.ir import IntegerType, Operation, Type
from tacopt.ir.interning import remembered
from tacopt.tflite.int16_options import bias_type, is_int16, rescales_freely
from tacopt.tflite.notes import as_read
from tacopt.tflite.operators import CARRIED

Test = Callable[[Operation], object]


@dataclass(frozen=True)
class RaisedVersion:
    """On an op: the least version to write it as, though its features may call for less."""

    version: int


def op_version(op: Operation) -> int:
    """The file's own version while the op is as it was read, and else the lowest that is right."""
    if raised := op.note(RaisedVersion):
        return max(raised.version, lowest_version(op))
    stored = None if op.dialect == CARRIED else as_read(op)
    return stored.version if stored else lowest_version(op)


def lowest_version(op: Operation) -> int:
    if op.dialect == CARRIED:
        version = op.get("version")
        return version if isinstance(version, int) else 1
    by_type = _BY_TYPE.get(op.name, {})
    versions = [by_type.get(_stored(op, _TYPED_OPERAND.get(op.name, 0)), 1)] if by_type else [1]
    versions += (version for version, applies in _BY_FEATURE.get(op.name, ()) if applies(op))
    return max(versions)


@remembered
def _name(type: Type) -> str:
    """An element type as a file has it, which is without quantization."""
    if quantization := type.quantization:
        return f"{'i' if quantization.storage.signed else 'u'}{quantization.bits}"
    element = type.element
    if isinstance(element, IntegerType):
        return f"{'u' if element.signedness == 'u' else 'i'}{element.width}"
    return {"!tf_type.string": "string", "complex<f32>": "complex"}.get(str(element), str(element))


def _stored(op: Operation, position: int) -> str:
    return _name(op.operands[position].type) if position < len(op.operands) else ""


def _operands(*names: str) -> Test:
    """The first operands have these element types; an empty name stands for any."""
    return lambda op: all(name in ("", _stored(op, at)) for at, name in enumerate(names))


def _result(*names: str) -> Test:
    return lambda op: any(_name(type) in names for type in op.result_types)


def _either_side(*names: str) -> Test:
    return lambda op: any(_name(type) in names for type in (*op.operand_types, *op.result_types))


def _set(*attributes: str) -> Test:
    return lambda op: any(map(op.get, attributes))


def _all(*tests: Test) -> Test:
    return lambda op: all(test(op) for test in tests)


def _per_axis(position: int) -> Test:
    """Of an operand, or of the result for -1."""

    def test(op: Operation) -> bool:
        quantization = (*op.operand_types, *op.result_types)[position].quantization
        return quantization is not None and len(quantization.scales) > 1

    return test


def _above_rank_4(op: Operation) -> bool:
    return (op.operands[0].type.rank or 0) > 4


def _above_rank_5(op: Operation) -> bool:
    return (op.operands[0].type.rank or 0) > 5


def _not_rank_4(op: Operation) -> bool:
    return op.operands[0].type.rank not in (4, None)


def _broadcasts_above_rank_4(op: Operation) -> bool:
    shapes = {type.shape or () for type in op.operand_types}
    return len(shapes) > 1 and max(map(len, shapes)) > 4


def _is_grouped(op: Operation) -> bool:
    input, filter = (type.shape for type in op.operand_types[:2])
    return bool(input and filter and 0 < filter[-1] < input[-1])


def _is_dilated(op: Operation) -> bool:
    return (op.get("dilation_h_factor"), op.get("dilation_w_factor")) != (1, 1)


def _has_sparse_weights(op: Operation) -> bool:
    weights = op.operands[1].op
    return weights is not None and "s_param" in weights.attributes


def _is_plain_int16(op: Operation) -> bool:
    return _stored(op, 0) == "i16" and not op.operands[0].type.quantization


def _scales_up(op: Operation) -> bool:
    """Whether a quantized product is rescaled by 1 or more, as float32 arithmetic has it."""
    types = [type.quantization for type in (*op.operand_types, *op.result_types)]
    scales = array("f", [type.scales[0] if type else 0 for type in types])
    return all(scales) and array("f", [scales[0] * scales[1]])[0] >= scales[-1]


_TYPED_BIAS = _all(is_int16, bias_type)
_HYBRID = _operands("f32", "i8")
_ASYMMETRIC = _all(_HYBRID, _set("asymmetric_quantize_inputs"))
# An LSTM's second operand is optional, so its third tells the type of the weights.
_HYBRID_LSTM = _operands("f32", "", "i8")
_ASYMMETRIC_LSTM = _all(_HYBRID_LSTM, _set("asymmetric_quantize_inputs"))

#: The operand whose element type counts, where that is not the first.
_TYPED_OPERAND = {
    "tfl.embedding_lookup": 1,
    "tfl.fill": 1,
    "tfl.sparse_to_dense": 2,
    "tfl.split": 1,
    "tfl.transpose_conv": 1,
}

# fmt: off
_TYPE_ROWS: dict[str, dict[str, int]] = {
    "abs": {"i8": 2, "u8": 2, "i16": 3, "i32": 5},
    "add": {"i8": 2, "i64": 4, "f16": 6},
    "arg_max arg_min": {"i8": 2, "i1": 3},
    "average_pool_2d batch_matmul greater_equal less logistic max_pool_2d mean mirror_pad "
    "reduce_max reduce_min relu6 rsqrt tanh topk_v2": {"i8": 2, "i16": 3},
    "batch_to_space_nd maximum minimum resize_bilinear resize_nearest_neighbor space_to_batch_nd":
        {"i8": 2, "i16": 4},
    "broadcast_to": {"i8": 3, "i16": 3},
    "concatenation": {"i8": 2, "i16": 3, "u32": 4, "i4": 5, "f16": 6},
    "cos sin": {"f16": 2},
    "depth_to_space greater l2_normalization less_equal log_softmax space_to_depth split_v "
    "squared_difference sum transpose_conv": {"i8": 2},
    "dequantize": {"i8": 2, "i16": 3, "f16": 3, "i4": 6, "i2": 7},
    "dynamic_update_slice": {"f16": 3, "i16": 4, "i4": 5, "bf16": 6},
    "embedding_lookup": {"i4": 4},
    "equal": {"i8": 2, "string": 3, "i16": 5},
    "exp floor_mod log reduce_prod sqrt": {"i8": 2, "i16": 2},
    "fill": {"i1": 2, "string": 2, "i8": 3, "i16": 3, "f16": 4},
    "floor_div": {"f32": 2, "i8": 3, "i16": 3},
    "gather": {"i8": 2, "i1": 3, "i16": 4, "i4": 7},
    "gather_nd": {"string": 2, "i16": 3, "i1": 5},
    "gelu": {"i8": 2, "u8": 2, "f16": 3},
    "leaky_relu quantize": {"i16": 2},
    "mul": {"i8": 2, "i16": 4, "i64": 5, "complex": 6, "u32": 7, "f16": 8},
    "not_equal": {"i8": 2, "string": 3, "i16": 4},
    "pack": {"i8": 2, "i16": 3, "u32": 4},
    "pad padv2": {"i8": 2, "i16": 3, "i1": 5},
    "range": {"i64": 2},
    "relu": {"i8": 2, "u8": 2, "i16": 3},
    "reverse_v2": {"i1": 2, "i8": 3},
    "sign": {"i32": 2},
    "slice": {"i8": 2, "string": 3, "i16": 4, "u32": 6, "i4": 7, "f16": 8},
    "softmax": {"i8": 2, "i16": 3, "f16": 4},
    "sparse_to_dense": {"i64": 2, "i8": 3, "u8": 3},
    "split": {"i8": 2, "i32": 3, "i16": 4},
    "squeeze": {"string": 2},
    "strided_slice": {"i8": 2, "i1": 3, "string": 5, "u32": 7},
    "sub": {"i8": 2, "i64": 4},
    "tile": {"string": 2, "i8": 3},
    "transpose": {"i8": 2, "i1": 3, "i16": 5, "i4": 7, "bf16": 8, "f16": 9},
    "unpack": {"i8": 2, "u8": 2, "i1": 3, "i16": 4, "f16": 5, "bf16": 5},
}

_FEATURE_ROWS: dict[str, list[tuple[int, Test]]] = {
    "abs": [(4, _is_plain_int16)],
    "add": [(3, rescales_freely), (5, _is_plain_int16)],
    "batch_matmul": [(4, _ASYMMETRIC)],
    "batch_to_space_nd space_to_batch_nd": [(3, _not_rank_4)],
    "bidirectional_sequence_lstm": [(2, _HYBRID_LSTM), (3, _ASYMMETRIC_LSTM)],
    "broadcast_to": [(2, lambda _: True)],  # Version 1 was withdrawn.
    "cast": [(2, _either_side("u32")), (3, _either_side("i8")), (4, _either_side("u16")),
             (5, _either_side("f16", "f64")), (6, _all(_operands("i4"), _result("f32"))),
             (7, _either_side("bf16")), (8, _either_side("i2"))],
    "conv_2d": [(2, _HYBRID), (3, _operands("i8", "i8")), (4, _operands("i16", "i8")),
                (5, _all(_HYBRID, _per_axis(1))), (6, _is_grouped), (7, _operands("i8", "i4")),
                (8, _TYPED_BIAS)],
    "depthwise_conv_2d": [(2, _is_dilated), (3, _operands("i8", "i8")), (4, _HYBRID),
                          (5, _operands("i16", "i8")), (6, _all(_HYBRID, _per_axis(1))),
                          (7, _operands("i8", "i4"))],
    "dequantize": [(5, _per_axis(0))],
    "div": [(2, _broadcasts_above_rank_4)],
    "dynamic_update_slice": [(2, _operands("", "", "i64"))],
    "embedding_lookup": [(4, _per_axis(1))],
    "fake_quant": [(2, _set("narrow_range"))],
    "fully_connected": [(2, lambda op: op.get("weights_format") != "DEFAULT"), (3, _HYBRID),
                        (4, _operands("i8", "i8")), (5, _set("keep_num_dims")),
                        (7, _operands("i16", "i8")), (8, _has_sparse_weights), (9, _ASYMMETRIC),
                        (10, _operands("i8", "i4")), (11, _TYPED_BIAS),
                        (12, _all(_HYBRID, _per_axis(1))), (13, _operands("i16", "i4")),
                        (14, _operands("", "i2"))],
    "gather": [(5, _set("batch_dims")), (6, _operands("", "i16"))],
    "gather_nd": [(4, _operands("", "i16"))],
    "basic_lstm": [(2, lambda _: True)],
    "lstm": [(3, _HYBRID_LSTM), (4, _ASYMMETRIC_LSTM), (5, _operands("i16", "", "i8"))],
    "maximum minimum": [(3, _broadcasts_above_rank_4)],
    "mul": [(3, _scales_up), (7, _is_plain_int16)],
    "pad padv2": [(4, _above_rank_4)],
    "quantize": [(2, _result("i16")), (3, _per_axis(-1)), (4, _either_side("i4"))],
    "resize_bilinear": [(3, _set("half_pixel_centers"))],
    "resize_nearest_neighbor": [(3, _set("half_pixel_centers", "align_corners"))],
    "select": [(3, lambda op: any(type.rank == 5 for type in op.operand_types))],
    "slice": [(5, _above_rank_4)],
    "strided_slice": [(4, _above_rank_4), (6, _set("ellipsis_mask", "new_axis_mask")),
                      (8, _set("offset"))],
    "sub": [(3, _broadcasts_above_rank_4), (5, rescales_freely)],
    "svdf": [(2, _HYBRID), (3, _operands("i8")), (4, _ASYMMETRIC)],
    "topk_v2": [(3, _either_side("i16"))],
    "transpose": [(4, _above_rank_4), (6, _above_rank_5)],
    "transpose_conv": [(3, lambda op: not is_absent(op.operands[-1])),
                       (4, lambda op: op.get("fused_activation_function") != "NONE"),
                       (5, _TYPED_BIAS)],
    "unidirectional_sequence_lstm": [(2, _HYBRID_LSTM), (3, _ASYMMETRIC_LSTM),
                                     (4, _set("diagonal_recurrent_tensors")),
                                     (5, _operands("i16", "", "i8"))],
    "unidirectional_sequence_rnn": [(2, _HYBRID), (3, _ASYMMETRIC)],
    "where": [(2, lambda op: _stored(op, 0) != "i1")],
}
# fmt: on

_BY_TYPE: Mapping[str, Mapping[str, int]] = {
    f"tfl.{name}": row for names, row in _TYPE_ROWS.items() for name in names.split()
}
_BY_FEATURE: Mapping[str, list[tuple[int, Test]]] = {
    f"tfl.{name}": row for names, row in _FEATURE_ROWS.items() for name in names.split()
}
