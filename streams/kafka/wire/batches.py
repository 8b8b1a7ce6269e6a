"""Parses record batches with aiokafka's compiled code, skipping its Python for each record."""

from collections.abc import Sequence
from typing import Any, Protocol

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
