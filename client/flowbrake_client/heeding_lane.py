"""A pooled lane that keeps back paused steps. Marks are committed with each offset, so they follow a partition."""

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition

from .keeping import Keeper, Keeping
from .lane import GapHandler
from .messages import Step
from .places import marks_in, place_with, stored_places
from .pooled_lane import PooledLane
from .rereading import Rereader


class HeedingLane(PooledLane):
    def __init__(
        self, consumer: AIOKafkaConsumer, keeping: Keeping, rereader: Rereader, on_gap: GapHandler | None
    ) -> None:
        super().__init__(consumer, keeping.pool, on_gap, keeping.seconds)
        self._keeping, self._rereader = keeping, rereader
        self._keepers: dict[TopicPartition, Keeper[TopicPartition]] = {}

    async def close(self, seconds: float) -> None:
        try:
            await asyncio.gather(self._backlog.close(seconds), *(keeper.stop() for keeper in self._keepers.values()))
        finally:
            try:
                await super().close(seconds)
            finally:
                self._drop_keepers()

    async def _deliver(self, fetched: dict[TopicPartition, list[Any]]) -> None:
        await self._take_over()
        await super()._deliver(fetched)

    def _add(self, partition: TopicPartition, items: list[tuple[int, Step | None]]) -> None:
        self._keepers[partition].add(items)

    async def _rest(self) -> None:
        await self._take_over()
        await super()._rest()

    async def _save_place(self, partition: TopicPartition, offset: int) -> None:
        await self._take_over()
        self._keepers[partition].forget_from(offset)
        await super()._save_place(partition, offset)

    async def _finish(self) -> None:
        await asyncio.gather(super()._finish(), *(keeper.stop(patiently=True) for keeper in self._keepers.values()))

    def _let_go(self) -> None:
        super()._let_go()
        self._drop_keepers()

    def _places(self) -> Mapping[TopicPartition, object]:
        return {
            partition: place_with(self._keepers[partition].marks_before(offset), offset)
            for partition, offset in self._reached.items()
        }

    async def _take_over(self) -> None:
        """Not in `on_partitions_assigned`, where aiokafka would swallow an error and the marks be overwritten."""
        if new := set(self._owned) - self._keepers.keys():
            stored = await stored_places(self._consumer, new)
            for partition in new:
                marks = []
                if place := stored.get(partition):
                    self._reached[partition], marks = place.offset, marks_in(place.metadata)
                read_again = partial(self._rereader.read, partition)
                self._keepers[partition] = Keeper(self._keeping, self._backlog, partition, read_again, marks)

    def _drop_keepers(self) -> None:
        while self._keepers:
            self._keepers.popitem()[1].close()
