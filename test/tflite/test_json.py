import pytest
from support.needs import corpus_files
from support.tflite_files import ops_named, read, write

from tacopt.dialects import dense_of
from tacopt.dialects.verifier import verify
from tacopt.errors import TacoptError
from tacopt.text import print_ir
from tacopt.tflite.json_model import read_json_model

MODEL = """// A comment.
{
  version: 3,
  operator_codes: [{builtin_code: "ADD"}],
  subgraphs: [{
    tensors: [{shape: [2], type: "INT8"}, {shape: [2], type: 9, buffer: 1}, {shape: [2], type: 9}],
    inputs: [0], outputs: [2],
    operators: [{
      inputs: [0, 1], outputs: [2],
      builtin_options: {fused_activation_function: "RELU"}, builtin_options_type: "AddOptions",
    }],
  }],
  buffers: [{}, {data: [1, 255]}],
}"""


def test_a_model_with_comments_and_bare_keys():
    (add,) = ops_named(read_json_model(MODEL, "m.json"), "tfl.add")
    assert add.get("fused_activation_function") == "RELU"
    assert dense_of(add.operands[1]).array().tolist() == [1, -1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 3,", "version: 3,,", "not a valid JSON model: line 3"),
        ("subgraphs", "subgraph", "did you mean 'subgraphs'"),
        ('"RELU"', '"RELU7"', r"operators\[0\].builtin_options.fused_activation_function: unknown"),
        ("255", "256", r"buffers\[1\].data: 256 is out of range"),
        ("inputs: [0],", "inputs: 0,", "inputs: expected an array"),
        ('builtin_options_type: "AddOptions",', "", "must say which table"),
        ("[0, 1]", "[0, 5]", "tensor index 5"),
        ("[0, 1]", "[" * 5000, "nested too deeply"),
        ("version: 3,", "version: 3.0,", "version: expected an integer, but found 3.0"),
        ("inputs: [0],", "inputs: [0], inputs: [1],", "the field 'inputs' is given twice"),
        (MODEL, '{"version": 3, "version": 3}', "the field 'version' is given twice"),
    ],
    ids=range(11),
)
def test_mistakes(old, new, message):
    with pytest.raises(TacoptError, match=f"^m.json: .*{message}"):
        read_json_model(MODEL.replace(old, new), "m.json")


@pytest.mark.parametrize("path", corpus_files("json_models/*.json"))
def test_corpus(path):
    module = read_json_model(path.read_text(), path.name)
    verify(module)
    assert print_ir(read(write(module))) == print_ir(module)
