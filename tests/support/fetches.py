"""Records as they go over the wire: sent in ways that a usual client can't, and fetched as bytes."""

import asyncio
from contextlib import asynccontextmanager
from unittest.mock import patch

from aiokafka import AIOKafkaProducer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy

from flowbrake.streams.kafka.wire.requests import Requests

SECONDS = 30
MIB = 1 << 20


def run(coroutine):
    """aiokafka retries most things for ever, so a broken contract could otherwise hang."""
    return asyncio.run(asyncio.wait_for(coroutine, SECONDS))


@asynccontextmanager
async def requests_to(kafka, *topics):
    """Gives started Requests, and the place of each topic's first partition, once that has a leader."""
    requests, places = Requests(**kafka.connection.client_kwargs()), [(kafka.topic(name), 0) for name in topics]
    try:
        await requests.start([name for name, _ in places])
        while any(requests.leader(place) is None for place in places):
            requests.refresh_leaders()
            await asyncio.sleep(0.05)
        await requests.beginnings(places)  # a new leader refuses requests for a moment
        yield requests, *places
    finally:
        await requests.close()


def batch_at(kafka, topic, offset):
    """The one record batch that holds this offset, once it can be read."""

    async def fetch():
        async with requests_to(kafka, topic) as (requests, place):
            while True:
                (answer,) = await requests.fetch(requests.leader(place), {place: offset}, 1, 1, 100)
                if answer.data:
                    return answer.data

    return run(fetch())


def transaction(kafka, topic, values, end):
    """`end` is "commit", "abort" or None, which leaves it open. Gives the producer."""
    settings = {"transactional_id": kafka.topic(f"{topic}-{end}")}
    producer = kafka.producer(**settings)
    producer.init_transactions(SECONDS)
    producer.list_topics(kafka.topic(topic), timeout=SECONDS)  # or librdkafka waits a second to ask
    producer.begin_transaction()
    kafka.send(topic, values, partition=0, **settings)
    if end:
        getattr(producer, f"{end}_transaction")(SECONDS)
    return producer


def send_with_header_name(kafka, name, key, value, *, partition=0, codec=None):
    """One mutation, whose header has any bytes for a name. confluent-kafka would send their `repr`."""

    class Verbatim(str):
        def encode(self, *_):
            return name

    async def send():
        async with AIOKafkaProducer(**kafka.connection.client_kwargs(), compression_type=codec) as producer:
            batch = producer.create_batch()
            batch.append(timestamp=None, key=key, value=value, headers=[(Verbatim(), b"1")])
            await (await producer.send_batch(batch, kafka.topic("mutations"), partition=partition))

    # The compiled builder takes only a plain `str`.
    with patch("aiokafka.producer.message_accumulator.DefaultRecordBatchBuilder", _DefaultRecordBatchBuilderPy):
        run(send())
