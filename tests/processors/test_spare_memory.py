"""Partitions share the process's spare memory for definitions, and none can keep the others from it."""

import gc

from flowbrake.processors.definitions.spare_memory import Loan
from flowbrake.processors.model.limits import SPARE_DEFINITION_BYTES as SPARE


def test_a_partition_takes_what_is_free_and_comes_down_to_its_share_when_another_needs_some():
    gc.collect()
    first, second = Loan(), Loan()
    assert (first.renew(2 * SPARE), second.renew(-1)) == (SPARE, 0)
    assert (second.renew(SPARE), first.renew(SPARE)) == (SPARE // 2, SPARE // 2)
    del second
    assert first.renew(SPARE) == SPARE
