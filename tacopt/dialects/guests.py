"""The few ops of other dialects that turn up in `tfl` programs and that passes must know."""

from tacopt.dialects.kinds import ANY, ELEMENTS, LONG, attribute_specs, optional
from tacopt.dialects.spec import OpSpec
from tacopt.ir import NamedType, Operation, op_error

STRING_TYPE = NamedType("!tf_type.string")
RESOURCE_TYPE = NamedType("!tf_type.resource")
VARIANT_TYPE = NamedType("!tf_type.variant")
EXECUTOR_CONTROL = NamedType("!tf_executor.control")


def _verify_constant(op: Operation) -> None:
    if getattr(op.attributes["value"], "type", None) is not op.result.type:
        raise op_error(op, "failed to verify that all of {value, result} have same type")


def _verify_one_block(op: Operation) -> None:
    if len(op.regions[0].blocks) != 1 or op.body.arguments or op.body.last is None:
        raise op_error(op, "expects a body of one block, with a terminator and no arguments")


_CONSTANT = OpSpec("", (), 1, attribute_specs(value=ELEMENTS), pure=True, constant=True)
_TYPED_CONSTANT = _CONSTANT._replace(syntax="constant", verify=_verify_constant)
_EXECUTOR_BODY = OpSpec("", results=None, regions=1, verify=_verify_one_block)
_EXECUTOR_END = OpSpec("", results=0, syntax="executor_terminator", terminator=True)
_BINARY = OpSpec("", ("x", "y"), pure=True, elementwise=True, broadcasts=True)

OPS = [
    _TYPED_CONSTANT._replace(name="arith.constant", attributes=attribute_specs(value=ANY)),
    _TYPED_CONSTANT._replace(name="stablehlo.constant"),
    _CONSTANT._replace(name="tf.Const"),
    _BINARY._replace(name="tf.Sub"),
    _BINARY._replace(name="tf.Mul"),
    _EXECUTOR_BODY._replace(name="tf_executor.graph", operands=(), syntax="graph"),
    _EXECUTOR_BODY._replace(name="tf_executor.island", syntax="island"),
    _EXECUTOR_END._replace(name="tf_executor.yield"),
    _EXECUTOR_END._replace(name="tf_executor.fetch"),
    OpSpec(
        "quantfork.stats",
        ("arg",),
        attributes=attribute_specs(
            layerStats=ELEMENTS, axisStats=optional(ELEMENTS), axis=optional(LONG)
        ),
        pure=True,
    ),
]
