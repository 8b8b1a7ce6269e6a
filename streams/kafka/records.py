"""Kafka's record batches as a `read_committed` reader sees them. A batch stays compressed until it is needed.

aiokafka's consumer builds a Python object with eleven fields for each record, and stops for good at a header name that
isn't UTF-8. So the worker splits a fetch itself, and uses only aiokafka's compiled parser.
"""

import struct
from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple, Protocol

from flowbrake.streams.kafka.connection import KafkaUnusable
from flowbrake.streams.kafka.wire.batches import CorruptBatch, Record, is_abort_marker, parse

# Base offset, length, attributes, last offset delta, latest timestamp, producer id and count, in message format 2.
_HEADER: Final = struct.Struct(">qi9xhi8xqq6xi")
_BEFORE_LENGTH_COUNTS: Final = 12
_TRANSACTIONAL: Final = 0x10
_CONTROL: Final = 0x20


class Appended(Protocol):
    """Records that the broker appended together, and so at one time."""

    @property
    def at(self) -> int: ...
    @property
    def size(self) -> int: ...
    def records(self) -> Sequence[Record]: ...


class Fetched(NamedTuple):
    """What one fetch found in one partition."""

    batches: Sequence[Appended]
    next_offset: int
    """Where the next fetch begins. Markers and aborted records move it too."""
    end: int
    """Where the partition ended at that moment."""
    withheld: range = range(0)
    """The offsets from its first open transaction on, which no `read_committed` reader is given yet."""
    marked_at: int | None = None
    """The broker's clock when it wrote the last of the markers that end transactions."""
    has_gaps: bool = False
    """Whether compaction has removed any of the offsets that it spans."""


class RawBatch(NamedTuple):
    at: int
    size: int
    data: bytes
    start: int
    """A fetch gives whole batches, so the first may begin before the offset that was asked for."""

    def records(self) -> Sequence[Record]:
        base = _HEADER.unpack_from(self.data)[0]
        try:
            records = parse(self.data)
        except CorruptBatch:
            raise KafkaUnusable(f"The broker sent a corrupt record batch at offset {base}.") from None
        return records if base >= self.start else [each for each in records if each.offset >= self.start]


def split(data: bytes, start: int, end: int, aborted: Iterable[tuple[int, int]], withheld: range) -> Fetched:
    """`aborted` has the producer id and first offset of each aborted transaction in `data`."""
    upcoming = sorted(aborted, key=lambda transaction: transaction[1], reverse=True)
    aborting: set[int] = set()
    marked_at, has_gaps = None, False
    batches, next_offset, cursor = [], start, 0
    while cursor + _HEADER.size <= len(data):
        base, length, attributes, last_delta, at, producer, count = _HEADER.unpack_from(data, cursor)
        size = _BEFORE_LENGTH_COUNTS + length
        if cursor + size > len(data):  # the broker cuts the last batch off at the size limit
            break
        raw = data[cursor : cursor + size]
        cursor += size
        has_gaps = has_gaps or base > next_offset or count <= last_delta
        next_offset = base + last_delta + 1
        while upcoming and upcoming[-1][1] < next_offset:
            aborting.add(upcoming.pop()[0])
        if attributes & _CONTROL:
            marked_at = at
            if producer in aborting and is_abort_marker(raw):
                aborting.remove(producer)
        elif not (attributes & _TRANSACTIONAL and producer in aborting):
            batches.append(RawBatch(at, size, raw, start))
    return Fetched(batches, next_offset, end, withheld, marked_at, has_gaps)
