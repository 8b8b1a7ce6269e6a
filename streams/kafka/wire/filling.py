"""Fills record batches with aiokafka's compiled code, skipping its Python for each record."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.producer.message_accumulator import BatchBuilder


def fill(producer: AIOKafkaProducer, messages: Iterable[tuple[Any, Any, Any]]) -> Iterator[BatchBuilder]:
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
