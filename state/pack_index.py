"""Says which packs may hold a key, at 6 bytes of memory for each packed row.

A *pack* is one stored value with many rows in it. Beside it, a row lists a digest of each key. The index mirrors those
lists, so it is never stored. Two keys may share a digest: only the pack itself tells whether a row is there.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Final

from xxhash import xxh3_64_digest

DIGESTS_LETTER: Final = "8"  # by pack: the digests of its keys, as one JSON string of hexadecimal
PACK_NUMBERS: Final = 1 << 24

_DIGESTS: Final = DIGESTS_LETTER.encode()
_DIGEST_BYTES: Final = 5  # two choose a shelf, and three are on it
_ENTRY_BYTES: Final = 6  # those three, and the pack's number
_SHELVES: Final = 1 << 16
_NONE: Final[list[int]] = []
_hash: Final = xxh3_64_digest


def digest_of(key: bytes) -> bytes:
    whole: bytes = _hash(key)
    return whole[:_DIGEST_BYTES]


def pack_key(letter: str, number: int) -> str:
    return f"{letter}{number:06x}"


def write_digests(digests: bytes) -> bytes:
    return f'"{digests.hex()}"'.encode()


def read_digests(row: bytes | None) -> bytes:
    return b"" if row is None else bytes.fromhex(row[1:-1].decode())


class PackIndex:
    """Of one store. It is read from there when it is first needed."""

    def __init__(
        self, get: Callable[[bytes], bytes | None], scan: Callable[[bytes, bytes], Iterator[tuple[bytes, bytes]]]
    ) -> None:
        self._get, self._scan = get, scan
        self._shelves: list[bytes] = []  # none until there is a pack
        self._is_loaded = False

    def load(self) -> None:
        if not self._is_loaded:
            for key, row in self._scan(_DIGESTS, _DIGESTS + b"\xff"):
                self._add(_number_in(key), read_digests(row))
            self._is_loaded = True

    def packs_with(self, key: bytes) -> list[int]:
        """Once it is loaded."""
        if not self._shelves:
            return _NONE
        digest: bytes = _hash(key)
        shelf, mark = self._shelves[digest[0] << 8 | digest[1]], digest[2:_DIGEST_BYTES]
        packs, at = _NONE, _find(shelf, mark, 0)
        while at >= 0:
            packs = [*packs, int.from_bytes(shelf[at + 3 : at + _ENTRY_BYTES])]
            at = _find(shelf, mark, at + _ENTRY_BYTES)
        return packs

    def follow(self, changes: Mapping[bytes, bytes | None]) -> None:
        """Just before the store writes them."""
        for key in [key for key in changes if key.startswith(_DIGESTS)]:
            self.load()
            number, old, new = _number_in(key), read_digests(self._get(key)), read_digests(changes[key])
            if new.startswith(old):
                self._add(number, new[len(old) :])
            else:
                self._add(number, new)  # first, since another thread may be looking for a key that stays
                self._remove(number, old)

    def _add(self, number: bytes, digests: bytes) -> None:
        if not self._shelves:
            self._shelves = [b""] * _SHELVES
        shelves = self._shelves
        for at in range(0, len(digests), _DIGEST_BYTES):
            place = digests[at] << 8 | digests[at + 1]
            shelves[place] = shelves[place] + (digests[at + 2 : at + _DIGEST_BYTES] + number)

    def _remove(self, number: bytes, digests: bytes) -> None:
        shelves = self._shelves
        for at in range(0, len(digests), _DIGEST_BYTES):
            place = digests[at] << 8 | digests[at + 1]
            shelf = shelves[place]
            found = _find(shelf, digests[at + 2 : at + _DIGEST_BYTES] + number, 0)
            rest = shelf[found + _ENTRY_BYTES :]
            shelves[place] = shelf[:found] + rest if found else rest


def _number_in(key: bytes) -> bytes:
    return bytes.fromhex(key[1:].decode())


def _find(shelf: bytes, wanted: bytes, start: int) -> int:
    """Only where an entry begins."""
    at = shelf.find(wanted, start)
    while at > 0 and at % _ENTRY_BYTES:
        at = shelf.find(wanted, at + 1)
    return at
