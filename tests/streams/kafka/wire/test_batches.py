import asyncio

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.record import default_records

from flowbrake.streams.kafka import tuning
from flowbrake.streams.kafka.wire.batches import CorruptBatch, is_abort_marker, parse
from flowbrake.streams.kafka.wire.filling import fill
from tests.support.fetches import SECONDS, batch_at, run, send_with_header_name, transaction
from tests.support.workers import eventually


def test_the_builder_and_the_parser_are_compiled():
    for kind in (default_records.DefaultRecordBatchBuilder, default_records.DefaultRecordBatch):
        assert "_crecords" in kind.__module__


def test_filled_batches_keep_to_their_size_and_reach_another_client_whole_and_in_order(kafka):
    messages = [(b"%d" % number, b"v" * 100, [("name", b"value")]) for number in range(50)]
    messages[20:20] = [(b"large", b"v" * 5000, []), (b"tombstone", None, [])]
    settings = {"max_batch_size": 1000, "compression_type": tuning.COMPRESSION, "transactional_id": kafka.topic("t")}

    async def send():
        async with AIOKafkaProducer(**kafka.connection.client_kwargs(), **settings) as producer, producer.transaction():
            batches = list(fill(producer, messages))
            assert [batch.record_count() for batch in batches if batch.size() > 1000] == [1]
            assert sum(batch.record_count() for batch in batches) == len(messages)
            topic = kafka.topic("mutations")
            await asyncio.gather(*[await producer.send_batch(batch, topic, partition=0) for batch in batches])

    run(send())
    reader = kafka.reader("mutations")
    eventually(lambda: reader.poll() or len(reader.messages) >= len(messages), "the messages", SECONDS)
    assert [(each.key(), each.value(), each.headers() or []) for each in reader.messages] == messages


@pytest.mark.parametrize("codec", [None, "gzip", "snappy", "lz4", "zstd"])
def test_a_batch_is_parsed_even_with_a_header_name_that_is_not_utf8(kafka, codec):
    value = b"v" * 500  # enough to be worth compressing
    for name in (b"plain", b"\xffbad"):
        send_with_header_name(kafka, name, b"k", value, codec=codec)

    records = [record for offset in (0, 1) for record in parse(batch_at(kafka, "mutations", offset))]
    assert [(each.offset, each.key, each.value, list(each.headers)) for each in records] == [
        (0, b"k", value, [("plain", b"1")]),
        (1, b"k", value, [("\ufffdbad", b"1")]),
    ]


def test_a_changed_byte_is_noticed(kafka):
    kafka.send("mutations", [b"value"], partition=0)
    with pytest.raises(CorruptBatch):
        parse(batch_at(kafka, "mutations", 0).replace(b"value", b"vague"))


@pytest.mark.parametrize("end", ["commit", "abort"])
def test_an_abort_marker_is_told_from_a_commit_marker(kafka, end):
    transaction(kafka, "mutations", [b"value"], end)
    assert is_abort_marker(batch_at(kafka, "mutations", 1)) == (end == "abort")
