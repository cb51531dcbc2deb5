"""A process that converts one model after another keeps nothing of them."""

import gc

from support.models import compile_mlir

import tacopt
from tacopt.ir.interning import Attribute


def quantized(number):
    """A model with types and names of its own."""
    old, new = (f"tensor<1x{number}x!quant.uniform<i8:f32, {s / number}>>" for s in (1, 2))
    return compile_mlir(f"""func.func @main(%x: {old}) -> {new} {{
      %0 = "tfl.quantize"(%x) {{qtype = {new}}} : ({old}) -> {new} loc("scaled {number}")
      %1 = "tfl.pack"(%0) {{axis = 0 : i32, values_count = 1 : i32}} : ({new}) -> tensor<1x{new[7:]}
      %2 = "tfl.squeeze"(%1) {{squeeze_dims = [0]}} : (tensor<1x{new[7:]}) -> {new}
      %3 = "tfl.relu"(%2) : ({new}) -> {new}
      return %3 : {new} }}""")


def attributes_alive_after(numbers):
    for number in numbers:
        tacopt.convert(quantized(number), verify=False)
    gc.collect()
    return sum(isinstance(each, Attribute) for each in gc.get_objects())


def test_no_type_or_attribute_outlives_its_model():
    assert attributes_alive_after([101, 102]) >= attributes_alive_after(range(103, 108))
