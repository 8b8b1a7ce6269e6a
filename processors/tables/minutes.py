"""The index of what expires: for each minute, a *bucket*, the keys that end in it, in chunks."""

from collections.abc import Callable
from typing import Any, Final

from flowbrake.processors.model.limits import EXPIRY_BUCKET, EXPIRY_CHUNK
from flowbrake.processors.tables import keys
from flowbrake.state.overlay import Overlay

INDEX_LETTER: Final = "E"  # by bucket and chunk
EXPIRES: Final = "x"
NEVER: Final = 1 << 62
_OPEN: Final = "~"  # sorts last, so that the open chunk is the last of its bucket to be swept


def bucket_of(until: int) -> int:
    return until // EXPIRY_BUCKET + 1


def end_of(bucket: int) -> int:
    """Its last moment."""
    return bucket * EXPIRY_BUCKET - 1


def _bucket_in(chunk: str) -> int:
    return int(chunk[1 : 1 + keys.NUMBER_WIDTH], 16)


class Minutes:
    def __init__(self, state: Overlay, is_kept: bool) -> None:
        self._state = state
        self.is_kept = is_kept
        self._open: dict[int, list[Any]] = {}  # for each bucket: [full chunks so far, key, key, …]
        self.first_bucket = 0  # none is earlier
        self._first_chunk = ""  # of that bucket, so that no scan wades through those that were deleted

    def savepoint(self) -> None:
        self._open = {}

    def note(self, key: str, until: int) -> None:
        if not self.is_kept:
            return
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
        else:
            self._state.put_in_order(key, chunk)
        self._open[bucket] = chunk
        if bucket <= self.first_bucket:
            self.first_bucket, self._first_chunk = bucket, ""
        return chunk

    def strike(self, key: str, is_gone: Callable[[str], bool]) -> None:
        """Takes keys out of one chunk."""
        chunk: list[Any] = self._state.get(key)
        kept = [noted for noted in chunk[1:] if not is_gone(noted)]
        if len(kept) < len(chunk) - 1:
            chunk[1:] = kept
            self._state.put_in_order(key, chunk)

    def may_have_ended(self, moment: int) -> bool:
        return end_of(self.first_bucket) < moment

    def take_ended(self, moment: int) -> list[str] | None:
        """Removes the first chunk and gives its keys, if its minute was over by then."""
        found = self._state.scan(INDEX_LETTER, 1, keys.number(self.first_bucket) + self._first_chunk)
        self.first_bucket, self._first_chunk = _bucket_in(found[0]) if found else NEVER, ""
        if not self.may_have_ended(moment):
            return None
        chunk = found[0]
        noted: list[str] = self._state.get(chunk)[1:]
        self._state.delete(chunk)
        self._open.pop(self.first_bucket, None)
        self._first_chunk = chunk[1 + keys.NUMBER_WIDTH :]
        return noted
