"""Functions for tests, sketched with the builder so that nobody has to spell out result types."""

from tacopt.dialects import func
from tacopt.ir import Operation, Value, tensor
from tacopt.rewrites.builder import Builder
from tacopt.text import parse, print_ir


class Sketch(Builder):
    """Builds `@main`. Lists and integers among an op's operands become 32-bit constants."""

    def __init__(self):
        super().__init__(Operation("sketch"))
        self.arguments = []

    def input(self, shape, element):
        self.arguments.append(Operation("argument", (), [tensor(shape, element)]).result)
        return self.arguments[-1]

    def ops(self, name, operands, like, /, **attributes):
        values = [each if isinstance(each, Value) else self.integers(each) for each in operands]
        return super().ops(name, values, like, **attributes)

    def text(self, *results):
        """The module that returns `results`. This uses the sketch up."""
        arguments = ", ".join(f"%arg{i}: {each.type}" for i, each in enumerate(self.arguments))
        types = ", ".join(str(result.type) for result in results)
        module = parse(f"func.func @main({arguments}) -> ({types}) {{\n  return\n}}")
        body = func.symbol_table(module)["main"].body
        (end,) = body
        for op in self.built:
            end.insert_before(op)
        end.set_operands(results)
        for placeholder, argument in zip(self.arguments, body.arguments):
            placeholder.replace_uses_with(argument)
        return print_ir(module)
