"""Mends aiokafka 0.14.0 for every consumer in this process."""

from typing import Any

from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord


def is_abort_marker(batch: Any) -> bool:
    """Compaction can empty a control batch, at which aiokafka's own test raises in every fetch."""
    marker = next(iter(batch), None)
    return marker is not None and ControlRecord.parse(marker.key) == ABORT_MARKER


def apply() -> None:
    PartitionRecords._contains_abort_marker = staticmethod(is_abort_marker)
