"""Tiny models written on one line, and what the GPU accelerator makes of them.

    add f32[2,3] =f32[3] -> f32[2,3] ; sum $0 {1} -> f32[2] keep_dims=false

`;` separates ops. An operand is an input (`f32[2,3]`), a constant of arbitrary values (`=f32[3]`),
a float16 constant that is widened (`=w[3]`), an int32 constant (`{1}`, `{[0,1]}`, or `i64{1}`),
an earlier result (`$0`), an earlier input (`%0`), or absent (`none`). `qi8` is quantized, and
`pi8` is so along its first axis, and a constant of `ki4` in blocks of 32 along its last.
`~-9:9` after a type gives the range of its values. Results that
nothing uses are outputs, as are those that end in `!`, but not those that end in `_`. Attributes
that are left out are plain. A name with a dot is a composite, whose decomposition is ABS.
"""

import json
import re
from typing import NamedTuple

import numpy as np

from tacopt.backends.child import ChildError
from tacopt.backends.hosting import ChildRunner, identify, loader
from tacopt.backends.litert.runtime import LiteRtCpu, LiteRtGpu
from tacopt.backends.protocol import PLAIN, Settings
from tacopt.dialects import OPS
from tacopt.models.interface import read_interface

_TENSOR = re.compile(r"(=?)(\w+)\[([\d,?]*)\](?:~(-?\d+):(-?\d+))?[!_]?")
_SPELLINGS = {"bool": "i1", "u8": "ui8", "u16": "ui16", "u32": "ui32", "complex": "complex<f32>"}
_SPELLINGS |= {
    "w": "f32",
    "f8": "f8E4M3FN",
    "string": "!tf_type.string",
    "resource": "!tf_type.resource",
    "qi2": "!quant.uniform<i2:f32, 0.25>",
    "qi4": "!quant.uniform<i4:f32, 0.25>",
    "qi8": "!quant.uniform<i8:f32, 0.0625>",
    "ri8": "!quant.uniform<i8:f32, 0.125:3>",
    "fi8": "!quant.uniform<i8:f32, 0.00001>",
    "si8": "!quant.uniform<i8:f32, 0.00390625:-128>",
    "qu8": "!quant.uniform<u8:f32, 0.0625:128>",
    "qi16": "!quant.uniform<i16:f32, 0.0625>",
    "qi32": "!quant.uniform<i32:f32, 0.00390625>",
    "qi64": "!quant.uniform<i64:f32, 0.00390625>",
}
_PLAIN = {"fused_activation_function": "NONE", "padding": "SAME", "weights_format": "DEFAULT"}
_PLAIN |= {"keep_dims": "false", "keep_num_dims": "false", "offset": "false", "beta": "1.0"}
_PLAIN |= {"align_corners": "false", "alpha": "0.25", "mode": "REFLECT", "custom_option": ""}
_ONE = re.compile("stride|dilation|multiplier")


class _Function:
    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.arguments, self.results, self.outputs, self.lines = [], [], {}, []
        self.ranges, self.callees = [], []

    def add(self, statement):
        left, _, right = statement.partition("->")
        name, *operands = left.split()
        words = [word for word in right.split() if "=" not in word]
        given = dict(word.split("=") for word in right.split() if "=" in word)
        types = [_type(word) for word in words]
        values = [self._operand(word) for word in operands]
        if "." in name:
            made = self._composite(name, values, types)
        else:
            made = self._emit(name, values, types, _attributes(name, given, types))
        self.results += made
        kept = [(value, word) for value, word in zip(made, words) if not word.endswith("_")]
        self.outputs |= {value: word.endswith("!") for value, word in kept}

    def _composite(self, name, operands, types):
        callee, [type] = f"@f{len(self.callees)}", types
        arguments = ", ".join(f"%a{at}: {each[1]}" for at, each in enumerate(operands))
        body = f'%0 = "tfl.abs"(%a0) : ({type}) -> {type}\nreturn %0 : {type}'
        self.callees.append(f"\nfunc.func private {callee}({arguments}) -> {type} {{\n{body}\n}}")
        attributes = f'name = "{name}", decomposition = {callee}'
        return self._emit("composite", operands, types, attributes, "stablehlo")

    def _emit(self, name, operands, types, attributes="", dialect="tfl"):
        names = [f"%v{len(self.lines)}_{at}" for at in range(len(types))]
        values, taken = (", ".join(each[part] for each in operands) for part in (0, 1))
        call = f'"{dialect}.{name}"({values}) {{{attributes}}} : ({taken}) -> ({", ".join(types)})'
        self.lines.append(f"{', '.join(names)} = {call}" if names else call)
        return list(zip(names, types))

    def _operand(self, word):
        if word == "none":
            return self._emit("no_value", [], ["none"], "value")[0]
        if word[0] == "%":
            return self.arguments[int(word[1:])]
        if word[0] == "$":
            value = self.results[int(word[1:])]
            if not self.outputs.get(value):
                self.outputs.pop(value, None)
            return value
        if word.endswith("}"):
            element, _, literal = word[:-1].partition("{")
            return self._constant(element or "i32", np.array(json.loads(literal)))
        is_constant, element, sizes, low, high = _TENSOR.fullmatch(word).groups()
        limits = low and (int(low), int(high))
        if is_constant:
            return self._constant(element, self._values(element, json.loads(f"[{sizes}]"), limits))
        self.arguments.append((f"%a{len(self.arguments)}", _type(word)))
        self.ranges.append(limits or _usual_range(element))
        return self.arguments[-1]

    def _values(self, element, shape, limits):
        if limits and limits[0] == limits[1]:  # A splat, which may be of any size.
            return np.broadcast_to(float(limits[0]) if element[0] in "fw" else limits[0], shape)
        values = self.rng.uniform(*(limits or _usual_range(element)), shape)
        return np.round(values, 2) if element[0] in "fw" else np.floor(values).astype(int)

    def _constant(self, element, values):
        shape = ",".join(map(str, np.shape(values)))
        type = _type(f"{element}[{shape}]")
        if element == "w":
            return self._emit("dequantize", [self._constant("f16", values)], [type])[0]
        held = values.flat[0] if values.size and not any(values.strides) else values
        literal = json.dumps(np.asarray(held, bool if element == "bool" else None).tolist())
        literal = literal.replace("-Infinity", "0xFF800000").replace("Infinity", "0x7F800000")
        if element[0] == "k":
            return self._in_blocks(element[1:], values, literal)
        if "quant" not in type:
            return self._emit("pseudo_const", [], [type], f"value = dense<{literal}> : {type}")[0]
        value = f"dense<{literal}> : {_type(f'i{element[2:]}[{shape}]')}"
        return self._emit("pseudo_qconst", [], [type], f"qtype = {type}, value = {value}")[0]

    def _in_blocks(self, element, values, literal):
        *rows, depth = values.shape
        type = _type(f"{element}[{','.join(map(str, values.shape))}]")
        scales = self.rng.choice([0.25, 0.125], (*rows, depth // 32))
        scales = f"dense<{scales.tolist()}> : tensor<{'x'.join(map(str, scales.shape))}xf16>"
        details = f"details = {{block_size = 32, scales = {scales}}}"
        attributes = (
            f'value = dense<{literal}> : {type}, scheme = "BlockwiseQuantization", {details}'
        )
        return self._emit("quantized_const", [], [type], attributes, "tflite")[0]

    def text(self):
        arguments = ", ".join(map(": ".join, self.arguments))
        values, types = (", ".join(each[part] for each in self.outputs) for part in (0, 1))
        body = "\n".join([*self.lines, f"return {values} : {types}"])
        return f"func.func @main({arguments}) -> ({types}) {{\n{body}\n}}" + "".join(self.callees)


def _usual_range(element):
    """Plain integers serve as indices and divisors too."""
    ranges = {"f": (-2, 2), "w": (-2, 2), "b": (0, 2), "i": (1, 3), "u": (1, 3)}
    narrow = {"i4": (-7, 8), "i2": (-2, 2)}.get(element[1:])
    return narrow or {"qu8": (112, 144)}.get(element) or ranges.get(element[0], (-16, 16))


def _type(word):
    _, element, sizes, *_ = _TENSOR.fullmatch(word).groups()
    shape = sizes.split(",") if sizes else []
    if element[0] == "p":
        scales = ",".join(str(0.0625 / (1 + at % 2)) for at in range(int(shape[0])))
        element = f"!quant.uniform<{element[1:]}:f32:0, {{{scales}}}>"
    return f"tensor<{'x'.join([*shape, _SPELLINGS.get(element, element)])}>"


def _attributes(name, given, types):
    specs = OPS[f"tfl.{name}"].attributes
    required = [key for key, spec in specs.items() if spec.required and spec.default is None]
    given = {key: _PLAIN.get(key, "1" if _ONE.search(key) else "0") for key in required} | {
        "fused_activation_function" if key == "fused" else key: text for key, text in given.items()
    }
    return ", ".join(
        f"{key} = {types[0] if key == 'qtype' else specs[key].kind.make(_plain(key, text))}"
        for key, text in given.items()
    )


def _plain(key, text):
    if key == "custom_option":
        return bytes.fromhex(text)
    return text if text[0].isupper() or key == "custom_code" else json.loads(text)


def _function(probe):
    function = _Function()
    for statement in probe.split(";"):
        function.add(statement)
    return function


def mlir_of(probe):
    return _function(probe).text()


def ask_gpu(probe, path, child, precision="float32"):
    """`refused`, `full`, `wrong` (full, with wrong outputs), or the number of ops on the CPU."""
    identify(child, LiteRtGpu())
    try:
        gpu = ChildRunner(child, loader(LiteRtGpu(), path, Settings(precision)))
    except ChildError:
        return "refused"
    if gpu.compiled.cpu_ops:
        return str(gpu.compiled.cpu_ops)
    try:
        return "full" if _matches_cpu(gpu, path, _function(probe).ranges) else "wrong"
    except ChildError:
        return "wrong"


def _matches_cpu(gpu, path, ranges):
    rng, cpu = np.random.default_rng(1), LiteRtCpu().compile(path, PLAIN).runner
    [(key, entry)] = read_interface(path).entries.items()
    inputs = {}
    for port, limits in zip(entry.inputs, ranges):
        values = rng.uniform(*limits, port.shape)
        inputs[port.name] = np.array(values if "float" in port.type else values // 1, port.type)
    expected, actual = cpu.run(key, inputs), gpu.run(key, inputs)
    return all(_agree(expected[port.name], actual[port.name], port) for port in entry.outputs)


def _agree(expected, actual, port):
    tolerance = 2.5 if port.quantization else 0.01
    expected, actual = np.ravel(expected).astype(float), np.ravel(actual).astype(float)
    close = expected.size == actual.size and np.isclose(actual, expected, 0.01, tolerance)
    return bool(np.all(close | ~np.isfinite(expected)))


class Probe(NamedTuple):
    verdict: str
    model: str


def read_probes(path):
    """The probes in a file, under each of its headings."""
    by_rule, probes = {}, []
    for line in path.read_text().splitlines():
        if line.startswith("["):
            probes = by_rule.setdefault(line.strip("[]"), [])
        elif line and not line.startswith("#"):
            probes.append(Probe(*line.split(maxsplit=1)))
    return by_rule
