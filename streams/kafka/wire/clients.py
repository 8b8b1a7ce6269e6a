"""What aiokafka's producer and consumer can do, and have no documented method for."""

from collections.abc import Sequence

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition


async def learn_leaders(producer: AIOKafkaProducer, topics: Sequence[str]) -> None:
    """In one request. Each send to a new topic would otherwise wait for one of its own."""
    await producer.client.set_topics(topics)


async def stop_fetching(consumer: AIOKafkaConsumer) -> None:
    """It stays in its group, and reads nothing of what it is assigned."""
    await consumer._fetcher.close()


def raise_group_error(consumer: AIOKafkaConsumer) -> None:
    """aiokafka holds an error of the group back until the next poll, and waits for that."""
    consumer._coordinator.check_errors()


def request_rebalance(consumer: AIOKafkaConsumer) -> None:
    """It joins its group again, and so must all the others if its metadata has changed."""
    consumer._coordinator.request_rejoin()


async def committed_offsets(consumer: AIOKafkaConsumer, places: Sequence[TopicPartition]) -> dict[TopicPartition, int]:
    """Of its group, without joining it. `committed` would take a request for each place."""
    found = await consumer._coordinator.fetch_committed_offsets(places)
    return {place: each.offset for place, each in found.items()}
