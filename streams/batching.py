"""How much work one batch may do in any runtime, so that commits, the watchdog and the neighbours get their turn.

A unit of work is some 10 to 20 microseconds. Inputs are measured by `Engine.excess`, so ordinary ones end no batch.
"""

from typing import Final

from flowbrake.processors.engine import Engine

BATCH_UNITS: Final = 10_000
# For each lane that shares a batch with regular input, and for stored work. Fresh input waits for these.
SHARE_UNITS: Final = 3000


def do_stored_work(engine: Engine, slices: int) -> None:
    """Up to so many slices of what is due, and fewer where they are costly."""
    limit = engine.spent + SHARE_UNITS
    for _ in range(slices):
        if not engine.has_work or engine.spent >= limit:
            return
        engine.work()
