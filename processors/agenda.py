"""Which workspace of a partition gets the next slice: the one that is due first and, of equals, has waited longest."""

from sortedcontainers import SortedList

from flowbrake.processors import keys
from flowbrake.processors.model.values import digest
from flowbrake.state.overlay import Overlay

Entry = tuple[int, int, str, int]
"""(when it wants a slice, its turn, the workspace, the time that its work has reached)"""


class Agenda:
    def __init__(self, state: Overlay) -> None:
        self._state = state
        entries: list[Entry] = [tuple(state.get(key)) for key in state.scan(keys.AGENDA, 1 << 62)]
        self._entries = {entry[2]: entry for entry in entries}
        self._queue = SortedList(entries)
        self.next_due: int | None = self._queue[0][0] if entries else None

    def first(self) -> str:
        return self._queue[0][2]

    def reached(self, clock: int) -> int:
        """The time of the workspace that is furthest behind."""
        return min((entry[3] for entry in self._queue.irange(maximum=(clock + 1, 0, "", 0))), default=clock)

    def covers(self, workspace: str, due: int, reached: int, clock: int) -> bool:
        """Whether its entry gets it a slice in time, and keeps the sweep from the rows that its work may yet read."""
        entry = self._entries.get(workspace)
        return entry is not None and (entry[0] == due or max(entry[0], due) <= clock) and entry[3] <= reached

    def set(self, workspace: str, entry: Entry | None) -> None:
        key = keys.AGENDA + digest(workspace)
        old = self._entries.pop(workspace, None)
        if old is not None:
            self._queue.remove(old)
            self._state.delete(key)
        if entry is not None:
            self._entries[workspace] = entry
            self._queue.add(entry)
            self._state.insert(key, entry)
        self.next_due = self._queue[0][0] if self._queue else None
