"""Mends aiokafka 0.14.0 for every client in this process."""

from typing import Any

from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.producer import sender
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord

from flowbrake.streams.kafka.wire.resets import survive_resets


def contains_abort_marker(batch: Any) -> bool:
    """Compaction can empty a control batch, at which aiokafka's own test raises in every fetch."""
    marker = next(iter(batch), None)
    return marker is not None and ControlRecord.parse(marker.key) == ABORT_MARKER


def apply(transaction_retry_ms: int) -> None:
    survive_resets()
    PartitionRecords._contains_abort_marker = staticmethod(contains_abort_marker)
    # Its pause when a transaction follows the last one closely is fixed at 20 ms, whatever `retry_backoff_ms` says.
    sender.BACKOFF_OVERRIDE = transaction_retry_ms / 1000
