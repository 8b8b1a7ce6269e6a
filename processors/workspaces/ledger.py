"""The one row that a workspace rewrites with nearly every input."""

from dataclasses import dataclass, field, fields
from typing import Final

from flowbrake.processors.model.port import Json
from flowbrake.processors.tables.table import Table
from flowbrake.state.overlay import Live


@dataclass
class Ledger(Live):
    """Serial numbers, counts and cursors. A cursor spares a scan the deleted rows at the head of its range.

    Each field is stored in every workspace's row, so a guard that can do with a table of its own adds none here.
    """

    serial: int = 0  # of the last input that had an effect
    notices: int = 0
    timers: int = 0
    timer_cursor: str = ""  # no timer is earlier; empty if there is none
    unfinished: int = 0
    tickets: int = 0
    held: int = 0
    paced: int = 0
    paced_cursor: int = 0
    pace_timer: str = ""
    pacing: bool = False  # there is room for more paced starts than one slice could take
    breaker: str = "closed"
    breaker_timer: str = ""
    writes_until: int = 0  # no write is remembered beyond this
    queues: dict[str, list[int]] = field(default_factory=dict)  # [head, tail] of each that holds something
    queued_since: int = 0  # no input whose work is in those queues arrived earlier

    def to_row(self) -> Json:
        """orjson must not be given a compiled dataclass: it reads each number after freeing it."""
        return {name: getattr(self, name) for name in _FIELDS}


_FIELDS: Final = [each.name for each in fields(Ledger)]
LEDGERS: Final = Table[Ledger | Json]("L")  # the object itself, until its batch ends
