"""The lowerings of layout and rank, against LiteRT."""

import pytest
from support.layouts import CASES, random_module
from support.needs import samples

from tacopt.dialects import is_compute
from tacopt.extend import check_lowering
from tacopt.rewrites.catalog import LOWERINGS

#: These leave the rank to other lowerings.
ANY_RANK = {
    "select_as_select_v2",
    "broadcast_operands",
    "strided_slice_at_own_rank",
    "integer_pad_as_concatenation",
}


@pytest.mark.parametrize("name", CASES)
def test_results_are_kept_and_the_work_is_done_at_rank_4(name):
    for seed in range(samples(40)):
        module = check_lowering(random_module(name, seed), LOWERINGS[name])
        work = [op for op in module.walk() if is_compute(op) and op.name != "tfl.reshape"]
        ranks = {max(type.rank for type in (*op.operand_types, *op.result_types)) for op in work}
        assert ranks <= {4} or name in ANY_RANK, seed
