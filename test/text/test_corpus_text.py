"""The corpus's texts, against what the real MLIR prints for them."""

import re

import pytest
from support.needs import corpus_files, needs_oracle
from support.passes import reprinted, run_pipeline, verified
from support.real_mlir import imported_text, real_text

from tacopt.dialects import func, is_compute, tac
from tacopt.dialects.shapes import check_shapes
from tacopt.harness.chunks import split
from tacopt.text import print_ir

pytestmark = needs_oracle

OUR_OPS = re.compile(r"builtin\.module|arith\.constant|(func|tfl|tf|quantfork)\.\w+")
#: The real MLIR respells these dialects' attributes and types, which tacopt carries as text.
RESPELLED = re.compile(r"[#!](vhlo|stablehlo|mhlo|chlo|sparse_tensor)\b|dense_resource")
PLACEMENT = (
    "tfl-target-annotation{device-specs=GPU}, tfl-raise-target-subgraphs,"
    "tfl-fold-constants-to-subgraph, tfl-get-alternative-subgraph{device-specs=GPU},"
    "tfl-compute-cost, tfl-pick-subgraphs"
)


def in_our_dialects(text):
    generic = real_text(text, print_generic_op_form=True, large_elements_limit=4)
    names = re.findall(r'"([\w.]+)"\((?=[%)])', generic)
    return all(map(OUR_OPS.fullmatch, names)) and not RESPELLED.search(text)


@pytest.mark.parametrize("path", corpus_files("mlir_text/*.mlir"))
def test_text_prints_the_same(path):
    for chunk in split(path.read_text()):
        expected = real_text(chunk.text)
        if expected and in_our_dialects(expected):
            ours, theirs = (each.splitlines() for each in (reprinted(chunk.text), expected))
            for our_line, their_line in zip(ours, theirs, strict=True):
                if '"tf.Const"' in their_line:  # This build of MLIR does not know its property.
                    assert sorted(re.findall(r"\w+", our_line)) == sorted(
                        re.findall(r"\w+", their_line)
                    )
                else:
                    assert our_line == their_line, f"in the chunk at line {chunk.first_line}"


@pytest.mark.parametrize("path", corpus_files("models/*.tflite"))
def test_model_prints_the_same_has_the_inferred_shapes_and_is_placed(path):
    text = imported_text(path)
    module = verified(text)
    is_same = print_ir(module).strip() == text  # Too long for pytest to explain.
    assert is_same
    for op in module.walk():
        check_shapes(op)

    entries = func.functions(module)
    run_pipeline(module, PLACEMENT)
    assert not any(is_compute(op) for function in entries for op in function.body)
    symbols = func.symbol_table(module)
    for op in module.walk():
        if op.name == func.CALL and tac.INTERFACE_NAME in op.attributes:
            assert op.get(tac.DEVICE) == symbols[op.get("callee")].get(tac.DEVICE)
    assert real_text(print_ir(module), large_elements_limit=4)
