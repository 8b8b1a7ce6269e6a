"""Kafka's default partitioner. It runs for every step execution, so it is written to compile to machine integers."""

from typing import Final

from mypy_extensions import i64

_SEED: Final = 0x9747B28C
_MIX: Final = 0x5BD1E995
_WORD: Final = 0xFFFFFFFF


def partition_of(key: bytes, partitions: int) -> int:
    """The murmur2 hash of the key, as Java's producer has it."""
    length: i64 = len(key)
    state: i64 = _SEED ^ length
    at: i64 = 0
    while at + 4 <= length:
        word: i64 = key[at] | key[at + 1] << 8 | key[at + 2] << 16 | key[at + 3] << 24
        word = word * _MIX & _WORD
        state = (state * _MIX ^ (word ^ word >> 24) * _MIX) & _WORD
        at += 4
    if at < length:
        while at < length:
            state ^= key[at] << 8 * (at & 3)
            at += 1
        state = state * _MIX & _WORD
    state = (state ^ state >> 13) * _MIX & _WORD
    return int((state ^ state >> 15) & 0x7FFFFFFF) % partitions
