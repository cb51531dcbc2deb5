"""The base of all types, attributes and locations."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar
from weakref import WeakValueDictionary

_Subject = TypeVar("_Subject", bound="Interned")
_Answer = TypeVar("_Answer")


class Attribute:
    """An immutable compile-time value. `str` gives its MLIR spelling."""

    @cached_property
    def text(self) -> str:
        return self.spell()

    def spell(self) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<{self}>"


class _Interning(type):
    def __init__(cls, *arguments: Any) -> None:
        super().__init__(*arguments)
        cls._instances: WeakValueDictionary[object, Any] = WeakValueDictionary()

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        if not keywords and (known := cls._instances.get(arguments)) is not None:
            return known
        fresh = super().__call__(*arguments, **keywords)
        instance = cls._instances.setdefault(tuple(vars(fresh).values()), fresh)
        if not keywords:
            cls._instances[arguments] = instance
        return instance


class Interned(Attribute, metaclass=_Interning):
    """Equal instances are one object, so comparing and hashing them costs nothing.

    Subclasses are dataclasses with `frozen=True, eq=False, repr=False`.
    """

    @cached_property
    def answers(self) -> dict[object, Any]:
        """What has been worked out about it, by question. A cache elsewhere would keep it alive."""
        return {}


def remembered(question: Callable[[_Subject], _Answer]) -> Callable[[_Subject], _Answer]:
    """As `functools.cache`, but each answer lasts only as long as what it is about."""

    @wraps(question)
    def ask(subject: _Subject) -> _Answer:
        answers: dict[object, _Answer] = subject.answers
        if question not in answers:
            answers[question] = question(subject)
        return answers[question]

    return ask
