"""The rows that one batch reads and changes, decoded, on top of a store that holds only what is committed.

A row passes through three layers. It is *dirty* while it is a live object, so a counter that 4,000 inputs touch is
decoded and encoded once. A savepoint encodes it, and it is then *pending* until the store has it. A row that is changed
in place must also be `put`.

Most new rows aren't read again in their batch. Those are encoded early, by `cool`, while the processor's cache still
has them, and the next input reuses their memory.
"""

from typing import Any, Final

import orjson
from mypy_extensions import i64
from sortedcontainers import SortedList

from flowbrake.state.digest_table import DigestTable
from flowbrake.state.store import Store

_UNKNOWN: Final = object()
KEPT_BYTES: Final = 4 << 20
_dumps: Final = orjson.dumps
_loads: Final = orjson.loads


def encode(row: Any) -> bytes:
    """JSON in a copy of its own size, since orjson's result keeps a buffer of some kilobytes."""
    roomy: bytes = _dumps(row)
    return roomy[:1] + roomy[1:]  # a whole slice would be no copy


def _end_of(prefix: str) -> str:
    """Past every key that continues the prefix with ASCII."""
    return prefix + "\x7f"


class Live:
    """A row that is an object until a savepoint, since it changes too often to be copied each time."""

    def to_row(self) -> dict[str, Any]:
        raise NotImplementedError


class Kept:
    """A row that stays decoded. Whoever holds on to this spares the looking up, for as long as it `is_current`."""

    def __init__(self, key: str, row: dict[str, Any]) -> None:
        self.key = key
        self.row = row  # empty if there is none
        self.is_current = True
        self.put_at = -1
        self.size = 0  # as last read or encoded
        self.until = 0  # its time, which those who hold it note here

    def end(self) -> None:
        self.row, self.is_current = {}, False


class Overlay:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._decoded: dict[str, Any] = {}
        self._dirty: dict[str, Any] = {}
        self._cooling: list[str] = []
        self._kept: dict[str, Kept] = {}
        self._kept_bytes = 0
        self._unsealed: dict[bytes, bytes | None] = {}
        self._pending: list[dict[bytes, bytes | None]] = []  # the newest first
        self._ordered: SortedList[str] = SortedList()  # inserted keys that the store doesn't have yet
        self._inserted: set[str] = set()  # since the savepoint
        self._removed: list[str] = []
        self._packed = DigestTable()  # the packs that keys went into since the savepoint
        self._unindexed: list[tuple[dict[bytes, bytes | None], DigestTable]] = []  # likewise, for what is pending
        self._savepoints = 0
        self._index = store.pack_index
        self._index.load()

    @property
    def has_changes(self) -> bool:
        return bool(self._dirty or self._unsealed)

    def get(self, key: str) -> Any:
        """The row, or None."""
        row = self._decoded.get(key, _UNKNOWN)
        if row is _UNKNOWN:
            encoded: bytes | None = self._dirty.get(key) or self._read(key.encode())
            row = self._decoded[key] = None if encoded is None else _loads(encoded)
        return row

    def get_unlikely(self, key: str, encoded_key: bytes) -> Any:
        """As `get`, for a row that is seldom there. Its absence isn't remembered."""
        if key in self._decoded:
            return self.get(key)
        encoded = self._read(encoded_key)
        if encoded is None:
            return None
        row = self._decoded[key] = _loads(encoded)
        return row

    def get_encoded(self, key: str) -> bytes | None:
        """For a row that is only ever put encoded."""
        encoded: bytes | None = self._dirty[key] if key in self._dirty else self._read(key.encode())
        return encoded

    def put_encoded(self, key: str, row: bytes) -> None:
        self._dirty[key] = row

    def note_packed(self, digest: i64, pack: i64) -> None:
        self._packed.add(digest, pack)

    def packs_with(self, digest: i64) -> list[int]:
        """The numbers of the packs that may hold such a key, whether or not the store has them yet."""
        packs = self._packed.numbers(digest, self._index.packs_with(digest))
        for _, packed in self._unindexed:
            packs = packed.numbers(digest, packs)
        return packs

    def kept(self, key: str) -> Kept:
        """For a mapping that most batches need: it stays decoded between them. Change it only through this."""
        kept = self._kept.get(key)
        if kept is None:
            kept = self._kept[key] = Kept(key, self.get(key) or {})
            self._resize(kept, _dumps(kept.row))
        return kept

    def _resize(self, kept: Kept, encoded: bytes) -> None:
        size = len(kept.key) + len(encoded)
        self._kept_bytes += size - kept.size
        kept.size = size

    def put_kept(self, kept: Kept) -> None:
        if kept.put_at != self._savepoints:
            kept.put_at = self._savepoints
            self.put(kept.key, kept.row)

    def _read(self, key: bytes) -> bytes | None:
        for layer in self._pending:
            if key in layer:
                return layer[key]
        return self._store.get(key)

    def put(self, key: str, row: Any) -> None:
        self._decoded[key] = self._dirty[key] = row

    def cool_soon(self, key: str) -> None:
        """For a mapping that nobody will hold on to past the next `cool`."""
        self._cooling.append(key)

    def cool(self) -> None:
        if not self._cooling:
            return
        cooling, self._cooling = self._cooling, []
        for key in cooling:
            row = self._dirty.get(key)
            if isinstance(row, dict):
                self._dirty[key] = encode(row)
                self._decoded[key] = _UNKNOWN

    def put_in_order(self, key: str, row: Any) -> None:
        """As `put`, and `scan` will find the row even if it is new."""
        if key not in self._ordered:
            self._ordered.add(key)
        self._decoded[key] = self._dirty[key] = row

    def insert(self, key: str, row: Any) -> None:
        """As `put_in_order`, for a row that isn't there."""
        if key not in self._dirty:
            self._inserted.add(key)
        self._ordered.add(key)
        self._decoded[key] = self._dirty[key] = row

    def delete_unordered(self, key: str) -> None:
        """For a row that was never put in order."""
        self._decoded[key] = self._dirty[key] = None
        if key in self._kept:
            self._kept.pop(key).end()

    def delete(self, key: str) -> None:
        self.delete_unordered(key)
        if key in self._ordered:
            self._ordered.remove(key)
            self._removed.append(key)
        if key in self._inserted:  # nobody else ever saw it, so it needs no tombstone
            self._inserted.remove(key)
            del self._dirty[key]

    def scan(self, prefix: str, limit: int, start: str = "") -> list[str]:
        """The first `limit` keys put in order that have this prefix, from `prefix + start` on."""
        start, end = prefix + start, _end_of(prefix)
        first = self._ordered.bisect_left(start)
        newer = self._ordered[first : min(first + limit, self._ordered.bisect_left(end))]
        if newer and len(newer) == limit:  # or each scan would wade through the deleted rows beyond them
            end = newer[-1]
        keys: list[str] = []
        for stored, _ in self._store.scan(start.encode(), end.encode()):
            key = stored.decode()
            if not self._is_deleted(key, stored):
                keys.append(key)
                if len(keys) == limit:
                    break
        return sorted({*keys, *newer})[:limit] if keys and newer else keys or newer

    def scan_unordered(self, prefix: str, limit: int, after: str = "") -> list[str]:
        """The first keys past `after` with this prefix, however they were put. It reads every unwritten key."""
        wanted, first = prefix.encode(), max(prefix, after).encode()
        found = {key for key in self._dirty if key.startswith(prefix)}
        for layer in self._pending:
            found.update([stored.decode() for stored in layer if stored.startswith(wanted)])
        found = {key for key in found if key > after and not self._is_deleted(key, key.encode())}
        count = 0
        for stored, _ in self._store.scan(first, wanted + b"\xff"):
            key = stored.decode()
            if key > after and not self._is_deleted(key, stored):
                found.add(key)
                count += 1
                if count == limit:
                    break
        return sorted(found)[:limit]

    def _is_deleted(self, key: str, stored: bytes) -> bool:
        if key in self._dirty:
            return self._dirty[key] is None
        for layer in self._pending:
            if stored in layer:
                return layer[stored] is None
        return False

    def savepoint(self) -> None:
        if self._dirty:
            if not self._unsealed:
                self._pending.insert(0, self._unsealed)
            unsealed = self._unsealed
            for key, row in self._dirty.items():
                if row is None or isinstance(row, bytes):
                    unsealed[key.encode()] = row
                    continue
                unsealed[key.encode()] = encoded = encode(row.to_row() if isinstance(row, Live) else row)
                if (kept := self._kept.get(key)) is not None:
                    self._resize(kept, encoded)
            if self._packed.count:
                self._unindexed.append((unsealed, self._packed))
        self._forget_decoded()
        if self._kept_bytes > KEPT_BYTES:
            self._forget_kept()

    def rollback(self) -> None:
        """Back to the last savepoint."""
        keys = {*self._ordered, *self._removed}
        self._ordered = SortedList(key for key in keys if self._is_pending(key))
        self._forget_decoded()
        self._forget_kept()

    def seal(self) -> dict[bytes, bytes | None]:
        """The changes since the last seal. They stay readable here until they are `written`."""
        self.savepoint()
        changes, self._unsealed = self._unsealed, {}
        return changes

    def written(self, changes: dict[bytes, bytes | None]) -> None:
        if self._pending and self._pending[-1] is changes:
            self._pending.pop()
            self._unindexed = [it for it in self._unindexed if it[0] is not changes]
        if self._ordered:
            self._ordered = SortedList(key for key in self._ordered if key in self._dirty or self._is_pending(key))

    def _is_pending(self, key: str) -> bool:
        encoded = key.encode()
        return next((layer[encoded] for layer in self._pending if encoded in layer), None) is not None

    def _forget_decoded(self) -> None:
        self._decoded, self._dirty, self._inserted, self._removed, self._cooling = {}, {}, set(), [], []
        self._savepoints += 1
        if self._packed.count:
            self._packed = DigestTable(self._packed.count)

    def _forget_kept(self) -> None:
        for kept in self._kept.values():
            kept.end()
        self._kept, self._kept_bytes = {}, 0
