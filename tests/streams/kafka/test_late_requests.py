"""A request that a producer gave up on may still reach the broker, in the middle of a later transaction."""

import asyncio

import pytest
from aiokafka import errors

from flowbrake.streams.kafka import tuning
from flowbrake.streams.kafka.connection import Connection
from flowbrake.streams.kafka.producer import KafkaLog
from flowbrake.streams.kafka.topics import check_topics
from flowbrake.streams.kafka.wire.epochs import Epoch
from tests.chaos.network import ADD_PARTITIONS, END_TRANSACTION, PRODUCE, Network
from tests.support.workers import Installation

STEPS = "step-executions"


@pytest.fixture(scope="module")
def proxied(start_cluster):
    with Network() as network, start_cluster(prepare=lambda it: network.lead_to(it, ["a"])) as cluster:
        yield cluster, network.link("a")


@pytest.fixture
def kafka(proxied, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "REQUEST_TIMEOUT_MS", 4000)
    with Installation(proxied[0].bootstrap, tmp_path, 1) as installation:
        yield installation


async def owner(kafka, broker):
    log = KafkaLog(Connection(broker, kafka.prefix), 0, await check_topics(kafka.connection))
    await log.claim()
    return log


async def write(log, value, *, commit=True):
    await log.begin()
    await log.send(STEPS, 0, [(b"acme", b'"%s"' % value, [])])
    if commit:
        await log.commit()


@pytest.mark.parametrize("request_key", [END_TRANSACTION, PRODUCE, ADD_PARTITIONS])
def test_a_late_request_neither_commits_half_a_batch_nor_repeats_one(kafka, proxied, request_key):
    link = proxied[1]

    async def story():
        first = await owner(kafka, link.bootstrap)
        await write(first, b"before")
        with link.impaired("trap", request_key):
            await write(first, b"retried")
            assert link.order("hit")
            await write(first, b"after")
            await write(first, b"half", commit=False)
        await asyncio.sleep(2)  # its answer goes to a closed connection, so there is none to wait for
        second = await owner(kafka, kafka.bootstrap)
        await write(second, b"end")
        await asyncio.gather(first.close(), second.close())

    asyncio.run(story())

    assert kafka.reader(STEPS).wait(1, lambda value: value == "end")
    assert kafka.reader(STEPS).events == ["before", "retried", "after", "end"]


def test_a_producer_that_was_fenced_cannot_take_a_new_epoch(kafka):
    async def story():
        first, second = await owner(kafka, kafka.bootstrap), await owner(kafka, kafka.bootstrap)
        with pytest.raises(errors.ProducerFenced):
            await Epoch(first._producer).renew()
        await write(second, b"end")
        await asyncio.gather(first.close(), second.close())

    asyncio.run(story())

    assert kafka.reader(STEPS).wait(1) == ["end"]
