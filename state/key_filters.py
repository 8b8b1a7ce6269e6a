"""Knows that a key has no row, as most that are read have none, far sooner than RocksDB's own filters can say so.

A table gets a Bloom filter once enough reads of it have found nothing. A filter can't forget a deleted key, so it is
made anew when it has let through as many vain reads as that costs. The keys are read a slice with each write, and the
old filter answers meanwhile. Nothing here is stored.
"""

from collections.abc import Callable, Mapping
from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from flowbrake.state.digest_table import DIGEST_BITS, digest_of
from flowbrake.state.store import RESERVED

FEWEST_VAIN_READS: Final = 1000
MOST_KEYS: Final = 1 << 21  # of a table. Its filter, of 2 MB, then lets one vain read in 25 through
_KEYS_A_WORD: Final = 4
_FEWEST_WORDS: Final = 1 << 10
_MOST_WORDS: Final = 1 << 18
_LOW_BITS: Final = 18  # of a digest, which choose its three bits. The rest choose the word
_RESERVED: Final = RESERVED[0]
_LAST_LETTER: Final = 255  # no letter ends its range, so it gets no filter

ReadKeys = Callable[[bytes, bytes], tuple[list[bytes], bool] | None]
"""The first keys with `start <= key < end`, and whether more follow. None if they can't be had cheaply."""


class _Filter:
    """A key's three bits are in one word, so a look costs one miss of the processor's cache."""

    def __init__(self, keys: int) -> None:
        self._words = vec[i64]([0] * min(max(keys // _KEYS_A_WORD, _FEWEST_WORDS), _MOST_WORDS))

    def is_too_small_for(self, keys: int) -> bool:
        return len(self._words) < min(keys // _KEYS_A_WORD, _MOST_WORDS)

    def add(self, digest: i64) -> None:
        words, at = self._words, self._home(digest)
        words[at] = words[at] | _bits(digest)

    def may_have(self, digest: i64) -> bool:
        bits = _bits(digest)
        return self._words[self._home(digest)] & bits == bits

    def _home(self, digest: i64) -> i64:
        return (digest >> _LOW_BITS) * len(self._words) >> (DIGEST_BITS - _LOW_BITS)


def _bits(digest: i64) -> i64:
    """Never the sign bit."""
    one: i64 = 1
    return one << min(digest & 63, 62) | one << min(digest >> 6 & 63, 62) | one << min(digest >> 12 & 63, 62)


class _Table:
    """The keys that begin with one byte."""

    def __init__(self, letter: int) -> None:
        self.filter: _Filter | None = None
        self.patience: i64 = FEWEST_VAIN_READS  # the vain reads that are left before a new filter is made
        self._letter = letter
        self._next: _Filter | None = None  # has the keys before `_start`, and all that were written since it began
        self._start = b""
        self._found = 0

    def add(self, key: bytes) -> None:
        if self.filter is not None:
            self.filter.add(digest_of(key))
        if self._next is not None:
            self._next.add(digest_of(key))

    def renew(self, read_keys: ReadKeys) -> None:
        """One slice."""
        if self._next is None:
            self._next, self._start, self._found = _Filter(2 * self._found), bytes([self._letter]), 0
        read = read_keys(self._start, bytes([self._letter + 1]))
        if read is None or self._found > MOST_KEYS:
            self._next, self.patience = None, 10 * max(self._found, FEWEST_VAIN_READS)
            return
        keys, more_follow = read
        for key in keys:
            self._next.add(digest_of(key))
        self._found += len(keys)
        if more_follow:
            self._start = keys[-1] + b"\0"
        else:
            self.patience = 0 if self._next.is_too_small_for(self._found) else max(2 * self._found, FEWEST_VAIN_READS)
            self.filter, self._next = self._next, None


class KeyFilters:
    """Of one store, for one thread at a time. Only a write of reserved keys, which get no filter, may skip `follow`."""

    def __init__(self, read_keys: ReadKeys) -> None:
        self._read_keys = read_keys
        self._tables = [_Table(letter) for letter in range(_LAST_LETTER + 1)]
        self._renewing: list[_Table] = []  # those whose patience is at an end; they take turns

    def may_have(self, key: bytes) -> bool:
        filter = self._tables[_letter(key)].filter
        return filter is None or filter.may_have(digest_of(key))

    def note_vain_read(self, key: bytes) -> None:
        if _RESERVED < (letter := _letter(key)) < _LAST_LETTER:
            table = self._tables[letter]
            table.patience -= 1
            if table.patience == 0:
                self._renewing.append(table)

    def follow(self, changes: Mapping[bytes, bytes | None]) -> None:
        """Just before the store writes them."""
        if self._renewing:
            table = self._renewing.pop(0)
            table.renew(self._read_keys)
            if table.patience <= 0:
                self._renewing.append(table)
        for key, value in changes.items():
            if value is not None:
                self._tables[_letter(key)].add(key)


def _letter(key: bytes) -> int:
    return key[0] if len(key) else _RESERVED
