"""Random modules that use most of the syntax, spelled loosely."""

import math

INTEGERS = ["i1", "i4", "i8", "ui8", "si16", "i32", "i64", "index"]
FLOATS = ["f16", "bf16", "f32", "f64"]
NAMES = ["a", "b.c", "_d$", "dense", "loc", "true", '"two words"', '"\\00é"']
STRINGS = ['""', '"a//b"', '"}>)"', '"\\"\\\\\\n"', '"0x12"', '"é"', '"%0"']


class RandomModule:
    def __init__(self, random):
        self.random, self.pick = random, random.choice
        self.count = 0

    def some(self, make, most=3, least=0):
        return [make() for _ in range(self.random.randint(least, most))]

    def listed(self, items):
        return self.pick([", ", ",", " ,\n", ", // a, > } comment\n"]).join(items)

    def number(self, element):
        if element in FLOATS:
            digits = self.random.randint(1, 17)
            return f"{self.random.gauss(0, 1) * 10 ** self.random.randint(-9, 9):.{digits}e}"
        if element == "i1":
            return self.pick(["true", "false"])
        return str(self.random.randint(0 if element[0] == "u" else -8, 7))

    def nested(self, shape, element):
        if not shape:
            return self.number(element)
        return f"[{self.listed(self.nested(shape[1:], element) for _ in range(shape[0]))}]"

    def dense(self):
        element = self.pick(INTEGERS + FLOATS)
        shape = self.pick([(), (0,), (1,), (3,), (2, 1, 2), (101,)])
        is_list = math.prod(shape) and self.random.random() < 0.7
        literal = self.nested(shape if is_list else (), element)
        return f"dense<{literal}> : tensor<{''.join(f'{n}x' for n in shape)}{element}>"

    def element(self):
        def scale():
            return f"{self.random.uniform(1e-4, 2):.12f}:{self.random.randint(0, 2)}"

        quantized = [
            f"!quant.uniform<i8:f32, {scale()}>",
            f"!quant.uniform<u8<1:255>:f32:0, {{{scale()}, {scale()}}}>",
        ]
        return self.pick([*INTEGERS, *FLOATS, *quantized, "complex<f32>", "!t.x<a<b>>", "!t<y>"])

    def type(self):
        sizes = "".join(self.some(lambda: self.pick(["?x", "0x", "2x", "10 x "])))
        tensors = [f"tensor<{sizes}{self.element()}>", f"tensor<*x{self.element()}>"]
        return self.pick([*tensors, *tensors, self.element(), "none", "tuple<i1, f32>"])

    def attribute(self, depth=2):
        scalar = self.pick(INTEGERS[1:] + FLOATS)
        makers = [
            self.dense,
            self.type,
            lambda: f"{self.number(scalar)} : {scalar}",
            lambda: self.number(self.pick(["i1", "i64", "f64"])),
            lambda: self.pick([*STRINGS, "unit", "@f::@g", '@"x y"', "#t.z<(a) -> b>", "#one"]),
            lambda: f"array<i32: {self.listed(self.some(lambda: self.number('i32'), least=1))}>",
            lambda: f"[{self.listed(self.some(lambda: self.attribute(depth - 1)))}]",
            lambda: self.dictionary(depth - 1),
        ]
        return self.pick(makers if depth else makers[:-2])()

    def dictionary(self, depth=2):
        names = self.random.sample(NAMES, self.random.randint(0, 3))
        return f"{{{self.listed(f'{name} = {self.attribute(depth)}' for name in names)}}}"

    def location(self, depth=2):
        makers = [
            lambda: self.pick(["unknown", '"m.py":3:4', *STRINGS[1:]]),
            lambda: f"fused[{self.listed(self.some(lambda: self.location(depth - 1)))}]",
            lambda: f"callsite({self.location(depth - 1)} at {self.location(depth - 1)})",
            lambda: f'"name"({self.location(depth - 1)})',
        ]
        return self.pick(makers if depth else makers[:1])()

    def name(self):
        self.count += 1
        return f"%{self.pick(['', 'v', 'a.b-'])}{self.count}"

    def block(self, label, visible, depth):
        arguments = self.some(lambda: (self.name(), self.type()), 2)
        visible = [*visible, *arguments]
        header = self.listed(f"{name}: {type} loc({self.location()})" for name, type in arguments)
        return f"^{label}({header}):\n" + "".join(self.some(lambda: self.op(visible, depth)))

    def region(self, visible, depth):
        labels = [f"b{n}" for n in range(self.random.randint(0, 3))]
        text = ""
        for label in labels:
            targets = self.some(lambda: "^" + self.pick(labels[1:])) if labels[1:] else []
            successors = f"[{self.listed(targets)}]" if targets else ""
            text += f'{self.block(label, visible, depth)}"t.end"(){successors} : () -> ()\n'
        return f"{{\n{text}}}"

    def op(self, visible, depth):
        name, end = self.name(), f" loc({self.location()})\n"
        if self.random.random() < 0.2:
            return f"{name} = arith.constant {self.pick(['1 : i8', 'true', '0.5', '#one'])}{end}"
        operands = self.some(lambda: self.pick(visible)) if visible else []
        results = self.some(self.type)
        text = f"{name}:{len(results)} = " if results else ""
        text += f'"t.op"({self.listed(value for value, _ in operands)})'
        text += self.pick(["", f" <{self.dictionary()}>"])
        if regions := self.some(lambda: self.region(visible, depth - 1), 2) if depth else []:
            text += f" ({self.listed(regions)})"
        inputs = self.listed(type for _, type in operands)
        visible += [(f"{name}#{number}", type) for number, type in enumerate(results)]
        return f"{text} {self.dictionary()} : ({inputs}) -> ({self.listed(results)}){end}"

    def text(self):
        bodies = self.some(lambda: "".join(self.op([], 2) for _ in range(2)), 2, least=1)
        functions = (f"func.func @f{n}() {{\n{body}return\n}}\n" for n, body in enumerate(bodies))
        return "#one = 1 : i32\n" + "".join(functions)
