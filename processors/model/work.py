"""Work is counted and never timed, so that a replay stops where the first run did. A unit takes some 10 µs."""

from typing import Final

from mypy_extensions import mypyc_attr

from flowbrake.processors.model.limits import UNIT_BYTES

TICKS_IN_A_UNIT: Final = 128  # a tick is one comparison, or one value of a JSON document


class OverBudget(Exception):
    pass


@mypyc_attr(acyclic=True, free_list_len=1)
class Meter:
    """Counts the ticks of conditions and filters."""

    __slots__ = ("last_folded", "limit", "ticks")

    def __init__(self, units: int) -> None:
        self.limit = units * TICKS_IN_A_UNIT
        self.ticks = 0
        self.last_folded: tuple[str, str] | None = None  # a text that is paid for, and the same without case

    def reserve(self, ticks: int) -> None:
        """Before a search, whose cost the event decides. What a definition alone decides is bounded by its size."""
        if ticks and self.ticks + ticks > self.limit:
            raise OverBudget
        self.ticks += ticks

    @property
    def units(self) -> int:
        return self.ticks // TICKS_IN_A_UNIT


def count_values(document: bytes) -> int:
    """In JSON, roughly."""
    return document.count(b",") + document.count(b"{") + document.count(b"[")


def weigh(document: bytes) -> int:
    """The units that it takes to go through this JSON once. Nothing for the usual small one."""
    size = len(document)
    return 0 if size < UNIT_BYTES else size // UNIT_BYTES + count_values(document) // TICKS_IN_A_UNIT
