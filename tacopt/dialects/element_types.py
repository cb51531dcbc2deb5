"""Operands whose element types make no sense for their op.

MLIR's verifier lets them pass, and so does ours. But no runtime computes them, so the commands that
say what a runtime will do check for them first. Targets say which sound types a kernel lacks.
"""

from collections.abc import Iterator
from enum import Flag, auto

from tacopt.dialects import OPS, is_absent, spec_of
from tacopt.ir import ComplexType, Operation, Type, Value, op_error


class _Kind(Flag):
    FLOAT = auto()
    INTEGER = auto()
    COMPLEX = auto()
    BOOLEAN = auto()
    STRING = auto()
    #: A resource or a variant.
    HANDLE = auto()


_ANY = ~_Kind(0)
_NAMED = {"!tf_type.string": _Kind.STRING}
_NAMED |= dict.fromkeys(("!tf_type.resource", "!tf_type.variant"), _Kind.HANDLE)
_NUMBERS = _ANY & ~(_Kind.STRING | _Kind.HANDLE)
_WORDS = {_NUMBERS: "numbers", _Kind.INTEGER: "integers", _Kind.BOOLEAN: "booleans"}


def _tfl(names: str) -> frozenset[str]:
    return frozenset(f"tfl.{name}" for name in names.split())


#: Beside the elementwise ops, those that compute with their operands.
_ARITHMETIC = _tfl("""
    conv_2d depthwise_conv_2d transpose_conv conv_3d conv_3d_transpose fully_connected batch_matmul
    average_pool_2d max_pool_2d rfft2d mean sum reduce_prod reduce_max reduce_min arg_max arg_min
    cumsum segment_sum unsorted_segment_max unsorted_segment_min unsorted_segment_prod
    unsorted_segment_sum softmax log_softmax l2_normalization local_response_normalization range
    resize_bilinear topk_v2 non_max_suppression_v4 non_max_suppression_v5 lstm basic_lstm svdf
    unidirectional_sequence_lstm bidirectional_sequence_lstm unidirectional_sequence_rnn
""")
#: The elementwise ops that need no numbers.
_OF_ANYTHING = _tfl("equal not_equal select_v2 zeros_like")
_LOGICAL = _tfl("logical_and logical_or logical_not reduce_all reduce_any")
_SELECTS = _tfl("select select_v2")
#: What the op table calls the operands that are axes, sizes or indices.
_INDICES = frozenset(
    """
    axes axis begin block_shape depth dilations dim dims end fft_length indices k lookup
    max_output_size multiples num_segments output_shape pad padding paddings perm reduction_indices
    s0 s1 segment_ids seq_lengths shape size size_splits sparse_indices split_dim start_indices
    strides
    """.split()  # noqa: SIM905
)
#: Beside the elementwise ops, those whose data must all be of one kind.
_OF_ONE_KIND = _tfl("concatenation pack select padv2 dynamic_update_slice matrix_set_diag range")


def check_element_types(module: Operation) -> None:
    """Raise a `CompileError` at the first such operand."""
    for op in module.walk():
        if op.name in OPS and op.name.startswith("tfl."):
            for fault in _faults(op):
                raise op_error(op, fault)


def _faults(op: Operation) -> Iterator[str]:
    spec, data = spec_of(op), list[Value]()
    is_arithmetic = op.name in _ARITHMETIC or (spec.elementwise and op.name not in _OF_ANYTHING)
    for at, value in enumerate(op.operands):
        if is_absent(value) or value.type.size == 0:  # Some files leave one out in that way.
            continue
        role = spec.operands[at] if spec.operands else ""
        if role in _INDICES:
            wanted = _Kind.INTEGER
        elif op.name in _LOGICAL or (op.name in _SELECTS and role == "condition"):
            wanted = _Kind.BOOLEAN
        else:
            wanted = _NUMBERS if is_arithmetic else _ANY
            data.append(value)
        if not wanted & _kind(value.type):
            yield f"operand #{at} must hold {_WORDS[wanted]}, but is '{value.type}'"
    for at, value in enumerate(op.results if is_arithmetic else ()):
        if not _NUMBERS & _kind(value.type):
            yield f"result #{at} must hold numbers, but is '{value.type}'"
    for value in data[1:] if spec.elementwise or op.name in _OF_ONE_KIND else ():
        if not _kind(data[0].type) & _kind(value.type):
            yield f"cannot combine '{data[0].type}' with '{value.type}'; cast one of them"


def _kind(type: Type) -> _Kind:
    """What its elements can be taken for. A type that is not known can be anything."""
    if type.quantization:  # A GPU sees floats, and an op that only moves them sees integers.
        return _Kind.FLOAT | _Kind.INTEGER
    if type.is_integer:
        return _Kind.BOOLEAN if type.bits == 1 else _Kind.INTEGER
    if type.is_float:
        return _Kind.FLOAT
    if isinstance(type.element, ComplexType):
        return _Kind.COMPLEX
    return _NAMED.get(str(type.element).partition("<")[0], _ANY)
