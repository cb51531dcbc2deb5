"""Which divisors leave an infinity or a NaN in the lanes that pad three channels to four."""

import pytest

from tacopt.analysis.gpu_lanes import spoiled_operands
from tacopt.text import parse

DIVIDED_THEN_SUMMED = """
%x = "t.input"() : () -> tensor<1x3xf32>
%weights = arith.constant dense<1.0> : tensor<2x3xf32>
%bias = arith.constant dense<1.0> : tensor<2xf32>
%divisor = arith.constant dense<{0}> : tensor<{1}>
%y = "tfl.div"(%x, %divisor) : (tensor<1x3xf32>, tensor<{1}>) -> tensor<1x3xf32>
%z = "tfl.fully_connected"(%y, %weights, %bias)
  : (tensor<1x3xf32>, tensor<2x3xf32>, tensor<2xf32>) -> tensor<1x2xf32>
"""


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("elements", "type", "spoiled"),
    [
        ("2.0", "f32", []),
        ("0.0", "f32", [0]),
        ("[1.0, 2.0, 3.0]", "3xf32", [0]),
        ("(1.0, 2.0)", "complex<f32>", []),
    ],
)
def test_spoiled_operands(elements, type, spoiled):
    *_, summing = parse(DIVIDED_THEN_SUMMED.format(elements, type)).body
    assert spoiled_operands(summing) == spoiled
