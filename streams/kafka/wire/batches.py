"""Fills and parses record batches with aiokafka's compiled code, skipping its Python for each record."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

from aiokafka import AIOKafkaProducer
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.record.default_records import DefaultRecordBatch, _DefaultRecordBatchPy

from flowbrake.streams.kafka.wire.fixes import contains_abort_marker

Headers = Sequence[tuple[str, bytes | None]]


class Record(Protocol):
    @property
    def offset(self) -> int: ...
    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def headers(self) -> Headers: ...


class CorruptBatch(Exception):
    """Its checksum is wrong."""


def fill(producer: AIOKafkaProducer, messages: Iterable[tuple[bytes, bytes | None, Headers]]) -> Iterator[BatchBuilder]:
    """Batches for `send_batch`, which checks no size and can't take an empty one. So give at least one message.

    A message larger than the producer's `max_batch_size` goes alone.
    """
    now = time.time_ns() // 1_000_000
    batch, count = producer.create_batch(), 0
    append = batch._builder.append  # the compiled builder, which is three calls below `batch.append`
    for key, value, headers in messages:
        if append(count, now, key, value, headers) is None:
            batch._relative_offset = count
            yield batch
            batch, count = producer.create_batch(), 0
            append = batch._builder.append
            append(count, now, key, value, headers)
        count += 1
    batch._relative_offset = count
    yield batch


def parse(data: bytes) -> list[Record]:
    """The records of one batch. Bytes of a header name that aren't UTF-8 become U+FFFD."""
    batch = DefaultRecordBatch(data)
    if not batch.validate_crc():
        raise CorruptBatch
    try:
        return list(batch)
    except UnicodeDecodeError:
        return _with_lenient_header_names(data)


def is_abort_marker(data: bytes) -> bool:
    """For a control batch."""
    return contains_abort_marker(DefaultRecordBatch(data))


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
