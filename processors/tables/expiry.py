"""Deletes what the guards no longer need.

An expiring row is a mapping whose `x` is the time from which nobody needs it. Its key is noted once, in the index of
that minute. The sweep deletes it then or, if it has been renewed, notes it again. Readers check times themselves, so no
verdict depends on when the sweep ran. A row without `x` stays.
"""

from collections.abc import Callable
from typing import Any, Final

from flowbrake.processors.model.limits import EXPIRY_BUCKET, EXPIRY_CHUNK, EXPIRY_GRACE, SWEEP_ROWS
from flowbrake.processors.model.port import Json
from flowbrake.processors.tables import keys
from flowbrake.state.overlay import Overlay

INDEX_LETTER: Final = "E"  # by bucket and chunk
EXPIRES: Final = "x"
NEVER: Final = 1 << 62


class Expiry:
    def __init__(self, state: Overlay, indexed: bool) -> None:
        self._state = state
        self.indexed = indexed
        self._open: dict[int, list[Any]] = {}  # for each bucket: [full chunks so far, key, key, …]
        self._first_bucket = 0  # none is earlier

    def keep(self, key: str, row: Json, until: int) -> None:
        """Stores the row until then at least."""
        expires: int | None = row.get(EXPIRES)
        if expires is None:
            row[EXPIRES] = until
            self._state.cool_soon(key)
            if self.indexed:
                self._note(key, until)
        elif until > expires:
            row[EXPIRES] = until
        self._state.put(key, row)

    def savepoint(self) -> None:
        self._open = {}

    def _note(self, key: str, until: int) -> None:
        bucket = until // EXPIRY_BUCKET + 1
        chunk = self._open.get(bucket)
        if chunk is None:
            chunk = self._open_bucket(bucket)
        chunk.append(key)
        if len(chunk) > EXPIRY_CHUNK:
            self._state.insert(INDEX_LETTER + keys.number(bucket) + keys.number(chunk[0]), chunk.copy())
            chunk[:] = [chunk[0] + 1]

    def _open_bucket(self, bucket: int) -> list[Any]:
        key = INDEX_LETTER + keys.number(bucket) + "~"  # sorts last, so that it is the last of its bucket to be swept
        chunk: list[Any] | None = self._state.get(key)
        if chunk is None:
            chunk = [0]
            self._state.insert(key, chunk)
        else:
            self._state.put_in_order(key, chunk)
        self._open[bucket] = chunk
        self._first_bucket = min(self._first_bucket, bucket)
        return chunk

    def strike(self, key: str, is_gone: Callable[[str], bool]) -> None:
        """Takes keys out of one chunk of the index."""
        chunk: list[Any] = self._state.get(key)
        kept = [noted for noted in chunk[1:] if not is_gone(noted)]
        if len(kept) < len(chunk) - 1:
            chunk[1:] = kept
            self._state.put_in_order(key, chunk)

    def is_due(self, horizon: int) -> bool:
        return self._first_bucket * EXPIRY_BUCKET <= horizon - EXPIRY_GRACE

    def sweep(self, horizon: int) -> None:
        """One slice. No input that is still to come is older than `horizon`."""
        state, done = self._state, 0
        while done < SWEEP_ROWS and self.is_due(horizon):
            found = state.scan(INDEX_LETTER, 1, keys.number(self._first_bucket))
            self._first_bucket = int(found[0][1 : 1 + keys.NUMBER_WIDTH], 16) if found else NEVER
            if not self.is_due(horizon):
                return
            noted = state.get(found[0])[1:]
            state.delete(found[0])
            self._open.pop(self._first_bucket, None)
            done += len(noted) + 1
            for key in noted:
                row = state.get(key)
                if row is None or EXPIRES not in row:
                    continue
                if row[EXPIRES] <= horizon - EXPIRY_GRACE:
                    state.delete(key)
                else:
                    self._note(key, row[EXPIRES])
