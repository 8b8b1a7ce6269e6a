"""A lane whose steps run side by side, and which commits only the offsets that have no unfinished step before them."""

import json
import time
from collections.abc import Awaitable, Callable
from typing import Any, Final

from aiokafka import AIOKafkaConsumer, TopicPartition

from .lane import SECONDS_PER_COMMIT, GapHandler, Lane
from .messages import Step
from .pool import READ_AHEAD, Backlog, Pool

_BUSY_FETCH_MS: Final = 200


class PooledLane(Lane):
    def __init__(self, consumer: AIOKafkaConsumer, pool: Pool, on_gap: GapHandler | None, seconds: float) -> None:
        super().__init__(consumer, on_gap)
        self._backlog: Backlog[tuple[TopicPartition, int]] = Backlog(pool)
        self._seconds = seconds

    async def join(self, topic: str, start: Callable[[AIOKafkaConsumer], Awaitable[None]]) -> None:
        """Subscribes last, or the start would wait for the other hosts to finish their steps, and time out."""
        await start(self._consumer)
        self._consumer.subscribe([topic], listener=self)

    async def close(self, seconds: float) -> None:
        try:
            await self._backlog.close(seconds)
        finally:
            await super().close(seconds)

    async def _fetch(self) -> dict[TopicPartition, list[Any]]:
        while len(self._backlog) >= READ_AHEAD:
            await self._backlog.progress(SECONDS_PER_COMMIT)
            async with self._busy:
                await self._save_if_due()
        wait_ms = 0 if self._beginning else _BUSY_FETCH_MS if self._backlog else 1000
        return dict(await self._consumer.getmany(timeout_ms=wait_ms, max_records=READ_AHEAD - len(self._backlog)))

    async def _deliver(self, fetched: dict[TopicPartition, list[Any]]) -> None:
        for partition, records in fetched.items():
            self._add(partition, [(each.offset, Step.from_json(json.loads(each.value))) for each in records])
        await self._save_if_due()

    def _add(self, partition: TopicPartition, items: list[tuple[int, Step | None]]) -> None:
        self._backlog.add(*[(step, (partition, offset + 1)) for offset, step in items], stream=partition)

    async def _rest(self) -> None:
        await (self._save() if self._backlog else super()._rest())

    async def _finish(self) -> None:
        await self._backlog.drain(self._seconds)

    async def _save_place(self, partition: TopicPartition, offset: int) -> None:
        self._backlog.add((None, (partition, offset)), stream=partition)
        await self._save()

    async def _save_if_due(self) -> None:
        self._reached.update(self._backlog.passed())
        if time.monotonic() - self._saved_at >= SECONDS_PER_COMMIT:
            await self._save()

    async def _save(self) -> None:
        self._reached.update(self._backlog.passed())
        await super()._save()
