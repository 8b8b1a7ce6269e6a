"""Stores new rows that end in the same minute as one value, a *pack*, which is later deleted whole.

Most of what the guards remember is written once and never read. As a row of its own, each would cost a write, a
deletion and the compaction of both, in the store and in the changelog.

A row is packed when the piece of work that made it ends, so no pack depends on where a batch did. If it changes later
it becomes a row of its own, which hides the packed one and ends no sooner. A pack is a JSON array, with one
`[key, row]` on each line so that a read decodes only that.
"""

from collections.abc import Callable
from typing import Final

import orjson
from librt.strings import BytesWriter
from mypy_extensions import i64, mypyc_attr

from flowbrake.processors.model.limits import MAX_PACKED_ROW_BYTES, MAX_PACKS, PACK_BYTES, PACK_ROWS
from flowbrake.processors.model.port import Json
from flowbrake.processors.tables import keys
from flowbrake.processors.tables.minutes import EXPIRES, Minutes, bucket_of, end_of
from flowbrake.state import pack_index
from flowbrake.state.digest_table import digest_of
from flowbrake.state.overlay import Overlay
from flowbrake.state.pack_index import DIGEST_BYTES, DIGESTS_LETTER, PACK_NUMBERS, pack_name

PACKS_LETTER: Final = "7"  # by number
FILLING_LETTER: Final = "6"  # by bucket: the number of its latest pack
FIRST_FORMAT_WITH_PACKS: Final = 2

_END: Final = b"\n]"
_dumps: Final = orjson.dumps
_loads: Final = orjson.loads


class _Pack:
    def __init__(self, number: int, text: bytes = b"[\n]", digests: bytes = b"") -> None:
        self.number = number
        self.name = pack_name(number)
        self.text, self.digests = BytesWriter(), BytesWriter()
        self.text.write(text[: -len(_END)])
        self.digests.write(digests)

    def add(self, digest: i64, line: bytes) -> None:
        self.text.write(b",\n" if len(self.digests) else b"\n")
        self.text.write(line)
        pack_index.append_digest(self.digests, digest)

    @property
    def is_full(self) -> bool:
        return len(self.digests) >= PACK_ROWS * DIGEST_BYTES or len(self.text) >= PACK_BYTES


@mypyc_attr(acyclic=True)
class _Vacancy:
    """A key that had no row when this piece of work began."""

    def __init__(self, digest: i64) -> None:
        self.digest = digest
        self.row: Json | None = None


class Packs:
    """For the tables that are packed. Every read and write of their rows comes through here."""

    is_on: bool = False  # if not, packs are only read
    count: int = 0
    last: int = 0  # the number of the newest

    def __init__(self, state: Overlay, minutes: Minutes) -> None:
        self._state = state
        self._minutes = minutes
        self._new: dict[str, _Vacancy] = {}
        self._unpacked: dict[str, Json] = {}
        self._filling: dict[int, _Pack] = {}  # by bucket; the overlay may lack their latest rows
        self._by_number: dict[int, _Pack] = {}  # those, and the full ones that they followed

    def get(self, key: str) -> Json | None:
        """Whether it is packed or not."""
        if (vacancy := self._new.get(key)) is not None:
            return vacancy.row
        encoded = key.encode()
        row: Json | None = self._unpacked.get(key) or self._state.get_unlikely(key, encoded)
        if row is not None:
            return row
        digest = digest_of(encoded)
        for number in self._state.packs_with(digest):
            if (row := self._unpack(number, key)) is not None:
                self._unpacked[key] = row
                return row
        self._new[key] = _Vacancy(digest)
        return None

    def _unpack(self, number: int, key: str) -> Json | None:
        text = self._text_of(number)
        start = text.find(b"\n[" + _dumps(key) + b",") + 1
        row: Json | None = _loads(text[start : text.find(b"\n", start)].rstrip(b","))[1] if start else None
        return row

    def _text_of(self, number: int) -> bytes:
        if (pack := self._by_number.get(number)) is not None:
            return pack.text.getvalue() + _END
        return self._state.get_encoded(PACKS_LETTER + pack_name(number)) or b""

    def put(self, key: str, row: Json) -> None:
        """With a time that is no earlier than it had."""
        vacancy = self._new.get(key)
        if vacancy is None and self.get(key) is not None:
            if self._unpacked.pop(key, None) is not None:
                self._minutes.note(key, row[EXPIRES])
            self._state.put(key, row)
        else:
            (vacancy or self._new[key]).row = row

    def end_piece(self) -> None:
        if not self._new:
            return
        for key, vacancy in self._new.items():
            if (row := vacancy.row) is not None and not (self.is_on and self._pack(key, row, vacancy.digest)):
                self._minutes.note(key, row[EXPIRES])
                self._state.put(key, row)
                self._state.cool_soon(key)
        self._new.clear()

    def _pack(self, key: str, row: Json, digest: i64) -> bool:
        bucket = bucket_of(row[EXPIRES])
        pack = self._filling.get(bucket)
        if pack is None or pack.is_full:
            pack = self._with_room(bucket, pack)
        if pack is None:
            return False
        line: bytes = _dumps((key, row))
        if len(line) > MAX_PACKED_ROW_BYTES:
            return False
        pack.add(digest, line)
        self._state.note_packed(digest, pack.number)
        return True

    def _with_room(self, bucket: int, full: _Pack | None) -> _Pack | None:
        """The bucket's latest pack if that has room, or else a new one if the partition has."""
        key = FILLING_LETTER + keys.number(bucket)
        latest: Json | None = self._state.get(key)
        pack = full or (None if latest is None else self._load(latest["pack"]))
        if pack is None or pack.is_full:
            if self.count >= MAX_PACKS:
                return None
            if full is not None:
                self._store(full)
            pack = self._new_pack(end_of(bucket))
            if latest is None:
                self._minutes.note(key, end_of(bucket))
            self._state.put(key, {"pack": pack.number, EXPIRES: end_of(bucket)})
        self._filling[bucket] = self._by_number[pack.number] = pack
        return pack

    def _new_pack(self, until: int) -> _Pack:
        while True:
            self.last = (self.last + 1) % PACK_NUMBERS
            pack = _Pack(self.last)
            if self._state.get_encoded(DIGESTS_LETTER + pack.name) is None:
                self.count += 1
                self._store(pack)
                self._minutes.note(PACKS_LETTER + pack.name, until)
                return pack

    def _load(self, number: int) -> _Pack | None:
        text = self._text_of(number)
        digests = pack_index.read_digests(self._state.get_encoded(DIGESTS_LETTER + pack_name(number)))
        return _Pack(number, text, digests) if text else None

    def _store(self, pack: _Pack) -> None:
        self._state.put_encoded(PACKS_LETTER + pack.name, pack.text.getvalue() + _END)
        self._state.put_encoded(DIGESTS_LETTER + pack.name, pack_index.write_digests(pack.digests.getvalue()))

    def savepoint(self) -> None:
        for pack in self._filling.values():
            self._store(pack)
        self._filling, self._by_number, self._unpacked = {}, {}, {}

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
        for number in self._state.packs_with(digest_of(key.encode())):
            self.strike(PACKS_LETTER + pack_name(number), key, key.__eq__)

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
                kept.add(digest_of(key.encode()), _dumps((key, row)))
        if len(kept.digests) < len(rows) * DIGEST_BYTES:
            self._store(kept)
        return len(rows)
