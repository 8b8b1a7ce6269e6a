"""Deletes what the guards no longer need.

An expiring row is a mapping whose `x` is the time from which nobody needs it. Its key is noted once, in the index of
that minute. The sweep deletes it then or, if it has been renewed, notes it again. A pack is noted in place of its rows.
Readers check times themselves, so no verdict depends on when the sweep ran. A row without `x` stays.
"""

from typing import Final

from flowbrake.processors.model.limits import EXPIRY_GRACE, SWEEP_ROWS
from flowbrake.processors.model.port import Json
from flowbrake.processors.tables import keys
from flowbrake.processors.tables.minutes import EXPIRES, Minutes
from flowbrake.processors.tables.packs import PACKS_LETTER, Packs
from flowbrake.state.overlay import Overlay

SUMMARIES_LETTER: Final = "9"  # by bucket; only format 1 has them
ROWS_FOR_A_PACK: Final = 8  # what it costs to delete one


class Expiry:
    def __init__(self, state: Overlay, indexed: bool) -> None:
        self._state = state
        self.minutes = Minutes(state, indexed)
        self.packs = Packs(state, self.minutes)

    def keep(self, key: str, row: Json, until: int) -> None:
        """Stores the row until then at least."""
        expires: int | None = row.get(EXPIRES)
        if expires is None:
            self.minutes.note(key, until)
            row[EXPIRES] = until
            self._state.cool_soon(key)
        elif until > expires:
            row[EXPIRES] = until
        self._state.put(key, row)

    def savepoint(self) -> None:
        self.packs.end_piece()
        self.packs.savepoint()
        self.minutes.savepoint()

    def is_due(self, horizon: int) -> bool:
        return self.minutes.may_have_ended(horizon - EXPIRY_GRACE)

    def sweep(self, horizon: int) -> None:
        """One slice. No input that is still to come is older than `horizon`."""
        self.packs.end_piece()
        done, moment = 0, horizon - EXPIRY_GRACE
        while done < SWEEP_ROWS and (noted := self.minutes.take_ended(moment)) is not None:
            done += len(noted) + 1
            for key in noted:
                if key[0] == PACKS_LETTER:
                    self.packs.drop(key)
                    done += ROWS_FOR_A_PACK - 1
                else:
                    self._look_at(key, moment)
            if self._state.get(summary := SUMMARIES_LETTER + keys.number(self.minutes.first_bucket)) is not None:
                self._state.delete_unordered(summary)

    def _look_at(self, key: str, moment: int) -> None:
        row: Json | None = self._state.get(key)
        if row is not None and EXPIRES in row:
            expires: int = row[EXPIRES]
            if expires <= moment:
                self.packs.forget(key)
                self._state.delete_unordered(key)
            else:
                self.minutes.note(key, expires)
