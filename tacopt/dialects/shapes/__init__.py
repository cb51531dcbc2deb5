"""Inferring the shapes of an op's results from its operands and attributes."""

from tacopt.dialects import spec_of
from tacopt.dialects.shapes import layers, layout, rare  # noqa: F401  (They register their rules.)
from tacopt.dialects.shapes.rules import RULES, NotKnown, ShapeError, broadcast, shape
from tacopt.ir import Operation, Shape, shapes_agree

__all__ = ["ShapeError", "check_shapes", "infer_shapes"]


def infer_shapes(op: Operation) -> list[Shape] | None:
    """One shape per result, or None if they cannot be told before run time.

    Raises `ShapeError` if the operands do not fit together.
    """
    try:
        if rule := RULES.get(op.name):
            shapes = rule(op)
            return shapes if isinstance(shapes, list) else [shapes]
        if spec_of(op).elementwise and op.operands:
            return [broadcast(*map(shape, op.operands))]
    except NotKnown:
        pass
    return None


def check_shapes(op: Operation) -> None:
    """Raise `ShapeError` unless the results have shapes that the operands could give."""
    shapes = infer_shapes(op)
    if shapes is None:
        return
    declared = [result.type.shape for result in op.results]
    if len(shapes) != len(declared) or not all(map(shapes_agree, shapes, declared)):
        raise ShapeError(f"its operands give results of shape {shapes}, not {declared}")
