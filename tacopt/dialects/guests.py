"""The few ops of other dialects that turn up in `tfl` programs and that passes must know."""

from tacopt.dialects.kinds import (
    ANY,
    BOOL,
    ELEMENTS,
    FLOAT,
    FLOATS,
    LONG,
    STRING,
    attribute_specs,
    optional,
)
from tacopt.dialects.spec import OpSpec
from tacopt.ir import NamedType, Operation, op_error

STRING_TYPE = NamedType("!tf_type.string")
RESOURCE_TYPE = NamedType("!tf_type.resource")
VARIANT_TYPE = NamedType("!tf_type.variant")
EXECUTOR_CONTROL = NamedType("!tf_executor.control")
STATS = "quantfork.stats"

#: The attributes by which `tf.If` and `tf.While` name the functions that they run.
BRANCHES, LOOP_PARTS = ("then_branch", "else_branch"), ("cond", "body")


def _verify_constant(op: Operation) -> None:
    if getattr(op.attributes["value"], "type", None) is not op.result.type:
        raise op_error(op, "failed to verify that all of {value, result} have same type")


def _verify_stablehlo_constant(op: Operation) -> None:
    """Its result may be quantized, and its value is then the stored integers."""
    stored, result = getattr(op.attributes["value"], "type", None), op.result.type
    if not (result.quantization and stored and stored.is_integer and stored.shape == result.shape):
        _verify_constant(op)


def _verify_one_block(op: Operation) -> None:
    if len(op.regions[0].blocks) != 1 or op.body.arguments or op.body.last is None:
        raise op_error(op, "expects a body of one block, with a terminator and no arguments")


_CONSTANT = OpSpec("", (), 1, attribute_specs(value=ELEMENTS), pure=True, constant=True)
_TYPED_CONSTANT = _CONSTANT._replace(syntax="constant", verify=_verify_constant)
_EXECUTOR_BODY = OpSpec("", results=None, regions=1, verify=_verify_one_block)
_EXECUTOR_END = OpSpec("", results=0, syntax="executor_terminator", terminator=True)
_BINARY = OpSpec("", ("x", "y"), pure=True, elementwise=True, broadcasts=True)
_FAKE_QUANT = attribute_specs(num_bits=LONG, narrow_range=optional(BOOL), is_signed=optional(BOOL))
_QUANTFORK = {
    "stats": attribute_specs(
        layerStats=ELEMENTS, axisStats=optional(ELEMENTS), axis=optional(LONG)
    ),
    "stats_ref": attribute_specs(statsKey=STRING),
    "coupled_ref": attribute_specs(coupledKey=STRING),
    "const_fake_quant": attribute_specs(min=FLOAT, max=FLOAT, **_FAKE_QUANT),
    "const_fake_quant_per_axis": attribute_specs(min=FLOATS, max=FLOATS, axis=LONG, **_FAKE_QUANT),
}
#: These end the regions of ops that are not in the table, and must not be taken for work.
_TERMINATORS = ("mhlo.return", "quantfork.return", "stablehlo.return", "tf.Yield", "vhlo.return_v1")

OPS = [
    _TYPED_CONSTANT._replace(name="arith.constant", attributes=attribute_specs(value=ANY)),
    _TYPED_CONSTANT._replace(name="stablehlo.constant", verify=_verify_stablehlo_constant),
    _CONSTANT._replace(name="tf.Const"),
    _BINARY._replace(name="tf.Sub"),
    _BINARY._replace(name="tf.Mul"),
    _EXECUTOR_BODY._replace(name="tf_executor.graph", operands=(), syntax="graph"),
    _EXECUTOR_BODY._replace(name="tf_executor.island", syntax="island"),
    _EXECUTOR_END._replace(name="tf_executor.yield"),
    _EXECUTOR_END._replace(name="tf_executor.fetch"),
    *(OpSpec(name, results=0, pure=True, terminator=True) for name in _TERMINATORS),
    *(
        OpSpec(f"quantfork.{name}", ("arg",), attributes=attributes, pure=True)
        for name, attributes in _QUANTFORK.items()
    ),
]
