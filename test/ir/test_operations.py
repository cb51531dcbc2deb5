import numpy as np
from support.passes import verified

from tacopt.ir import F32, I8, Block, DenseAttr, IntegerType, Operation, tensor
from tacopt.text import print_ir


def test_uses_follow_edits():
    block = Block([F32, F32])
    x, y = block.arguments
    double = block.append(Operation("t.add", [x, x], [F32]))
    user = block.append(Operation("t.use", [double.result]))
    assert list(x.uses) == [(double, 0), (double, 1)]
    double.replace_with([y])
    assert (list(block), x.users, y.users) == ([user], [], [user])


def test_the_op_at_hand_may_be_erased_while_walking():
    module = verified('"t.a"() ({ "t.inner"() : () -> () }) : () -> ()\n"t.b"() : () -> ()')
    seen = []
    for op in module.walk():
        seen.append(op.name)
        if op.name == "t.a":
            op.erase()
    assert seen == ["builtin.module", "t.a", "t.b"]


def test_a_clone_shares_no_values_or_blocks():
    module = verified("""func.func @f(%x: i1) {
          "t.branch"()[^second] : () -> ()
        ^first:
          "t.use"(%late) : (i1) -> ()
          return
        ^second:
          %late = "t.make"(%x) : (i1) -> i1
          "t.branch"()[^first] : () -> ()
        }""")
    copy, text = module.clone(), print_ir(module)
    module.erase()
    assert print_ir(copy) == text


def test_equal_types_are_one_object():
    assert tensor([2, np.int64(3)], IntegerType(8)) is tensor((2, 3), I8)


def test_weights_are_not_copied():
    weights = np.arange(6, dtype=np.float32)
    assert np.shares_memory(DenseAttr.of(weights, F32).reshaped([2, 3]).array(), weights)


def test_a_splat_equals_its_expansion_and_zeros_keep_their_sign():
    splat = DenseAttr.of(np.broadcast_to(0.0, [3]), F32)
    assert len(splat.data) == 4
    assert {splat} == {DenseAttr.of([0.0] * 3, F32)} != {DenseAttr.of([-0.0] * 3, F32)}
