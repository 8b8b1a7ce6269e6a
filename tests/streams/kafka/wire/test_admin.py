"""That describing a topic never creates it is tested in test_own_broker.py, whose broker would do so."""

import struct

from aiokafka import errors
from confluent_kafka import TopicCollection

from flowbrake.streams.kafka.wire.admin import Admin
from flowbrake.streams.kafka.wire.shapes import Shape
from tests.support.fetches import run


def ask(kafka, question):
    async def connected():
        admin = Admin(**kafka.connection.client_kwargs())
        try:
            await admin.start()
            return await question(admin)
        finally:
            await admin.close()

    return run(connected())


def test_the_cluster_and_its_topics_are_described_as_another_client_sees_them(kafka):
    topic, absent = kafka.topic("state-changelog"), kafka.topic("absent")
    seen = kafka.admin.list_topics(timeout=30)
    uuid = kafka.admin.describe_topics(TopicCollection([topic]))[topic].result().topic_id
    known = struct.pack(">qq", uuid.get_most_significant_bits(), uuid.get_least_significant_bits()).hex()

    async def describe(admin):
        assert await admin.cluster_id() == seen.cluster_id
        assert sorted(admin.advertised()) == sorted(f"{each.host}:{each.port}" for each in seen.brokers.values())
        assert set(await admin.shapes([topic, absent])) == {
            Shape(topic, 0, 1, len(seen.topics[topic].partitions[0].replicas), known),
            Shape(absent, errors.UnknownTopicOrPartitionError.errno, 0, 0, ""),
        }
        ((name, code, settings),) = await admin.configurations([topic])
        assert (name, code, settings["cleanup.policy"]) == (topic, 0, "compact")

    ask(kafka, describe)


def test_creation_takes_the_brokers_replication_and_returns_each_refusal(new_installation):
    kafka = new_installation(create=False)
    topic = kafka.topic("mutations")

    async def create(admin):
        return [verdict for replication in (50, -1, -1) for verdict in await admin.create({topic: {}}, 1, replication)]

    too_many, made, again = ask(kafka, create)
    assert (too_many.topic, too_many.error_code) == (topic, errors.InvalidReplicationFactorError.errno)
    assert "replication factor" in too_many.message
    assert (made.error_code, again.error_code) == (0, errors.TopicAlreadyExistsError.errno)
