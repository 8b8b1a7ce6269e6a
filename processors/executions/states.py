"""The states of an execution, and the moves between them.

An execution is *active* only while the engine has it in hand: on its way through the guards, or running steps. That
state is never stored or logged. Before the engine turns to other work, each active execution has become either

- *parked*: stored, with the timer and the index rows by which it will be found again. It is `waiting` for a time or
  an event, `held` by a guard, or `paused_by_failure` until an admin restarts it; or
- *finished*: logged for the last time, and forgotten.

Every move out of `active`, and every move to a finished state, writes one log entry. `lifecycle` makes the moves, and
checks each against the table.
"""

from typing import Final

ACTIVE: Final = ""
WAITING: Final = "waiting"
HELD: Final = "held"
PAUSED: Final = "paused_by_failure"
COMPLETED: Final = "completed"
FAILED: Final = "failed"
CANCELED: Final = "canceled"
SKIPPED: Final = "skipped"

PARKED: Final = (WAITING, HELD, PAUSED)
FINISHED: Final = (COMPLETED, FAILED, CANCELED, SKIPPED)

MOVES: Final[dict[str, tuple[str, ...]]] = {
    ACTIVE: (*PARKED, *FINISHED),
    WAITING: (
        ACTIVE,
        CANCELED,
        SKIPPED,
    ),  # it wakes; is canceled; or, before it has begun, is replaced by a later start
    HELD: (ACTIVE, CANCELED),  # it is released, perhaps to be held for another reason; or is canceled or expires
    PAUSED: (ACTIVE, CANCELED),  # it is restarted; or is canceled or expires
    COMPLETED: (),
    FAILED: (),
    CANCELED: (),
    SKIPPED: (),
}


def check_move(before: str, after: str) -> None:
    if after not in MOVES[before]:
        raise RuntimeError(f"an execution can't go from {before or 'active'} to {after or 'active'}")
