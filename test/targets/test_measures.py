import math
import random
import struct

import pytest
from support.needs import samples
from support.probes import mlir_of

from tacopt.dialects import OPS, func
from tacopt.dialects.verifier import verify_against_table
from tacopt.errors import TacoptError
from tacopt.ir import F32, I32, NONE, Block, DenseAttr, Operation, tensor
from tacopt.planner.estimate import op_cost
from tacopt.targets import load_target
from tacopt.targets.measures import MEASURES
from tacopt.text import parse

CONV = "conv_2d f32[1,4,4,3] =f32[20,3,3,3] =f32[20] -> f32[1,4,4,20]"
GROUPED = "conv_2d f32[1,1,1,8] =f32[6,1,1,4] =f32[6] -> f32[1,1,1,6]"
MULTIPLYING = "depthwise_conv_2d f32[1,1,1,3] =f32[1,1,1,6] =f32[6] -> f32[1,1,1,6]"
DEPTHWISE = "depthwise_conv_2d f32[1,4,4,2] =f32[1,{0},{0},2] =f32[2] -> f32[1,4,4,2]"
SVDF = "svdf f32[3,5] =f32[8,5] =f32[8,7] =f32[4] =f32[3,56] -> f32[3,4] rank=2"
#: With a projection and layer normalization, and no input gate.
LSTM = (
    f"unidirectional_sequence_lstm f32[7,2,5] none {'=f32[4,5] ' * 3} none {'=f32[4,3] ' * 3}"
    f"{'none ' * 4} {'=f32[4] ' * 3} =f32[3,4] none =f32[2,3] =f32[2,4] none {'=f32[4] ' * 3}"
    "-> f32[7,2,3] time_major={}"
)


def last_op(probe):
    return func.functions(parse(mlir_of(probe)))[0].body.terminator.previous


@pytest.mark.parametrize(
    ("measure", "probe", "count"),
    [
        ("arithmetic", CONV, 2 * 16 * 27 * 20),
        ("arithmetic_by_16", CONV, 2 * 16 * 27 * 32),
        ("arithmetic_by_32", CONV, 2 * 16 * 27 * 32),
        ("arithmetic_by_64", CONV, 2 * 16 * 27 * 64),
        ("arithmetic_by_16", GROUPED, 2 * 2 * 16 * 4),
        ("arithmetic_by_16", MULTIPLYING, 2 * 3 * 16),
        ("weight_bytes", CONV, 4 * (20 * 27 + 20)),
        ("bytes", CONV, 4 * (48 + 20 * 27 + 20 + 320)),
        ("elements", CONV, 320),
        ("rows", CONV, 16),
        ("loops", CONV, 16 * 9),
        ("wide_arithmetic", DEPTHWISE.format(5), 0),
        ("wide_arithmetic", DEPTHWISE.format(7), 2 * 32 * 49),
        ("elements", "relu f32[?,5] -> f32[?,5]", 5),
        ("loops", "add f32[2,3,5] f32[2,3,5] -> f32[2,3,5]", 1),
        ("loops", "add f32[2,3,5] f32[] -> f32[2,3,5]", 1),
        ("loops", "add f32[2,3,5] f32[5] -> f32[2,3,5]", 6),
        ("loops", "add f32[2,3,5] f32[2,1,1] -> f32[2,3,5]", 2),
        ("loops", "concatenation f32[2,3,5] f32[2,3,5] -> f32[2,6,5] axis=1", 4),
        ("loops", "pack f32[2,3] f32[2,3] -> f32[2,3,2] axis=-1 values_count=2", 12),
        ("loops", "transpose f32[2,3,5] {[1,0,2]} -> f32[3,2,5]", 6),
        ("loops", "transpose f32[1,3,5] {[1,0,2]} -> f32[3,1,5]", 1),
        ("loops", "gather f32[2,9,5] i32[7] -> f32[2,7,5] axis=1", 14),
        ("loops", "broadcast_to f32[2,1,5] {[2,3,5]} -> f32[2,3,5]", 30 * 3),
        ("loops", "tile f32[2,1,5] {[1,3,1]} -> f32[2,3,5]", 1 + 2 * 3 + 2),
        ("loops", "arg_max f32[2,3,5] {2} -> i32[2,3]", 6),
        ("loops", "arg_max f32[2,3,5] {1} -> i32[2,5]", 30),
        ("rescaled_elements", "concatenation qi8[2,3] ri8[2,5] -> qi8[2,8] axis=1", 10),
        ("arithmetic", SVDF, 2 * 3 * (8 * 5 + 8 * 7)),
        ("gates", SVDF, 3 * 8),
        ("state_elements", SVDF, 3 * 56),
        ("arithmetic", LSTM.format("true"), 2 * 14 * (3 * 20 + 3 * 12 + 12)),
        ("gates", LSTM.format("true"), 14 * 3 * 4),
        ("normalized_gates", LSTM.format("true"), 14 * 3 * 4),
        ("products", LSTM.format("true"), 7 * 7),
        ("products", LSTM.format("false"), 14 * 7),
        ("batched_weights", LSTM.format("true"), 7 * (3 * 20 + 3 * 12 + 12)),
        ("batched_weights", LSTM.format("false"), 0),
        ("products", CONV, 0),
    ],
)
def test_counts(measure, probe, count):
    assert MEASURES[measure](last_op(probe)) == pytest.approx(count)


SHAPES = [None, (), (0,), (3,), (-1, 2), (2, 0, 3), (1, 2, 3, 4), (2**62,) * 20]


def odd_op(spec, rng):
    def type():
        return NONE if rng.random() < 0.1 else tensor(rng.choice(SHAPES), F32)

    def operand():
        if rng.random() < 0.8:
            return Block([type()]).arguments[0]
        value = DenseAttr.of([rng.randint(-9, 9) for _ in range(rng.randint(0, 5))], I32)
        return Operation("tfl.pseudo_const", (), [value.type], {"value": value}).result

    operands = [operand() for _ in spec.operands or range(rng.randint(0, 3))]
    results = [type() for _ in range(rng.randint(0, 2) if spec.results is None else spec.results)]
    op = Operation(spec.name, operands, results)
    for name, attribute in spec.attributes.items():
        for value in (rng.choice([-7, -1, 0, 2, 2**31 - 1]), "NONE", "SAME", "DEFAULT", "REFLECT"):
            try:
                if attribute.kind.accepts(made := attribute.kind.make(value)):
                    op.attributes.setdefault(name, made)
            except (TypeError, ValueError, AttributeError, struct.error):
                continue
    return op


def test_odd_ops_have_finite_costs():
    rng, devices, priced = random.Random(0), load_target("litert").devices.values(), set()
    for spec in (
        spec for spec in OPS.values() if spec.name.startswith("tfl.") and not spec.regions
    ):
        for op in (odd_op(spec, rng) for _ in range(samples(40))):
            try:
                verify_against_table(op, spec)
            except TacoptError:
                continue
            priced.add(op.name)
            assert all(0 <= op_cost(op, device) < math.inf for device in devices), op.name
    assert {"tfl.conv_2d", "tfl.max_pool_2d", "tfl.transpose", "tfl.split", "tfl.pack"} <= priced
