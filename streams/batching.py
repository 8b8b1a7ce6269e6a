"""How much work one batch may do in any runtime, so that commits, the watchdog and the neighbours get their turn.

A unit of work is some 10 to 20 microseconds. Inputs are measured by `Engine.excess`, so ordinary ones end no batch.
"""

from typing import Final

from flowbrake.processors.engine import Engine

BATCH_UNITS: Final = 10_000
# For each lane that shares a batch with regular input, and for stored work. Fresh input waits for these.
SHARE_UNITS: Final = 3000
# An input or a slice that costs this much has kept the neighbours waiting.
LONG_UNITS: Final = 5000
LONGEST_REST_MS: Final = 5000  # so that a partition with hours of input to take still serves its costly workspaces


class StoredWork:
    """Gives stored work its share of each batch.

    After a long piece of work, no rest ends until the input that queued up meanwhile is committed. So a neighbour waits
    for one such piece, and the costly workspace's own input moves into its backlog instead of blocking the lane.
    """

    def __init__(self) -> None:
        self._was_long = False
        self._long_ended = 0
        self._ends_rests = True

    def begin_batch(self, now: int, taken_until: int) -> None:
        """Earlier batches have all the regular input that arrived by `taken_until`."""
        if self._was_long:
            self._was_long, self._long_ended = False, now
        self._ends_rests = taken_until >= self._long_ended or not 0 <= now - self._long_ended < LONGEST_REST_MS

    def note_long_piece(self) -> None:
        self._was_long, self._ends_rests = True, False

    def do(self, engine: Engine, slices: int) -> None:
        """Up to so many slices of what is due, and fewer where they are costly."""
        limit = engine.spent + SHARE_UNITS
        for _ in range(slices):
            if not engine.has_work or (before := engine.spent) >= limit:
                return
            engine.work(ends_rests=self._ends_rests)
            if engine.spent - before >= LONG_UNITS:
                self.note_long_piece()
