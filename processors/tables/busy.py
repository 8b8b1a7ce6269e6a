"""A row that nearly every event reads and changes, such as a counter. Its owner holds on to it."""

from typing import Generic, cast

from flowbrake.processors.tables.minutes import EXPIRES, NEVER
from flowbrake.processors.tables.table import ExpiringTable, Owner, Row
from flowbrake.state.overlay import Kept

_NOT_READ = Kept("", {})
_NOT_READ.end()


class BusyRow(Generic[Row]):
    """Of an `ExpiringTable`. It may be deleted by its key, but is changed only through this."""

    def __init__(self, table: ExpiringTable[Row], scope: str) -> None:
        self.key = table.key(scope)
        self._kept = _NOT_READ

    def _current(self, owner: Owner) -> Kept:
        if not self._kept.is_current:
            self._kept = owner.overlay.kept(self.key)
            self._kept.until = self._kept.row.get(EXPIRES, NEVER)
        return self._kept

    def edit(self, owner: Owner) -> Row:
        """As it is stored, or empty."""
        return cast("Row", self._current(owner).row)

    def has_run_out(self, owner: Owner, now: int) -> bool:
        return now >= self._current(owner).until

    def keep(self, owner: Owner, until: int) -> None:
        """Stores it until then at least."""
        kept = self._current(owner)
        if kept.until == NEVER:
            owner.expiry.minutes.note(self.key, until)
        if kept.until == NEVER or until > kept.until:
            kept.until = kept.row[EXPIRES] = until
        owner.overlay.put_kept(kept)

    def save(self, owner: Owner) -> None:
        """With the time that it has."""
        owner.overlay.put_kept(self._current(owner))

    def empty(self, owner: Owner) -> None:
        """Of one that is stored."""
        kept = self._current(owner)
        kept.row.clear()
        kept.row[EXPIRES] = kept.until
        self.save(owner)
