import asyncio

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition, errors

from flowbrake.streams.kafka.wire.clients import committed_offsets, learn_leaders, raise_group_error, stop_fetching
from tests.support.fetches import run


def consumer_of(kafka, *topics, **settings):
    usual = {"group_id": kafka.connection.group, "enable_auto_commit": False, "auto_offset_reset": "earliest"}
    return AIOKafkaConsumer(*map(kafka.topic, topics), **kafka.connection.client_kwargs(), **usual, **settings)


def test_a_producer_learns_the_leaders_of_topics_before_it_sends(kafka):
    topics = {kafka.topic("mutations"), kafka.topic("commands")}

    async def learn():
        async with AIOKafkaProducer(**kafka.connection.client_kwargs()) as producer:
            await learn_leaders(producer, list(topics))
            return producer.client.cluster.topics()

    assert run(learn()) == topics


def test_a_consumer_that_stopped_fetching_stays_in_its_group_and_reads_nothing(kafka):
    async def idle():
        async with consumer_of(kafka, "mutations", fetch_max_wait_ms=10) as consumer:
            await stop_fetching(consumer)
            await asyncio.to_thread(kafka.send, "mutations", [b"unread"], partition=0)
            await asyncio.sleep(0.3)
            raise_group_error(consumer)
            (place,) = consumer.assignment()
            assert not consumer.highwater(place)  # any fetch would have raised it to 1
            (group,) = kafka.admin.describe_consumer_groups([kafka.connection.group]).values()
            assert len(group.result().members) == 1

    run(idle())


def test_an_error_of_the_group_is_raised_without_a_poll(kafka):
    async def join():
        async with consumer_of(kafka, session_timeout_ms=20, heartbeat_interval_ms=10) as consumer:  # too short
            consumer.subscribe([kafka.topic("mutations")])
            while True:
                raise_group_error(consumer)
                await asyncio.sleep(0.05)

    with pytest.raises(errors.InvalidSessionTimeoutError):
        run(join())


def test_a_groups_offsets_are_read_without_joining_it_and_uncommitted_places_are_left_out(kafka):
    begun, untouched = (TopicPartition(kafka.topic(name), 0) for name in ("mutations", "commands"))

    async def read():
        async with consumer_of(kafka, "mutations") as member, consumer_of(kafka) as outsider:
            await member.commit({begun: 7})
            return await committed_offsets(outsider, [begun, untouched])

    assert run(read()) == {begun: 7}
