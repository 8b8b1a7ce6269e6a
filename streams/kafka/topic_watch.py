"""Stops a worker whose topics change under it. A fetch names a topic and a partition, and would notice neither."""

import asyncio

from flowbrake.streams.kafka import tuning
from flowbrake.streams.kafka.connection import Connection, KafkaUnusable
from flowbrake.streams.kafka.reader import Reader
from flowbrake.streams.kafka.topics import Layout


class TopicWatch:
    def __init__(self, reader: Reader, connection: Connection, layout: Layout) -> None:
        self._reader, self._partitions = reader, layout.partitions
        self._ids = {connection.topic(name): known for name, known in layout.ids.items()}

    async def run(self) -> None:
        while True:
            await self.look()
            await asyncio.sleep(tuning.TOPIC_WATCH_MS / 1000)

    async def look(self) -> bool:
        """Whether a broker has confirmed every topic. One that stays missing or silent is left to the watchdog."""
        shapes = [shape for shape in await self._reader.shapes(self._ids) if shape.partitions]
        for shape in shapes:
            if shape.id and self._ids[shape.topic] not in ("", shape.id):
                raise KafkaUnusable(f"The topic {shape.topic} was re-created while the worker ran.")
            if shape.partitions > self._partitions:
                raise KafkaUnusable(
                    f"The topic {shape.topic} has {shape.partitions} partitions now, and workers read only the "
                    f"{self._partitions} that it had: the count can't change, so re-create it or use a new --prefix."
                )
        return len(shapes) == len(self._ids)
