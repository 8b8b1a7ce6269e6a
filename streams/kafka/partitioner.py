"""Kafka's default partitioner. It runs for every step execution, so it reads whole words, as machine integers."""

from struct import unpack_from
from typing import Final

from mypy_extensions import i64

_SEED: Final = 0x9747B28C
_MIX: Final = 0x5BD1E995
_WORD: Final = 0xFFFFFFFF


def partition_of(key: bytes, partitions: int) -> int:
    """The murmur2 hash of the key, as Java's producer has it."""
    length = len(key)
    state: i64 = _SEED ^ length
    word: i64
    for word in unpack_from(f"<{length >> 2}I", key):
        word = word * _MIX & _WORD
        state = (state * _MIX ^ (word ^ word >> 24) * _MIX) & _WORD
    if length & 3:
        state = (state ^ int.from_bytes(key[length & ~3 :], "little")) * _MIX & _WORD
    state = (state ^ state >> 13) * _MIX & _WORD
    return int((state ^ state >> 15) & 0x7FFFFFFF) % partitions
