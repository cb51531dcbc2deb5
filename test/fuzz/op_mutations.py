"""Changes to a module's ops that leave it valid, however little sense it then makes."""

from contextlib import suppress

from fuzz.text_mutations import ELEMENTS, MLIR, edge_integer, mutate_text

from tacopt.dialects import OPS, func, is_compute, kinds, spec_of
from tacopt.dialects.shapes import infer_shapes
from tacopt.ir import FunctionType, Operation
from tacopt.text import parse, print_ir

_PLAIN_OPS = sorted(
    name for name, spec in OPS.items() if not (spec.regions or spec.constant or spec.terminator)
)
_SETTINGS = {
    kinds.BOOL: [False, True],
    kinds.INT: [0, 1, 1, 1, 2, 2, 3, 4, -1, -1, -2, -5, 255, 2**31 - 1, -(2**31)],
    kinds.LONG: [0, 1, 2, -1, 2**63 - 1],
    kinds.FLOAT: [0.0, 1.0, -1.0, 1e38, float("inf"), float("nan")],
    kinds.LONGS: [[], [0], [1, 1], [-1, 7]],
    kinds.STRING: ["", "main"],
    kinds.ACTIVATION: ["NONE", "RELU", "TANH", "SIGN_BIT"],
    kinds.PADDING: ["SAME", "VALID"],
    kinds.WEIGHTS_FORMAT: ["DEFAULT", "SHUFFLED4x16INT8"],
    kinds.MIRROR_MODE: ["REFLECT", "SYMMETRIC"],
}
_SIZES = [0, 1, 1, 1, 2, 2, 2, 3, 4, 4, 8, -1, 10**6, 2**31]


def _odd_type(rng, like):
    """`like`, with another shape or element."""
    shape, element = list(like.shape or ()), str(like.element)
    match rng.randrange(6):
        case 0 | 1:
            element = rng.choice([*ELEMENTS, *["i32"] * 8])
        case 2:
            shape = rng.choices(_SIZES, k=rng.choice([0, 0, 1, 1, 2, 2, 3, 4, 5, 7]))
        case 3 if shape:
            shape[rng.randrange(len(shape))] = rng.choice(_SIZES)
        case 4:
            return rng.choice(["none", f"tensor<*x{element}>", f"tensor<{element}>", element])
    return f"tensor<{''.join(f'{size}x' for size in shape).replace('-1', '?')}{element}>"


def _new_operand(rng, op, like):
    """A new constant or argument."""
    (made,) = parse(f'%0 = "t.made"() : () -> {_odd_type(rng, like)}').body
    type = made.result.type
    if rng.random() < 0.4 or type.size is None or type.shape is None:
        return op.parent.add_argument(type)
    numbers = [rng.choice([0, 1, 2, -1, edge_integer(rng)]) for _ in range(min(type.size, 8))]
    literal = f"{numbers[0]}" if numbers else ""
    if len(type.shape) == 1 and type.size <= 8:
        literal = str(numbers)
    if type.is_float and numbers:
        literal = rng.choice(["0.0", "1.0", "-1.0", "2.5", "1.0e38"])
    head, stored = '"tfl.pseudo_const"() {', type
    if type.quantization:
        head = f'"tfl.pseudo_qconst"() {{qtype = {type}, '
        stored = type.with_element(type.quantization.storage)
    (constant,) = parse(f"%0 = {head}value = dense<{literal}> : {stored}}} : () -> {type}").body
    op.insert_before(constant := constant.clone())
    return constant.result


def _change_operand(rng, op):
    operands = list(op.operands)
    at = rng.randrange(len(operands))
    operands[at] = _new_operand(rng, op, operands[at].type)
    if spec_of(op).operands is None and rng.random() < 0.5:
        operands = rng.choice([operands[:at], operands + operands[:1]])
    op.set_operands(operands)


def _hide_rank(rng, op):
    """Shape inference then checks nothing, and each rewrite is on its own."""
    operands = list(op.operands)
    at = rng.randrange(len(operands))
    operands[at] = op.parent.add_argument(operands[at].type.with_shape(None))
    op.set_operands(operands)


def _change_attribute(rng, op):
    name, spec = rng.choice(list(spec_of(op).attributes.items()))
    op.attributes[name] = spec.kind.make(rng.choice(_SETTINGS[spec.kind]))
    if not spec.required and rng.random() < 0.3:
        del op.attributes[name]


def _change_result(rng, op):
    (made,) = parse(f'%0 = "t.made"() : () -> {_odd_type(rng, op.results[0].type)}').body
    rng.choice(op.results).type = made.result.type


def _change_op(rng, op):
    spec = OPS[rng.choice([op.name, *rng.choices(_PLAIN_OPS, k=4)])]
    count = rng.randrange(5) if spec.operands is None else len(spec.operands)
    operands = list(op.operands[:count])
    while len(operands) < count:
        operands.append(_new_operand(rng, op, rng.choice(op.operands).type))
    types = [op.results[0].type] * (rng.randrange(4) if spec.results is None else spec.results)
    attributes = {
        name: op.attributes.get(name) or each.kind.make(rng.choice(_SETTINGS[each.kind]))
        for name, each in spec.attributes.items()
        if each.required
    }
    op.insert_before(new := Operation(spec.name, operands, types, attributes))
    for old, result in zip(op.results, new.results):
        old.replace_uses_with(result)


def _make_types_agree(function):
    """Rewrites decline an op whose result has the wrong shape, and so would see little."""
    for op in function.walk():
        for result, shape in zip(op.results, _inferred_shapes(op)):
            result.type = result.type.with_shape(shape)
    arguments, results = function.body.arguments, function.body.last.operands
    types = (tuple(value.type for value in values) for values in (arguments, results))
    function.attributes["function_type"] = FunctionType(*types)
    for name in "arg_attrs", "tf.entry_function":
        function.attributes.pop(name, None)


def _inferred_shapes(op):
    with suppress(Exception):  # If this is a fault, the reader meets it too, and reports it.
        return infer_shapes(op) or ()
    return ()


def _mutate_ops(rng, data):
    module = parse(data.decode())
    function = rng.choice(list(func.functions(module)))
    op = rng.choice([op for op in function.walk() if is_compute(op) and op.operands])
    changes = [_change_operand] * 3 + [_hide_rank, _change_result]
    changes += [_change_attribute] * bool(spec_of(op).attributes)
    for change in rng.choices(changes, k=rng.choice([1, 1, 2, 3])):
        change(rng, op)
    if rng.random() < 0.25:
        _change_op(rng, op)
    _make_types_agree(function)
    text = print_ir(module)
    return (f"module {{\n{text}}}" if rng.random() < 0.03 else text).encode()


def mutate_mlir(rng, data, other):
    if rng.random() < 0.6:
        with suppress(Exception):  # Many changes do not suit the op, and many seeds have no ops.
            return _mutate_ops(rng, data)
    return mutate_text(rng, data, other, MLIR)
