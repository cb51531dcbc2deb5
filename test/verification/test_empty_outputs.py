"""An output with no elements is a result like any other."""

import pytest

import tacopt

SIGNATURE = 'tf_saved_model.exported_names = ["find"], '


def above(limit, signature=""):
    port = ' {{tf_saved_model.index_path = ["{}"]}}'.format if signature else lambda _: ""
    return f"""func.func @main(%x: tensor<16xf32>{port("x")}) -> (tensor<?x1xi64>{port("y")})
        attributes {{{signature}tf.entry_function = {{inputs = "x", outputs = "y"}}}} {{
      %c = arith.constant dense<{limit}> : tensor<f32>
      %0 = tfl.greater(%x, %c) : (tensor<16xf32>, tensor<f32>) -> tensor<16xi1>
      %1 = "tfl.where"(%0) : (tensor<16xi1>) -> tensor<?x1xi64>
      return %1 : tensor<?x1xi64> }}"""


@pytest.mark.parametrize("signature", ["", SIGNATURE])
def test_an_output_that_noise_leaves_empty_is_verified(save, signature):
    model = save(above(50.0, signature))
    assert tacopt.verify(model, model).same
    assert "has shape" in tacopt.verify(model, save(above(0.0, signature))).reason


def test_an_output_that_is_declared_empty_is_verified(unary):
    model = unary("abs", shape="0x4")
    assert tacopt.verify(model, model).same
