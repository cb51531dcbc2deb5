"""Faults in a model, and the ways to say where they are."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from tacopt.errors import TacoptError
from tacopt.ir import Operation, op_error

_Item = TypeVar("_Item")


class ModelError(TacoptError):
    """What is wrong. `within` or `blaming` adds the place."""


@contextmanager
def within(place: str) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise ModelError(f"{place}: {error}") from None


@contextmanager
def blaming(op: Operation) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise op_error(op, f"cannot be written to a .tflite file: {error}") from None


def item(items: Sequence[_Item] | None, index: int, what: str) -> _Item:
    if not items or not 0 <= index < len(items):
        raise ModelError(f"{what} index {index} is out of range; there are {len(items or ())}")
    return items[index]
