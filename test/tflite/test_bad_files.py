"""A bad file gets one line that names it and the cause."""

import io
import os
import random
import struct
import threading
import zipfile

import pytest
from ai_edge_litert import schema_py_generated as schema
from support.needs import samples
from support.tflite_files import model, operator, pack, read, subgraph, tensor, write

from tacopt.errors import TacoptError
from tacopt.text import print_ir
from tacopt.tflite.reader import is_flatbuffer, map_file, read_model
from tacopt.tflite.text_form import with_attributes


def sample():
    quantization = schema.QuantizationParametersT(scale=[1, 2], zeroPoint=[0, 0])
    tensors = [
        tensor("x", shapeSignature=[-1]),
        tensor("w", type="INT8", data=b"ab", quantization=quantization),
        tensor("t"),
        tensor("i", (), "INT32", bytes(4)),
        tensor("y"),
    ]
    operators = [
        operator("ADD", [0, 1], [2], schema.AddOptionsT(1)),
        operator("WHILE", [2], [4], schema.WhileOptionsT(1, 1)),
    ]
    inner = subgraph(
        [tensor("a"), tensor("b")], [operator("RESHAPE", [0], [1], schema.ReshapeOptionsT([2]))]
    )
    signature = schema.SignatureDefT([schema.TensorMapT("in", 0)], [], "serve", 0)
    main = subgraph(tensors, operators)
    return model(main, inner, metadata=[("name", b"text")], signatureDefs=[signature])


def zipped(data):
    stream = io.BytesIO(data)
    with zipfile.ZipFile(stream, "a") as archive:
        archive.writestr(zipfile.ZipInfo("labels.txt"), "cat\n" * 9, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def refusal(data):
    with pytest.raises(TacoptError) as caught:
        read_model(data, "my model.tflite")
    (line,) = str(caught.value).splitlines()
    assert line.startswith("my model.tflite: ")
    return line


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("version", 2, "schema version is 2"),
        ("subgraphs", [], "no subgraphs"),
        ("subgraphs.0.outputs", [9], "tensor index 9 is out of range"),
        ("subgraphs.0.operators.0.inputs", [0, -2], "operator 0: tensor index -2"),
        ("subgraphs.0.operators.0.inputs", [0, 4], "tensor 4: it is read before it is written"),
        ("subgraphs.0.operators.0.outputs", [0], "tensor 0 is written twice"),
        ("subgraphs.0.operators.0.opcodeIndex", 7, "operator code index 7"),
        ("subgraphs.0.operators.1.builtinOptions.bodySubgraphIndex", 0, "cycle"),
        ("subgraphs.0.operators.1.builtinOptions.bodySubgraphIndex", 5, "subgraph index 5"),
        ("subgraphs.0.operators.1.inputs", [2, 2], "2 inputs and 1 outputs"),
        ("subgraphs.0.tensors.1.buffer", 99, "tensor 1: buffer index 99"),
        ("subgraphs.0.tensors.1.buffer", 0, "has no data"),
        ("subgraphs.0.tensors.1.shape", [2, 2**30], "has 2 bytes"),
        ("subgraphs.0.tensors.1.type", 5, "does not hold the 2 strings"),
        ("subgraphs.0.tensors.1.type", 99, "unknown tensor type 99"),
        ("subgraphs.0.tensors.1.quantization.scale", [1, 2, 3], "3 scales and 2 zero points"),
        ("subgraphs.0.tensors.1.quantization.scale", [1, -2], "scale is negative"),
        ("subgraphs.0.tensors.2.shape", [-7], "negative size"),
        ("subgraphs.0.tensors.2.shape", [1] * 99, "rank, 99"),
        ("subgraphs.0.tensors.2.shape", [2**30] * 3, "too many elements"),
        ("buffers.1.offset", 2**40, "truncated"),
        ("metadata.0.buffer", 99, "buffer index 99"),
        ("signatureDefs.0.subgraphIndex", 2, "signature 'serve': subgraph index 2"),
        ("signatureDefs.0.inputs.0.tensorIndex", 2, "not among its subgraph's inputs"),
    ],
)
def test_a_bad_field(path, value, cause):
    made = owner = sample()
    *steps, field = path.split(".")
    for step in steps:
        owner = owner[int(step)] if step.isdecimal() else getattr(owner, step)
    setattr(owner, field, value)
    assert cause in refusal(pack(made))


def test_foreign_and_truncated_files():
    data = pack(sample())
    assert "empty" in refusal(b"")
    assert "not a .tflite model" in refusal(b"\x89PNG\r\n\x1a\n")
    for size in range(8, len(data) - 4, 7):
        assert "truncated" in refusal(data[:size])
    assert "zip" in refusal(zipped(data)[:-9])


def test_a_small_file_cannot_stand_for_a_vast_model():
    made = sample()
    made.subgraphs[0].tensors[0].name = "x" * 10_000
    made.subgraphs += [subgraph([], [], (), ()) for _ in range(1000)]
    data = bytearray(pack(made))
    root = schema.Model.GetRootAs(data)._tab
    start, first = root.Vector(root.Offset(8)), schema.Model.GetRootAs(data).Subgraphs(0)._tab.Pos
    for at in range(start, start + 4000, 4):
        struct.pack_into("<I", data, at, first - at)
    assert "same bytes over and over" in refusal(bytes(data))


def test_mutations_are_refused_or_survive():
    original, rng = zipped(pack(sample())), random.Random(0)
    refused = 0
    for _ in range(samples(1500)):
        data = bytearray(original)
        for _ in range(rng.choice([1, 1, 2, 5])):
            data[rng.randrange(len(data))] = rng.choice([0, 1, 2, 127, 255, rng.randrange(256)])
        try:
            read_model(bytes(data), "my model.tflite")
        except TacoptError:
            refused += bool(refusal(bytes(data)))
            continue
        module = read(bytes(data))
        print_ir(with_attributes(module))
        again = read(write(module, lambda _: None))
        assert [op.name for op in again.walk()] == [op.name for op in module.walk()]
    assert 300 < refused < 1400


def test_files_of_any_kind_are_mapped(tmp_path):
    data = pack(sample())
    (tmp_path / "a model").write_bytes(data)
    (tmp_path / "empty").touch()
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[data]).start()
    assert map_file(tmp_path / "pipe") == map_file(tmp_path / "a model") == data
    assert is_flatbuffer(map_file(tmp_path / "a model"))
    assert not is_flatbuffer(map_file(tmp_path / "empty"))
    with pytest.raises(TacoptError, match="missing: No such file"):
        map_file(tmp_path / "missing")
