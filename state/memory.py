"""A store that lives and dies with the process."""

from collections.abc import Iterator

from sortedcontainers import SortedDict

from flowbrake.state.pack_index import PackIndex
from flowbrake.state.store import Changes


class MemoryStore:
    def __init__(self) -> None:
        self._rows: SortedDict[bytes, bytes] = SortedDict()
        self.pack_index = PackIndex(self.get, self.scan)

    def get(self, key: bytes) -> bytes | None:
        return self._rows.get(key)

    def scan(self, start: bytes, end: bytes) -> Iterator[tuple[bytes, bytes]]:
        return ((key, self._rows[key]) for key in self._rows.irange(start, end, inclusive=(True, False)))

    def write(self, changes: Changes, *, sync: bool = False) -> None:
        self.pack_index.follow(changes)
        for key, value in changes.items():
            if value is None:
                self._rows.pop(key, None)
            else:
                self._rows[key] = value

    def purge(self, erasures: int) -> None:
        """It has no files."""

    def close(self) -> None:
        self._rows.clear()
