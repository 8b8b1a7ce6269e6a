"""Which workspace of a partition gets the next slice: the one that is due first and, of equals, has waited longest."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from sortedcontainers import SortedList

from flowbrake.processors.model.limits import EVERY
from flowbrake.processors.model.values import digest
from flowbrake.processors.tables.table import OrderedTable, Owner


class Entry(NamedTuple):
    due: int
    turn: int
    workspace: str
    reached: int
    """The time up to which its work is done."""


ENTRIES: Final = OrderedTable("A", Entry)  # by the digest of a workspace


class Agenda:
    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        entries = [ENTRIES.require(owner, key) for key in ENTRIES.scan(owner, ENTRIES.key(""), EVERY)]
        self._entries = {entry.workspace: entry for entry in entries}
        self._queue = SortedList(entries)
        self.next_due = self._queue[0].due if entries else None

    def first(self) -> str:
        return self._queue[0].workspace

    def due_by(self, clock: int) -> Iterator[Entry]:
        return self._queue.irange(maximum=Entry(clock + 1, 0, "", 0))

    def reached(self, clock: int) -> int:
        """The time of the workspace that is furthest behind."""
        return min((entry.reached for entry in self.due_by(clock)), default=clock)

    def covers(self, workspace: str, due: int, reached: int, clock: int) -> bool:
        """Whether its entry gets it a slice in time, and keeps the sweep from the rows that its work may yet read."""
        entry = self._entries.get(workspace)
        return entry is not None and (entry.due == due or max(entry.due, due) <= clock) and entry.reached <= reached

    def set(self, workspace: str, entry: Entry | None) -> None:
        key = ENTRIES.key("", digest(workspace))
        old = self._entries.pop(workspace, None)
        if old is not None:
            self._queue.remove(old)
            ENTRIES.delete(self._owner, key)
        if entry is not None:
            self._entries[workspace] = entry
            self._queue.add(entry)
            ENTRIES.add(self._owner, key, entry)
        self.next_due = self._queue[0].due if self._queue else None
