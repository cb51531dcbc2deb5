import random

import pytest
from support.needs import needs_oracle
from support.passes import reprinted
from support.random_mlir import RandomModule
from support.real_mlir import real_text

from tacopt.ir import CompileError
from tacopt.limits import MAX_NESTING

SEEDS = range(25)
#: Each way to print: our options, and the real printer's.
STYLES = [
    ({}, {}),
    ({"generic": True}, {"print_generic_op_form": True}),
    ({"locations": True}, {"enable_debug_info": True}),
    (
        {"locations": True, "local_scope": True},
        {"enable_debug_info": True, "use_local_scope": True},
    ),
]


def random_text(seed):
    return RandomModule(random.Random(seed)).text()


@pytest.mark.parametrize("seed", SEEDS)
def test_printing_then_parsing_changes_nothing(seed):
    text = random_text(seed)
    whole = reprinted(text, locations=True)
    assert reprinted(whole, locations=True) == whole
    assert reprinted(reprinted(text, generic=True, locations=True), locations=True) == whole


@needs_oracle
@pytest.mark.parametrize("seed", SEEDS)
def test_prints_as_the_real_mlir(seed):
    text = random_text(seed)
    for ours, theirs in STYLES:
        assert reprinted(text, **ours) == real_text(text, **theirs)


def test_damaged_text_is_read_or_gets_a_located_error():
    dice, refused = random.Random(0), 0
    texts = [text for text in map(random_text, range(60)) if len(text) < 1500]
    for _ in range(600):
        text = dice.choice(texts)
        at = dice.randrange(len(text))
        text = (
            text[:at] + dice.choice(["", *'"<>(){}[]%#!^@:,-x0\\']) + text[at + dice.randrange(3) :]
        )
        try:
            printed = reprinted(text)
        except CompileError as error:
            refused += 1
            assert 1 <= error.diagnostic.location.line <= text.count("\n") + 1
        else:
            assert reprinted(printed) == printed
    assert refused > 100


@pytest.mark.parametrize(
    ("before", "opening", "closing", "after"),
    [
        ("", '"t.op"() ({', "}) : () -> ()", ""),
        ('"t.op"() {a = ', "[", "]", "} : () -> ()"),
        ('"t.op"() : () -> ', "tuple<", ">", ""),
    ],
)
def test_deep_nesting_is_refused(before, opening, closing, after):
    reprinted(before + opening * (MAX_NESTING - 2) + closing * (MAX_NESTING - 2) + after)
    with pytest.raises(CompileError, match="nested more than"):
        reprinted(before + opening * 5000 + closing * 5000 + after)


def test_aliases_cannot_expand_without_bound():
    aliases = "".join(f"#a{n + 1} = [#a{n}, #a{n}]\n" for n in range(40))
    with pytest.raises(CompileError, match="expands to more than"):
        reprinted(f"#a0 = 1\n{aliases}")
