"""The `tac.*` attributes, by which the placement passes talk to each other."""

from dataclasses import dataclass

from tacopt.ir import F32, Operation, Type
from tacopt.ir.operations import Inherited

DEVICE = "tac.device"
INFERENCE_TYPE = "tac.inference_type"
INTERFACE_NAME = "tac.interface_name"
COST = "tac.cost"
SKIP = "tac.skip_target_annotation"
FINGERPRINT = "tac.custom_options_fingerprint"
COMPILER_VERSION = "tac.delegate_compiler_version"

#: The device that every target has, and that runs whatever the others will not.
CPU = "CPU"

FLOAT, HYBRID, UNKNOWN = "FLOAT", "HYBRID", "UNKNOWN"
INT8, UINT8 = "QUANTIZED_INT8", "QUANTIZED_UINT8"
INFERENCE_TYPES = (FLOAT, HYBRID, INT8, UINT8, UNKNOWN)


@dataclass(frozen=True)
class Placed(Inherited):
    """The device of the subgraph that an op stood in, for ops that carry no annotation."""

    device: str


@dataclass(frozen=True)
class Fault:
    """A device was seen to compute the op wrongly. Ops that replace it do not inherit this."""

    device: str
    reason: str
    #: Whether its values leave the range of the precision, which only a repair can mend.
    is_of_range: bool = False
    #: The lowerings that were tried on it, and were wrong too.
    tried: tuple[str, ...] = ()
    #: Whether the device only left the op to the CPU, against the target's rules.
    is_refusal: bool = False


def is_8_bit(type: Type) -> bool:
    return type.bits == 8 and type.quantization is not None


def inference_type(op: Operation) -> str:
    """The kind of arithmetic that an op's operands call for."""
    elements = {operand.type.element for operand in op.operands}
    signs = {q.storage.signed for e in elements if e.bits == 8 and (q := e.quantization)}
    if not signs:
        return FLOAT
    if len(signs) > 1:
        return UNKNOWN
    if F32 in elements:
        return HYBRID
    return INT8 if True in signs else UINT8


def annotate(op: Operation, device: str, inference: str) -> None:
    op.set(DEVICE, device)
    op.set(INFERENCE_TYPE, inference)


def text_attribute(op: Operation, name: str) -> str | None:
    value = op.get(name)
    return value if isinstance(value, str) else None


def annotated_device(op: Operation) -> str | None:
    device = text_attribute(op, DEVICE)
    return device and device.upper()


def device_of(op: Operation) -> str | None:
    """The device that an op is annotated with, or else that of the subgraph it came from."""
    placed = op.note(Placed)
    return annotated_device(op) or (placed.device if placed else None)
