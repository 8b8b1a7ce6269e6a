"""Kafka's record batches as a `read_committed` reader sees them. A batch stays compressed until it is needed.

aiokafka's consumer builds a Python object with eleven fields for each record, and stops for good at a header name that
isn't UTF-8. So the worker splits a fetch itself, and uses only aiokafka's compiled parser.
"""

import struct
from collections.abc import Iterable, Sequence
from typing import Any, Final, NamedTuple, Protocol

from aiokafka.record.default_records import DefaultRecordBatch, _DefaultRecordBatchPy

from flowbrake.processors.model.port import Headers
from flowbrake.streams.kafka.connection import KafkaUnusable
from flowbrake.streams.kafka.fixes import is_abort_marker

# Base offset, length, attributes, last offset delta, latest timestamp and producer id, in message format 2.
_HEADER: Final = struct.Struct(">qi9xhi8xqq")
_BEFORE_LENGTH_COUNTS: Final = 12
_TRANSACTIONAL: Final = 0x10
_CONTROL: Final = 0x20


class Record(Protocol):
    @property
    def offset(self) -> int: ...
    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def headers(self) -> Headers: ...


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


class RawBatch(NamedTuple):
    at: int
    size: int
    data: bytes
    start: int
    """A fetch gives whole batches, so the first may begin before the offset that was asked for."""

    def records(self) -> Sequence[Record]:
        batch = DefaultRecordBatch(self.data)
        if not batch.validate_crc():
            raise KafkaUnusable(f"The broker sent a corrupt record batch at offset {batch.base_offset}.")
        try:
            records: list[Record] = list(batch)
        except UnicodeDecodeError:
            records = _with_lenient_header_names(self.data)
        return records if batch.base_offset >= self.start else [each for each in records if each.offset >= self.start]


def split(data: bytes, start: int, end: int, aborted: Iterable[tuple[int, int]]) -> Fetched:
    """`aborted` has the producer id and first offset of each aborted transaction in `data`."""
    upcoming = sorted(aborted, key=lambda transaction: transaction[1], reverse=True)
    aborting: set[int] = set()
    batches, next_offset, cursor = [], start, 0
    while cursor + _HEADER.size <= len(data):
        base, length, attributes, last_delta, at, producer = _HEADER.unpack_from(data, cursor)
        size = _BEFORE_LENGTH_COUNTS + length
        if cursor + size > len(data):  # the broker cuts the last batch off at the size limit
            break
        raw = data[cursor : cursor + size]
        cursor += size
        next_offset = base + last_delta + 1
        while upcoming and upcoming[-1][1] < next_offset:
            aborting.add(upcoming.pop()[0])
        if attributes & _CONTROL:
            if producer in aborting and is_abort_marker(DefaultRecordBatch(raw)):
                aborting.remove(producer)
        elif not (attributes & _TRANSACTIONAL and producer in aborting):
            batches.append(RawBatch(at, size, raw, start))
    return Fetched(batches, next_offset, end)


class _LenientBytes(bytearray):
    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return _LenientBytes(part) if isinstance(part, bytearray) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


def _with_lenient_header_names(data: bytes) -> list[Record]:
    """aiokafka's slow parser, over a buffer that decodes any header name."""
    batch: Any = iter(_DefaultRecordBatchPy(data))
    batch._buffer = _LenientBytes(batch._buffer)
    return list(batch)
