"""What the fuzzer starts from: the project's own tests, examples and manual."""

import io
import json
import re
import tempfile
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from fuzz.data_mutations import decoded
from support import layouts, splitting
from support.tflite_files import write

import tacopt
from tacopt.dialects.verifier import verify
from tacopt.text import parse

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/tagger.mlir"
#: Larger seeds only make each try slower.
_MOST_BYTES = 6000


def _texts(*patterns):
    return [path.read_text() for pattern in patterns for path in sorted(ROOT.glob(pattern))]


def _from_the_manual(word):
    blocks = re.findall(
        r"(?ms)^```(?:toml|textproto|text)\n(.*?)^```", "".join(_texts("docs/*.md"))
    )
    return [block for block in blocks if word in block]


def _modules(chunk):
    """Each function by itself, with the aliases and the functions that it names."""
    aliases, *functions = re.split(r"(?m)^(?=func\.func)", re.sub(r"(?m)^ *//.*\n", "", chunk))
    for function in functions or [""]:
        named = set(re.findall(r"@\w+", function))
        others = [it for it in functions if named & set(re.findall(r"@\w+", it)[:1])]
        yield aliases + "".join(dict.fromkeys([function, *others]))


@cache
def mlir():
    files = _texts("test/**/*.mlir", "examples/**/*.mlir")
    texts = [each for text in files for chunk in text.split("// -----") for each in _modules(chunk)]
    texts += [layouts.random_module(name, 0) for name in layouts.CASES]
    texts += [splitting.SANDWICH]
    return [text.encode() for text in texts if len(text) < _MOST_BYTES]


@cache
def flatbuffers():
    models = []
    for text in mlir():
        with suppress(tacopt.TacoptError):  # Many tests are of text that is no model.
            verify(module := parse(text.decode()))
            models.append(write(module, lambda _: None))
    models = [model for model in models if len(model) < _MOST_BYTES]
    return [*models, *map(_with_archive, models[::40])]


def _with_archive(model):
    stream = io.BytesIO(model)
    with zipfile.ZipFile(stream, "a") as archive:
        archive.writestr(zipfile.ZipInfo("labels.txt"), "cat\n" * 9, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def json_models():
    strict = [json.dumps(decoded(model), indent=1) for model in flatbuffers()]
    # As `flatc` writes it. That is far slower to read, so there are few.
    loose = [
        "// A model.\n" + re.sub(r'"(\w+)":', r"\1:", it) for it in sorted(strict, key=len)[:9]
    ]
    return [text.encode() for text in strict + loose]


def filters():
    return [it.encode() for it in _texts("test/**/*.textproto") + _from_the_manual("tac_filters")]


def targets():
    files = _texts("tacopt/targets/*.toml", "examples/**/npu.toml", "test/**/*.toml")
    return [text.encode() for text in files + _from_the_manual("format = 1")]


def plan_folders():
    types = [splitting.T, "tensor<?x2x2x4xf32>"]
    body = [splitting.gpu("a", "x", t) + splitting.cpu("y", "a", t) for t in types]
    models = [splitting.from_x_to_y(*each, key="serve") for each in zip(body, types)]
    models += [splitting.SANDWICH, _QUANTIZED]
    folders = []
    for text in models:
        with tempfile.TemporaryDirectory() as scratch:
            plan = Path(scratch, "plan")
            tacopt.split(splitting.saved(text, Path(scratch)), plan, verify=False)
            folders.append({it.name: it.read_bytes() for it in sorted(plan.iterdir())})
    return folders


_INT8 = "tensor<1x4x!quant.uniform<i8:f32, 0.0078125>>"
_QUANTIZED = splitting.from_x_to_y(splitting.gpu("y", "x", _INT8), _INT8)
