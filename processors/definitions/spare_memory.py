"""The memory for compiled definitions that the partitions of one process share. No decision depends on who has it."""

from typing import Final
from weakref import WeakKeyDictionary

from flowbrake.processors.model.limits import SPARE_DEFINITION_BYTES

_LENT: Final["WeakKeyDictionary[Loan, int]"] = WeakKeyDictionary()


class Loan:
    """One partition's part. It ends when nothing refers to it."""

    def renew(self, wanted: int) -> int:
        """What is free, or else an equal share, to which the others come down as they renew theirs."""
        others = [lent for loan, lent in _LENT.items() if loan is not self and lent]
        most = max(SPARE_DEFINITION_BYTES - sum(others), SPARE_DEFINITION_BYTES // (len(others) + 1))
        _LENT[self] = max(0, min(wanted, most))
        return _LENT[self]
