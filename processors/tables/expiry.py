"""Deletes what the guards no longer need.

An expiring row is a mapping whose `x` is the time from which nobody needs it. Its key is noted once, in the index of
that minute. The sweep deletes it then or, if it has been renewed, notes it again. Readers check times themselves, so no
verdict depends on when the sweep ran. A row without `x` stays.

The sweep reads only the rows that `renewals` knows to have changed. So every such change must come through here.
"""

from collections.abc import Callable
from typing import Any, Final

from flowbrake.processors.model.limits import EXPIRY_BUCKET, EXPIRY_CHUNK, EXPIRY_GRACE, SWEEP_ROWS
from flowbrake.processors.model.port import Json
from flowbrake.processors.tables import keys
from flowbrake.processors.tables.renewals import Renewals
from flowbrake.state.overlay import Overlay

INDEX_LETTER: Final = "E"  # by bucket and chunk
EXPIRES: Final = "x"
NEVER: Final = 1 << 62
CHUNKS_AT_ONCE: Final = 16
_OPEN: Final = "~"  # sorts last, so that the open chunk is the last of its bucket to be swept


def bucket_of(until: int) -> int:
    return until // EXPIRY_BUCKET + 1


def _bucket_in(chunk: str) -> int:
    return int(chunk[1 : 1 + keys.NUMBER_WIDTH], 16)


class Expiry:
    def __init__(self, state: Overlay, indexed: bool) -> None:
        self._state = state
        self.indexed = indexed
        self._open: dict[int, list[Any]] = {}  # for each bucket: [full chunks so far, key, key, …]
        self.renewals = Renewals(state)
        self._first_bucket = 0  # none is earlier
        self._first_chunk = ""  # of that bucket, so that no scan wades through those that were deleted

    def keep(self, key: str, row: Json, until: int) -> None:
        """Stores the row until then at least."""
        expires: int | None = row.get(EXPIRES)
        if expires is None:
            if self.indexed:
                self.let_go(key)
                self._note(key, until)
            row[EXPIRES] = until
            self._state.cool_soon(key)
        elif until > expires:
            if bucket_of(until) != bucket_of(expires):
                self._mark(key, expires)
            row[EXPIRES] = until
        self._state.put(key, row)

    def let_go(self, key: str) -> None:
        """Before the stored row loses its time, or is replaced or deleted."""
        stored: Json | None = self._state.get(key)
        if stored is not None and EXPIRES in stored:
            self._mark(key, stored[EXPIRES])

    def _mark(self, key: str, expires: int) -> None:
        bucket = bucket_of(expires)
        if (mark := self.renewals.new_mark(bucket, key)) is not None:
            until = bucket * EXPIRY_BUCKET  # which is in the next bucket
            self._state.put(mark, {EXPIRES: until})
            self._note(mark, until)

    def savepoint(self) -> None:
        self._open = {}

    def _note(self, key: str, until: int) -> None:
        bucket = bucket_of(until)
        chunk = self._open.get(bucket)
        if chunk is None:
            chunk = self._open_bucket(bucket)
        chunk.append(key)
        if len(chunk) > EXPIRY_CHUNK:
            self._state.insert(INDEX_LETTER + keys.number(bucket) + keys.number(chunk[0]), chunk.copy())
            chunk[:] = [chunk[0] + 1]

    def _open_bucket(self, bucket: int) -> list[Any]:
        key = INDEX_LETTER + keys.number(bucket) + _OPEN
        chunk: list[Any] | None = self._state.get(key)
        if chunk is None:
            chunk = [0]
            self._state.insert(key, chunk)
            if not self.renewals.era:
                self.renewals.begin_era(_bucket_in(self._state.scan(INDEX_LETTER, 1)[0]))
            self.renewals.open(bucket)
        else:
            self._state.put_in_order(key, chunk)
        self._open[bucket] = chunk
        if bucket <= self._first_bucket:
            self._first_bucket, self._first_chunk = bucket, ""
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
        done = 0
        while done < SWEEP_ROWS and self.is_due(horizon):
            found = self._state.scan(INDEX_LETTER, CHUNKS_AT_ONCE, keys.number(self._first_bucket) + self._first_chunk)
            if not found:
                self._first_bucket = NEVER
            for chunk in found:
                self._first_bucket = _bucket_in(chunk)
                self._first_chunk = ""
                if not self.is_due(horizon):
                    return
                done += self._sweep_chunk(chunk, self._first_bucket, horizon)
                if chunk.endswith(_OPEN):
                    break  # it may have noted a key again, before the next that was found
                self._first_chunk = chunk[1 + keys.NUMBER_WIDTH :]
                if done >= SWEEP_ROWS:
                    return

    def _sweep_chunk(self, chunk: str, bucket: int, horizon: int) -> int:
        state, renewals = self._state, self.renewals
        noted: list[str] = state.get(chunk)[1:]
        state.delete(chunk)
        self._open.pop(bucket, None)
        sure, unsure = renewals.part(bucket, noted)
        for key in sure:
            state.delete_unordered(key)
        for key in unsure:
            self._look_at(key, bucket, horizon)
        if chunk.endswith(_OPEN):
            renewals.close(bucket)
        return len(noted) + 1

    def _look_at(self, key: str, bucket: int, horizon: int) -> None:
        row: Json | None = self._state.get(key)
        if row is None or EXPIRES not in row:
            return
        expires: int = row[EXPIRES]
        if expires <= horizon - EXPIRY_GRACE:
            self._state.delete_unordered(key)
        else:
            self._note(key, expires)
        if bucket_of(expires) != bucket:  # that one may list it already, and twice is not as it was noted
            self._mark(key, expires)
