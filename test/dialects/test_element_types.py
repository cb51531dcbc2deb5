import re

import pytest
from support.probes import mlir_of

import tacopt
from tacopt.dialects.element_types import check_element_types
from tacopt.text import parse


@pytest.mark.parametrize(
    ("probe", "message"),
    [
        ("div f32[2] string[] -> f32[2]", "operand #1 must hold numbers"),
        ("batch_matmul f32[2,2] resource[] -> f32[2,2]", "operand #1 must hold numbers"),
        ("tanh f32[2] -> string[2]", "result #0 must hold numbers"),
        ("add f32[2] i32[2] -> f32[2]", "cannot combine 'tensor<2xf32>' with 'tensor<2xi32>'"),
        ("equal string[2] f32[2] -> bool[2]", "cannot combine"),
        ("concatenation f32[2] bool[2] -> f32[4] axis=0", "cannot combine"),
        ("select bool[2] f32[2] complex[2] -> f32[2]", "cannot combine"),
        ("select_v2 f32[2] f32[2] f32[2] -> f32[2]", "operand #0 must hold booleans"),
        ("logical_and bool[2] i32[2] -> bool[2]", "operand #1 must hold booleans"),
        ("gather f32[2] f32[1] -> f32[1] axis=0", "operand #1 must hold integers"),
        ("reshape f32[2] string[1] -> f32[2]", "operand #1 must hold integers"),
    ],
)
def test_senseless_types_are_an_error_at_the_op(probe, message):
    with pytest.raises(
        tacopt.TacoptError, match=rf"<bytes>:\d+:\d+: error: .*{re.escape(message)}"
    ):
        tacopt.plan(mlir_of(probe).encode())


def test_verify_says_so_too():
    text = mlir_of("div f32[2] string[] -> f32[2]").encode()
    with pytest.raises(tacopt.TacoptError, match="must hold numbers"):
        tacopt.verify(text, text)


def test_sound_types_pass():
    probes = [
        "equal string[2] string[2] -> bool[2]",
        "gather string[2] i64[1] -> string[1] axis=0",
        "add f32[2] qi8[2] -> f32[2]",
        "mul f32[2] f16[2] -> f32[2]",
        "fully_connected f32[1,2] =i8[2,2] none -> f32[1,2]",
        "select_v2 bool[2] i32[2] i32[2] -> i32[2]",
        "cast bool[2] -> f32[2]",
    ]
    assert [check_element_types(parse(mlir_of(probe))) for probe in probes] == [None] * len(probes)
