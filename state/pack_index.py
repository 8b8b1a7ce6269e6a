"""Says which packs may hold a key, at about 12 bytes of memory for each packed row.

A *pack* is one stored value with many rows in it. Beside it, a row lists a digest of each key. The index mirrors those
lists, so it is never stored. Two keys may share a digest: only the pack itself tells whether a row is there.
"""

from binascii import hexlify, unhexlify
from collections.abc import Callable, Iterator, Mapping
from typing import Final

from librt.strings import BytesWriter, read_u32_be, write_u32_be
from mypy_extensions import i64

from flowbrake.state.digest_table import DIGEST_BITS, NONE, NUMBER_BITS, DigestTable

DIGESTS_LETTER: Final = "8"  # by pack: the digests of its keys, as one JSON string of hexadecimal
PACK_NUMBERS: Final = 1 << NUMBER_BITS
DIGEST_BYTES: Final = DIGEST_BITS // 8

_DIGESTS: Final = DIGESTS_LETTER.encode()
_PART_BITS: Final = 6  # each part grows alone, which keeps the pause short


def pack_name(number: int) -> str:
    """What follows the letter in its keys."""
    return hex(1 << 24 | number)[3:]


def append_digest(digests: BytesWriter, digest: i64) -> None:
    digests.append(int(digest >> 32))
    write_u32_be(digests, int(digest & 0xFFFFFFFF))


def write_digests(digests: bytes) -> bytes:
    return b'"' + hexlify(digests) + b'"'


def read_digests(row: bytes | None) -> bytes:
    return b"" if row is None else unhexlify(row[1:-1])


class PackIndex:
    """Of one store. It is read from there when it is first needed."""

    def __init__(
        self, get: Callable[[bytes], bytes | None], scan: Callable[[bytes, bytes], Iterator[tuple[bytes, bytes]]]
    ) -> None:
        self._get, self._scan = get, scan
        self._parts: list[DigestTable] = []

    def load(self) -> None:
        if not self._parts:
            self._parts = [DigestTable() for _ in range(1 << _PART_BITS)]
            for key, row in self._scan(_DIGESTS, _DIGESTS + b"\xff"):
                self._change(int(key[1:], 16), b"", read_digests(row))

    def packs_with(self, digest: i64) -> list[int]:
        """Once it is loaded."""
        return self._part(digest).numbers(digest, NONE)

    def follow(self, changes: Mapping[bytes, bytes | None]) -> None:
        """Just before the store writes them."""
        for key in [key for key in changes if key.startswith(_DIGESTS)]:
            self.load()
            self._change(int(key[1:], 16), read_digests(self._get(key)), read_digests(changes[key]))

    def _change(self, number: i64, old: bytes, new: bytes) -> None:
        same: i64 = len(old) if new.startswith(old) else 0
        for at in range(same, len(old), DIGEST_BYTES):
            digest = _digest_at(old, at)
            self._part(digest).remove(digest, number)
        for at in range(same, len(new), DIGEST_BYTES):
            digest = _digest_at(new, at)
            self._part(digest).add(digest, number)

    def _part(self, digest: i64) -> DigestTable:
        return self._parts[digest >> (DIGEST_BITS - _PART_BITS)]


def _digest_at(digests: bytes, at: i64) -> i64:
    return i64(digests[at]) << 32 | i64(read_u32_be(digests, at + 1))
