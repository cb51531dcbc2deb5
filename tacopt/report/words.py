"""Names and numbers as a person reads them."""

from tacopt.brevity import with_brief_names
from tacopt.errors import printable


def readable(text: str) -> str:
    """A sentence that may quote a user's names, made printable and with those kept short."""
    return printable(with_brief_names(text))


def counted(number: int, noun: str = "op") -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def duration(amount: float, unit: str) -> str:
    if unit == "us" and amount >= 1000:
        amount, unit = amount / 1000, "ms"
    return f"{amount:,.{0 if amount >= 100 else 1}f} {unit}".strip()


def share(fraction: float) -> str:
    """A percentage that is 0% or 100% only if it is exactly that."""
    text = f"{fraction:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text) if 0 < fraction < 1 else text
