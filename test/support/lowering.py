"""Checking a lowering against LiteRT."""

import numpy as np

from support.models import compile_mlir, run_model
from tacopt.dialects import func
from tacopt.dialects.verifier import verify
from tacopt.ir import numpy_dtype
from tacopt.rewrites.driver import rewrite
from tacopt.rewrites.lowering import Exactness
from tacopt.text import parse, print_ir


def random_inputs(function, seed=0):
    """Values for each argument. Dynamic dimensions are 2, and plain integers are 0 or 1."""
    rng = np.random.default_rng(seed)
    arrays = []
    for argument in function.body.arguments:
        type = argument.type
        shape = [2 if size < 0 else size for size in type.shape]
        low, high = type.quantization.storage.range if type.quantization else (0, 1)
        draw = rng.uniform(-2, 2, shape) if type.is_float else rng.integers(low, high + 1, shape)
        arrays.append(np.asarray(draw).astype(numpy_dtype(type.element)))
    return arrays


def check_lowering(text, lowering, *, also=(), inputs=None):
    """Assert that `lowering` applies to `@main` and keeps its results. Returns the new module."""
    module = parse(text)
    main = func.symbol_table(module)["main"]
    inputs = random_inputs(main) if inputs is None else inputs
    expected = run_model(compile_mlir(text), inputs)
    assert lowering.name in rewrite(main, [lowering, *also]), f"it did not apply to\n{text}"
    verify(module)
    after = print_ir(module)
    actual = run_model(compile_mlir(after), inputs)
    exact = max(each.exactness for each in (lowering, *also)) == Exactness.BITWISE
    for want, got, type in zip(expected, actual, func.signature_of(main).results, strict=True):
        assert (got.shape, got.dtype) == (want.shape, want.dtype), after
        if exact or not (type.is_float or type.quantization):
            np.testing.assert_array_equal(got, want, after)
        elif type.quantization:
            np.testing.assert_allclose(got.astype(int), want.astype(int), 0, 1, err_msg=after)
        else:
            np.testing.assert_allclose(got, want, 1e-4, 1e-5, err_msg=after)
    return module
