import random

import pytest
from support.needs import needs_oracle
from support.passes import reprinted
from support.real_mlir import real_text

from tacopt.ir.floats import FORMATS, spell_float

READABLE = [name for name, format in FORMATS.items() if format.dtype_name]


def samples(name):
    """Every pattern of a narrow format. Of a wide one, edges, random bits and round numbers."""
    format, dice = FORMATS[name], random.Random(name)
    if format.width <= 8:
        return range(1 << format.width)
    edges = [(1 << n) - less for n in range(format.width) for less in (0, 1)]
    rounds = [format.to_bits(n * 10.0**power) for n in (1, 7, 125, 999) for power in range(-20, 20)]
    return edges + rounds + [dice.getrandbits(format.width) for _ in range(1000)]


@pytest.mark.parametrize("name", READABLE)
def test_digits_give_the_bits_back(name):
    format = FORMATS[name]
    for bits in samples(name):
        text = spell_float(bits, format)
        assert (int(text, 16) if "x" in text else format.to_bits(float(text))) == bits


@needs_oracle
@pytest.mark.parametrize("name", READABLE)
def test_digits_are_the_real_mlirs(name):
    items = ", ".join(f"0x{bits:X} : {name}" for bits in samples(name))
    text = f'"t.op"() {{a = [{items}]}} : () -> ()'
    assert reprinted(text).split(", ") == real_text(text).split(", ")
