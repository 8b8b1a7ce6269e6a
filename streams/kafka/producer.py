"""A partition's transactional producer."""

import asyncio
from collections.abc import Iterable, Mapping

from aiokafka import AIOKafkaProducer, TopicPartition, errors

from flowbrake.state.store import FORMAT_VERSION
from flowbrake.streams.kafka import tuning
from flowbrake.streams.kafka.changelog import barrier_of
from flowbrake.streams.kafka.commit import Message
from flowbrake.streams.kafka.connection import Connection, KafkaUnusable
from flowbrake.streams.kafka.topics import CHANGELOG, MESSAGE_LIMIT, Layout, declared
from flowbrake.streams.kafka.wire.clients import learn_leaders
from flowbrake.streams.kafka.wire.epochs import Epoch
from flowbrake.streams.kafka.wire.filling import fill


class KafkaLog:
    """The transactional id is fixed for the partition, since aiokafka can't fence by the group's generation."""

    def __init__(self, connection: Connection, partition: int, layout: Layout) -> None:
        self._connection, self._partition = connection, partition
        # A tenth is left free, since compression can make a batch a little larger.
        send_bytes = min([tuning.SEND_BYTES, *(limit * 9 // 10 for limit in layout.message_limits.values())])
        self._producer = AIOKafkaProducer(
            **connection.client_kwargs(),
            client_id="flowbrake-worker",
            transactional_id=f"{connection.group}-{partition}",
            compression_type=tuning.COMPRESSION,
            max_batch_size=send_bytes,
            request_timeout_ms=tuning.REQUEST_TIMEOUT_MS,
            retry_backoff_ms=tuning.SEND_RETRY_MS,
        )
        self._epoch = Epoch(self._producer)

    async def claim(self, format: int = FORMAT_VERSION) -> int:
        """Fence the last owner, which ends its open transaction, and commit a barrier. Returns the barrier's offset."""
        await self._producer.start()
        await learn_leaders(self._producer, [self._connection.topic(name) for name in declared()])
        await self.begin()
        barrier = await self.send_barrier(format)
        await self.commit()
        return barrier

    async def begin(self) -> None:
        await self._producer.begin_transaction()

    async def send(self, topic: str, partition: int, messages: Iterable[Message]) -> int:
        name, batches = self._connection.topic(topic), fill(self._producer, messages)
        sent = [await self._producer.send_batch(batch, name, partition=partition) for batch in batches]
        try:
            first, *_ = await asyncio.gather(*sent)
        except errors.MessageSizeTooLargeError as error:
            raise KafkaUnusable(
                f"The topic {name} refused a write as larger than its max.message.bytes: raise that setting to "
                f"{declared()[topic].defaults[MESSAGE_LIMIT]}, and restart the worker."
            ) from error
        return int(first.offset)

    async def send_barrier(self, format: int) -> int:
        return await self.send(CHANGELOG, self._partition, [(*barrier_of(format), [])])

    async def send_offsets(self, offsets: Mapping[str, int]) -> None:
        """For tools that show a group's lag. A worker goes by the changelog's checkpoint."""
        if offsets:
            topic = self._connection.topic
            by_partition = {TopicPartition(topic(name), self._partition): offset for name, offset in offsets.items()}
            await self._producer.send_offsets_to_transaction(by_partition, self._connection.group)

    async def commit(self) -> None:
        await self._producer.commit_transaction()
        if self._epoch.has_stray_commit:
            await self._epoch.renew()

    async def close(self) -> None:
        await self._producer.stop()
