"""`flowbrake` with a worker that commits without a transaction. A checker that passes it proves nothing."""

import asyncio

from aiokafka import AIOKafkaProducer

from flowbrake.cli import main
from flowbrake.streams.kafka import tenure, tuning
from flowbrake.streams.kafka.producer import KafkaLog
from flowbrake.streams.kafka.topics import CHANGELOG

ROWS_LAG_SECONDS = 0.3
"""The rows follow the outputs by this much, so that a few kills are sure to fall between the two."""


class PlainLog(KafkaLog):
    def __init__(self, connection, partition, _layout):
        self._connection, self._partition = connection, partition
        self._producer = AIOKafkaProducer(**connection.client_kwargs(), max_batch_size=tuning.SEND_BYTES)

    async def send(self, topic, partition, messages):
        if topic == CHANGELOG:
            await asyncio.sleep(ROWS_LAG_SECONDS)
        return await super().send(topic, partition, messages)

    async def _nothing(self, *_):
        pass

    begin = send_offsets = commit = _nothing


if __name__ == "__main__":
    tenure.KafkaLog = PlainLog
    main()
