"""Numbers by digest, in one flat array of machine integers: a look costs one miss of the processor's cache."""

from typing import Final

from librt.strings import read_i64_be
from librt.vecs import vec
from mypy_extensions import i64
from xxhash import xxh3_64_digest

DIGEST_BITS: Final = 40
NUMBER_BITS: Final = 23
NONE: Final[list[int]] = []

_EMPTY: Final = -1
_FEWEST_SLOTS: Final = 16
_hash: Final = xxh3_64_digest


def digest_of(key: bytes) -> i64:
    return read_i64_be(_hash(key), 0) >> (64 - DIGEST_BITS) & ((1 << DIGEST_BITS) - 1)


class DigestTable:
    """Open addressing with linear probing. A digest may have several numbers, and the same one twice."""

    def __init__(self, expected: i64 = 0) -> None:
        self.count: i64 = 0
        self._slots = vec[i64]([_EMPTY] * max(_FEWEST_SLOTS, 2 * expected))

    def numbers(self, digest: i64, found: list[int]) -> list[int]:
        """With those `found` elsewhere, which stay as they are."""
        slots, at = self._slots, self._home(digest)
        while (slot := slots[at]) != _EMPTY:
            if slot >> NUMBER_BITS == digest:
                found = [*found, int(slot & ((1 << NUMBER_BITS) - 1))]
            at = self._after(at)
        return found

    def add(self, digest: i64, number: i64) -> None:
        self.count += 1
        if 5 * self.count > 4 * len(self._slots):
            self._resize()
        self._place(digest << NUMBER_BITS | number)

    def remove(self, digest: i64, number: i64) -> None:
        """One that was added. Later slots move up, so that no search ends early at the gap."""
        slots, gap = self._slots, self._home(digest)
        while slots[gap] != digest << NUMBER_BITS | number:
            assert slots[gap] != _EMPTY
            gap = self._after(gap)
        at = self._after(gap)
        while (slot := slots[at]) != _EMPTY:
            home = self._home(slot >> NUMBER_BITS)
            if not (gap < home <= at if gap < at else home <= at or gap < home):
                slots[gap], gap = slot, at
            at = self._after(at)
        slots[gap] = _EMPTY
        self.count -= 1
        if 4 * self.count < len(slots) and len(slots) > _FEWEST_SLOTS:
            self._resize()

    def _home(self, digest: i64) -> i64:
        return (digest & 0xFFFFFFFF) * len(self._slots) >> 32

    def _after(self, at: i64) -> i64:
        if at + 1 < len(self._slots):
            return at + 1
        return 0

    def _place(self, slot: i64) -> None:
        slots, at = self._slots, self._home(slot >> NUMBER_BITS)
        while slots[at] != _EMPTY:
            at = self._after(at)
        slots[at] = slot

    def _resize(self) -> None:
        old, size = self._slots, max(_FEWEST_SLOTS, self.count * 9 // 5)
        self._slots = vec[i64]([_EMPTY] * size)
        for slot in old:
            if slot != _EMPTY:
                self._place(slot)
