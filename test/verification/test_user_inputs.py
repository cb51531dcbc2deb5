import re
import zipfile

import numpy as np
import pytest

from tacopt.errors import TacoptError
from tacopt.models.interface import Entry, Interface, Port, Quantization
from tacopt.verification.user_inputs import bind_inputs, bind_samples, samples_by_model

X = Port("x", "serving_x:0", 0, "float32", (1, 2), (-1, 2), None)
WORD = Port("word", "serving_word:0", 1, "string", (), (), None)
BOTH = Entry("both", 0, (X, WORD), ())
MODEL = Interface((BOTH, Entry("one", 1, (X,), ())), BOTH)
ROWS = np.float32([[1, 2], [3, 4]])


def test_arrays_go_to_each_signature_that_they_complete():
    assert bind_inputs({"serving_x:0": ROWS}, MODEL).keys() == {"one"}
    bound = bind_inputs({"x": ROWS, "one/x": -ROWS, "word": np.array("é")}, MODEL)
    assert bound["both"]["word"] == "é".encode()
    assert (bound["both"]["x"][0, 0], bound["one"]["x"][0, 0]) == (1, -1)


def test_byte_order_and_layout_do_not_matter(tmp_path):
    np.savez_compressed(tmp_path / "in.npz", x=np.asfortranarray(ROWS.astype(">f4")))
    assert bind_inputs(tmp_path / "in.npz", MODEL)["one"]["x"].data.tobytes("A") == ROWS.tobytes()


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({}, "there are no arrays"),
        ({"wort": ROWS}, "unknown input 'wort'; did you mean 'word'"),
        ({"word": np.array("a")}, "there is no array for input 'both/x'"),
        ({"x": ROWS, "serving_x:0": ROWS}, "'serving_x:0' is an input that another array"),
        ({"x": ROWS.ravel()}, "'x' has shape [4], but the model takes [?, 2]"),
        ({"arr_0": ROWS.ravel()}, "'one/x' has shape [4], but the model takes [?, 2]"),
        ({"arr_0": ROWS, "arr_1": ROWS}, "types and shapes do not tell which input"),
        ({"x": np.array([{}])}, "cannot be read: an array holds Python objects"),
    ],
)
def test_wrong_arrays(tmp_path, arrays, message):
    np.savez(tmp_path / "in.npz", **arrays)
    with pytest.raises(TacoptError, match=re.escape(f"in.npz: {message}")):
        bind_inputs(tmp_path / "in.npz", MODEL)


def test_wrong_files(tmp_path):
    np.save(tmp_path / "in.npy", ROWS)
    np.savetxt(tmp_path / "in.csv", ROWS)
    with pytest.raises(TacoptError, match=r"in\.csv: not an \.npz or \.npy file"):
        bind_inputs(tmp_path / "in.csv", MODEL)
    (tmp_path / "short.npy").write_bytes((tmp_path / "in.npy").read_bytes()[:-1])
    with pytest.raises(TacoptError, match=r"short\.npy: cannot be read"):
        bind_inputs(tmp_path / "short.npy", MODEL)
    with zipfile.ZipFile(tmp_path / "damaged.npz", "w") as archive:
        archive.writestr("x.npy", (tmp_path / "in.npy").read_bytes().replace(b"}", b"("))
    with pytest.raises(TacoptError, match=r"damaged\.npz: cannot be read"):
        bind_inputs(tmp_path / "damaged.npz", MODEL)
    with zipfile.ZipFile(tmp_path / "in.pt", "w") as archive:
        archive.writestr("word", b"no array")
    with pytest.raises(TacoptError, match=r"in\.pt: not an \.npz"):
        bind_inputs(tmp_path / "in.pt", MODEL)
    with pytest.raises(TacoptError, match=r"gone\.npz: No such file"):
        bind_inputs(tmp_path / "gone.npz", MODEL)


def test_a_folder_gives_its_samples_in_the_order_of_their_numbers(tmp_path):
    for number in (10, 2, 1):
        np.savez(tmp_path / f"frame{number}.npz", x=number * ROWS)
    (tmp_path / "frame2.npz").rename(tmp_path / "frame2.NPZ")
    for other in ("._frame1.npz", "labels.txt"):
        (tmp_path / other).write_text("not a sample")
    assert [it["x"][0, 0] for it in bind_samples(tmp_path, MODEL)["one"]] == [1, 2, 10]


def test_wrong_folders(tmp_path):
    with pytest.raises(TacoptError, match=r"the folder holds no \.npz files"):
        bind_samples(tmp_path, MODEL)
    np.savez(tmp_path / "good.npz", x=ROWS)
    np.savez(tmp_path / "odd.npz", x=ROWS.ravel())
    with pytest.raises(TacoptError, match=r"odd\.npz: 'x' has shape"):
        bind_samples(tmp_path, MODEL)


def taking(*types, shape=(1, 2)):
    ports = []
    for at, type in enumerate(types):
        scale = Quantization((0.5,), (3,), 0) if type.startswith("q") else None
        ports.append(Port("abc"[at], "abc"[at], at, type.lstrip("q"), shape, shape, scale))
    return Interface((), Entry("", 0, tuple(ports), ()))


@pytest.mark.parametrize(
    ("given", "type"),
    [
        (np.array([0.1, -np.inf]), "float32"),
        (np.array([1e-60, np.nan]), "float16"),
        (np.array([1, 2**24 + 1]), "float32"),
        (np.array([-(2**31), 7]), "int32"),
        (np.array([3.0, -4.0]), "int64"),
        (np.array([-128, 127]), "qint8"),
        (np.array([0, 1]), "bool"),
        (np.array([True, False]), "float32"),
        (np.array([1j, 0.1]), "complex64"),
    ],
)
def test_a_type_is_converted_if_that_only_rounds(given, type):
    bound = bind_inputs({"a": given}, taking(type))[""]["a"]
    assert (bound.dtype.name, bound.shape) == (type.lstrip("q"), (1, 2))
    np.testing.assert_allclose(bound[0].astype(complex), given, rtol=1e-7, atol=1e-40)


@pytest.mark.parametrize(
    ("given", "type", "message"),
    [
        (np.array([1, 1e39]), "float32", "cannot hold its value 1e+39"),
        (np.array([1, 2**31]), "int32", "cannot hold its value 2147483648"),
        (np.array([1, -1]), "uint64", "cannot hold its value -1"),
        (np.array([1, 0.5]), "int32", "cannot hold its value 0.5"),
        (np.array([1, np.nan]), "int32", "cannot hold its value nan"),
        (np.array([1, 2]), "bool", "cannot hold its value 2"),
        (np.array([1.0, 2.0]), "qint8", "scale 0.5, zero point 3; give round(value / scale)"),
        (np.uint8([1, 2]), "qint8", "scale 0.5, zero point 3"),
        (np.uint8([1, 2]), "float32", "scale the values as the app does"),
        (np.array([1j, 2]), "float32", "is complex128, but the model takes float32"),
        (np.array(["1", "2"]), "float32", "is string, but the model takes float32"),
        (np.array([1, 2]), "string", "is int64, but the model takes string"),
    ],
)
def test_a_conversion_that_could_change_the_meaning_is_refused(given, type, message):
    with pytest.raises(TacoptError, match=re.escape(message)):
        bind_inputs({"a": given}, taking(type))


def test_an_array_without_a_name_goes_to_the_only_input_that_it_can_be_for(tmp_path):
    np.savez(tmp_path / "1.npz", ROWS[0].astype(float))
    np.save(tmp_path / "2.npy", ROWS[1:])
    samples = bind_samples(tmp_path, taking("float32"))[""]
    assert [it["a"].tolist() for it in samples] == [[[1, 2]], [[3, 4]]]
    unnamed = {"arr_0": np.array([1, 2]), "arr_1": np.array([3.0, 4.0])}
    bound = bind_inputs(unnamed, taking("float32", "int32"))[""]
    assert (bound["a"].tolist(), bound["b"].tolist()) == ([[3, 4]], [[1, 2]])
    for source in (unnamed, tmp_path / "2.npy"):
        with pytest.raises(TacoptError, match=re.escape("takes ['a', 'b'], so give those names")):
            bind_inputs(source, taking("float32", "float32"))


def test_samples_are_found_by_their_models_name(tmp_path):
    names = {1: "a", 2: "b.v2", 3: "c", 4: "d"}
    with pytest.raises(TacoptError, match=r"must be a folder with a\.npz or b\.v2\.npz or"):
        samples_by_model(names, tmp_path)
    assert samples_by_model({1: "a"}, tmp_path) == {1: tmp_path}
    for name in ("a.npy", "b.v2.NPZ", "d.tflite", "d"):
        (tmp_path / name).touch()
    (tmp_path / "c").mkdir()
    found = samples_by_model(names, tmp_path)
    assert {model: path.name for model, path in found.items()} == {
        1: "a.npy",
        2: "b.v2.NPZ",
        3: "c",
    }
    (tmp_path / "c.npz").touch()
    with pytest.raises(TacoptError, match="are both for c"):
        samples_by_model(names, tmp_path)
