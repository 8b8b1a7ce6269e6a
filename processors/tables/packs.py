"""Stores new rows that end in the same minute as one value, a *pack*, which is later deleted whole.

Most of what the guards remember is written once and never read. As a row of its own, each would cost a write, a
deletion and the compaction of both, in the store and in the changelog.

A row is packed when the piece of work that made it ends, so no pack depends on where a batch did. If it changes later
it becomes a row of its own, which hides the packed one and ends no sooner. A pack is a JSON array, with one
`[key, row]` on each line so that a read decodes only that.
"""

from collections.abc import Callable
from typing import Any, Final

import orjson

from flowbrake.processors.model.limits import MAX_PACKED_ROW_BYTES, MAX_PACKS, PACK_BYTES, PACK_ROWS
from flowbrake.processors.model.port import Json
from flowbrake.processors.tables import keys
from flowbrake.processors.tables.minutes import EXPIRES, Minutes, bucket_of, end_of
from flowbrake.state.overlay import Overlay
from flowbrake.state.pack_index import DIGESTS_LETTER, PACK_NUMBERS, digest_of, pack_key, read_digests, write_digests

PACKS_LETTER: Final = "7"  # by number
FILLING_LETTER: Final = "6"  # by bucket: the number of its latest pack
FIRST_FORMAT_WITH_PACKS: Final = 2

_UNKNOWN: Final = object()
_dumps: Final = orjson.dumps
_loads: Final = orjson.loads


class _Pack:
    def __init__(self, number: int, text: bytes = b"", digests: bytes = b"") -> None:
        self.number = number
        self.lines: list[bytes] = [text[2:-2]] if digests else []  # those that are stored, as one
        self.digests: list[bytes] = [digests]
        self.size = len(text) if digests else 0
        self.rows = text.count(b"\n") - 1 if digests else 0

    def add(self, key: str, line: bytes) -> None:
        self.lines.append(line)
        self.digests.append(digest_of(key.encode()))
        self.size = (self.size or 2) + len(line) + 2
        self.rows += 1

    @property
    def is_full(self) -> bool:
        return self.rows >= PACK_ROWS or self.size >= PACK_BYTES


class Packs:
    """For the tables that are packed. Every read and write of their rows comes through here."""

    is_on: bool = False  # if not, packs are only read
    count: int = 0
    last: int = 0  # the number of the newest

    def __init__(self, state: Overlay, minutes: Minutes) -> None:
        self._state = state
        self._minutes = minutes
        self._new: dict[str, Json | None] = {}  # keys that had no row when this piece of work began
        self._unpacked: dict[str, Json] = {}
        self._filling: dict[int, _Pack] = {}  # by bucket; the overlay lacks their latest rows

    def get(self, key: str) -> Any:
        """The row, packed or not, or None."""
        row: Any = self._new.get(key, _UNKNOWN)
        if row is _UNKNOWN:
            row = self._unpacked.get(key) if self._unpacked else None
            if row is None:
                row = self._read(key)
        return row

    def _read(self, key: str) -> Any:
        encoded = key.encode()
        row = self._state.get_unlikely(key, encoded)
        if row is not None:
            return row
        for number in self._state.packs_with(key, encoded):
            if (line := self._line(number, key)) is not None:
                row = self._unpacked[key] = _loads(line)[1]
                return row
        self._new[key] = None
        return None

    def _line(self, number: int, key: str) -> bytes | None:
        self._store_filling(number)
        text = self._state.get_encoded(pack_key(PACKS_LETTER, number)) or b""
        start = text.find(b"\n[" + _dumps(key) + b",") + 1
        return text[start : text.find(b"\n", start)].rstrip(b",") if start else None

    def put(self, key: str, row: Json) -> None:
        """With a time that is no earlier than it had."""
        if key in self._new or self.get(key) is None:
            self._new[key] = row
            return
        if self._unpacked.pop(key, None) is not None:
            self._minutes.note(key, row[EXPIRES])
        self._state.put(key, row)

    def end_piece(self) -> None:
        if not self._new:
            return
        for key, row in self._new.items():
            if row is not None and not (self.is_on and self._pack(key, row)):
                self._minutes.note(key, row[EXPIRES])
                self._state.put(key, row)
                self._state.cool_soon(key)
        self._new.clear()

    def _pack(self, key: str, row: Json) -> bool:
        bucket = bucket_of(row[EXPIRES])
        line: bytes = _dumps((key, row))
        if len(line) > MAX_PACKED_ROW_BYTES:
            return False
        pack = self._filling.get(bucket) or self._begin(bucket)
        if pack is None:
            return False
        pack.add(key, line)
        self._state.note_packed(key, pack.number)
        if pack.is_full:
            self._store(self._filling.pop(bucket))
        return True

    def _begin(self, bucket: int) -> _Pack | None:
        """The bucket's latest pack if that has room, or else a new one if the partition has."""
        state, key = self._state, FILLING_LETTER + keys.number(bucket)
        latest: Json | None = state.get(key)
        pack = None if latest is None else self._load(latest["pack"])
        if pack is None or pack.is_full:
            if self.count >= MAX_PACKS:
                return None
            self.count += 1
            self.last = (self.last + 1) % PACK_NUMBERS
            while state.get_encoded(pack_key(DIGESTS_LETTER, self.last)) is not None:
                self.last = (self.last + 1) % PACK_NUMBERS
            self._store(pack := _Pack(self.last))
            self._minutes.note(pack_key(PACKS_LETTER, pack.number), end_of(bucket))
            if latest is None:
                self._minutes.note(key, end_of(bucket))
            state.put(key, {"pack": pack.number, EXPIRES: end_of(bucket)})
        self._filling[bucket] = pack
        return pack

    def _load(self, number: int) -> _Pack | None:
        text = self._state.get_encoded(pack_key(PACKS_LETTER, number))
        if text is None:
            return None
        return _Pack(number, text, read_digests(self._state.get_encoded(pack_key(DIGESTS_LETTER, number))))

    def _store(self, pack: _Pack) -> None:
        self._state.put_encoded(pack_key(PACKS_LETTER, pack.number), b"[\n" + b",\n".join(pack.lines) + b"\n]")
        self._state.put_encoded(pack_key(DIGESTS_LETTER, pack.number), write_digests(b"".join(pack.digests)))

    def _store_filling(self, number: int) -> None:
        for bucket, pack in self._filling.items():
            if pack.number == number:
                self._store(self._filling.pop(bucket))
                return

    def savepoint(self) -> None:
        for pack in self._filling.values():
            self._store(pack)
        self._filling, self._unpacked = {}, {}

    def drop(self, pack: str) -> None:
        """By its key, once its minute is over."""
        if self._filling or self._unpacked:
            self.savepoint()
        self._state.delete_unordered(pack)
        self._state.delete_unordered(DIGESTS_LETTER + pack[1:])
        self.count -= 1

    def forget(self, key: str) -> None:
        """Before the row is deleted or loses its time, or the packed one would come to light again."""
        self._new.pop(key, None)
        for number in self._state.packs_with(key, key.encode()):
            self.strike(pack_key(PACKS_LETTER, number), key, key.__eq__)

    def strike(self, pack: str, within: str, is_gone: Callable[[str], bool]) -> int:
        """Takes rows out of one pack, and says how many it had to read. Each of their keys has the text `within`."""
        self.savepoint()
        text = self._state.get_encoded(pack) or b""
        if _dumps(within)[1:-1] not in text:
            return 0
        rows: list[tuple[str, Json]] = [(key, row) for key, row in _loads(text)]
        kept = _Pack(int(pack[1:], 16))
        for key, row in rows:
            if not is_gone(key):
                kept.add(key, _dumps((key, row)))
        if kept.rows < len(rows):
            self._store(kept)
        return len(rows)
