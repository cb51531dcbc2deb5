"""Small changes to text. Each takes a generator, the text, and another text to borrow from."""

import re

from tacopt.dialects import OPS

EDGE_INTEGERS = [0, 1, -1, 2, -2, 3, 4, 5, 7, 8, 64, 65, 127, 128, 255, 256, -129, 65536, 10**6]
EDGE_INTEGERS += [2**31 - 1, 2**31, -(2**31), 2**32, 10**12, 2**63 - 1, -(2**63), 2**64]
_ODD_NUMBERS = ["0.0", "-0.0", "0.5", "1.0e38", "1.0e-45", "1.0e999", "0x7FC00000", "0xFF800000"]
_ODD_NUMBERS += ["nan", "inf", "00", "٣", "9" * 400, "9" * 5000]
ODD_STRINGS = ["", " ", "a,b", "é名", "\0", "\n", "..", "/", "*", "[", "%s{}", "x" * 300, "main"]
_ESCAPES = [r"\00", r"\FF", r"\ud800", r"\x", "\\", r"\u0000", "(?", "[[:a:]]", "{9999999999}"]
_RAW = [*"()[]{}<>,:=\"'#%@!^?*-.\\\t\r\0\ufeff\u2028", "\udcff", "//", "/*", "->", "::"]
ELEMENTS = [
    *["f32", "f32", "f16", "bf16", "f64", "index"],
    *["i1", "i4", "i8", "ui8", "i16", "i32", "i32", "ui32", "i64", "ui64", "i0", "i128"],
    *["complex<f32>", "!tf_type.string", "!tf_type.resource", "!tf_type.variant"],
    "!quant.uniform<i8:f32, 0.5:-3>",
    "!quant.uniform<u8:f32, 1.0e-30:255>",
    "!quant.uniform<i16:f32, 1.0e30>",
    "!quant.uniform<i8:f32:0, {0.5, 0.25}>",
    "!quant.uniform<i4:f32:3, {0.5}>",
]

_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*"|[%@#!^]?[\w.$]+|\S')
_NUMBER = re.compile(r"(?<![A-Za-wyz_%#\d])-?\d+(?:\.\d*(?:e[-+]?\d+)?)?")
_STRING = re.compile(r'(?<=")[^"\n]*(?="(?:[,\]}) \n]|$))')
_LINE = re.compile(r".*\n")
_GROUP = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>")
_TENSOR = re.compile(r"tensor<((?:[\d?*]+x)*)((?:[^<>]|<[^<>]*>)+)>")
_GENERIC_OP = re.compile(r'"tfl\.\w+"(?=\()')
_VALUE = re.compile(r"%[\w#]+")
_ENTRY = re.compile(r"\w+ = [^,{}\n]+,?")


def _somewhere(pattern):
    """Make a mutation of a function that gives the replacement for one match of `pattern`."""

    def decorate(replacement):
        def mutation(rng, text, other):
            if not (matches := list(pattern.finditer(text))):
                return text
            found = rng.choice(matches)
            pool = [each[0] for each in rng.choice([matches, [*pattern.finditer(other), found]])]
            return text[: found.start()] + replacement(rng, found[0], pool) + text[found.end() :]

        return mutation

    return decorate


def _splice(rng, old, pool):
    new = rng.choice(pool)
    return rng.choice(["", new, new, old + new, old + old])


def edge_integer(rng):
    return rng.choice(EDGE_INTEGERS[: rng.choice([8, None])])


@_somewhere(_NUMBER)
def _number(rng, old, pool):
    if rng.random() < (0.7 if "." in old else 0.1):
        return rng.choice(_ODD_NUMBERS)
    return str(edge_integer(rng))


@_somewhere(_STRING)
def _string(rng, old, pool):
    odd = rng.choice(ODD_STRINGS + _ESCAPES)
    return rng.choice([odd, old + odd, rng.choice(pool)])


@_somewhere(_TOKEN)
def _noise(rng, old, pool):
    return rng.choice([old, ""]) + rng.choice(_RAW) * rng.choice([1, 1, 1, 3000])


@_somewhere(_GROUP)
def _nest(rng, old, pool):
    depth = rng.choice([1, 2, 70, 3000])
    opening = old[0] + (rng.choice(["", "a = ", "a: "]) if old[0] == "{" else "")
    return rng.choice([old[0] + old[-1], opening * depth + old + old[-1] * depth])


def _truncate(rng, text, other):
    return text[: rng.randrange(len(text) + 1)]


@_somewhere(_GENERIC_OP)
def _rename_op(rng, old, pool):
    return rng.choice([f'"{rng.choice(sorted(OPS))}"', rng.choice(pool)])


def _retype(rng, text, other):
    """Change a type wherever it is written, so that the text still verifies."""
    if not (matches := list(_TENSOR.finditer(text))):
        return text
    found = rng.choice(matches)
    sizes, element = found[1].split("x")[:-1], found[2]
    at, size = rng.randrange(len(sizes) + 1), rng.choice(["?", "0", str(abs(edge_integer(rng)))])
    match rng.randrange(8):
        case 0:
            return text.replace(f"{element}>", f"{rng.choice(ELEMENTS)}>")
        case 1 | 2:
            element = rng.choice(ELEMENTS)
        case 3:
            sizes = rng.choice([[], ["*"], sizes[::-1], ["?"] * len(sizes)])
        case 4:
            return re.sub(rf"(?<=[<x]){re.escape(rng.choice(sizes or '1'))}x", f"{size}x", text)
        case _:
            sizes[at : at + rng.randrange(2)] = [size] * rng.randrange(2)
    new = f"tensor<{'x'.join([*sizes, element])}>"
    return text.replace(found[0], rng.choice([new] * 20 + ["none", element]))


ANY_TEXT = [
    *(_somewhere(pattern)(_splice) for pattern in (_TOKEN, _LINE, _LINE, _GROUP)),
    *[_number] * 4,
    *[_string] * 2,
    _noise,
    _nest,
    _truncate,
]
MLIR = [
    *ANY_TEXT,
    *(_somewhere(pattern)(_splice) for pattern in (_VALUE, _ENTRY)),
    *[_number] * 4,
    *[_rename_op] * 3,
    *[_retype] * 10,
]


def mutate_text(rng, data, other, mutations=ANY_TEXT):
    text, donor = (each.decode(errors="surrogateescape") for each in (data, other))
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        text = rng.choice(mutations)(rng, text, donor)
    return text.encode(errors="surrogateescape")
