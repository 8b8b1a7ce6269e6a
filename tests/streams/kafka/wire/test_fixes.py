"""A patch to a name that aiokafka no longer reads would do nothing, in silence."""

import struct

from aiokafka import TopicPartition
from aiokafka.consumer.fetcher import READ_COMMITTED, PartitionRecords
from aiokafka.producer import sender
from aiokafka.record import MemoryRecords

from flowbrake.streams.kafka.tuning import SEND_RETRY_MS
from flowbrake.streams.kafka.wire.batches import is_abort_marker
from tests.support.fetches import batch_at, transaction


def emptied(batch):
    """As compaction leaves it: the 61 bytes of its header, with a new length and no records."""
    return batch[:8] + struct.pack(">i", 61 - 12) + batch[12:57] + struct.pack(">i", 0)


def test_a_patched_consumer_reads_past_a_control_batch_that_compaction_emptied(kafka):
    transaction(kafka, "mutations", [b"before"], "commit")
    marker = emptied(batch_at(kafka, "mutations", 1))
    kafka.send("mutations", [b"after"], partition=0)
    fetched = MemoryRecords(marker + batch_at(kafka, "mutations", 2))

    records = PartitionRecords(TopicPartition("mutations", 0), fetched, [], 1, None, None, False, READ_COMMITTED)
    assert [record.value for record in records] == [b"after"]
    assert not is_abort_marker(marker)


def test_the_pause_between_transactions_is_read_from_the_patched_constant():
    assert "BACKOFF_OVERRIDE" in sender.AddPartitionsToTxnHandler.handle_response.__code__.co_names
    assert sender.BACKOFF_OVERRIDE * 1000 == SEND_RETRY_MS
