"""Reads one topic of steps as a member of a consumer group, and keeps the group's place."""

import asyncio
import json
import logging
import time
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import (
    CommitFailedError,
    IllegalStateError,
    KafkaError,
    NoOffsetForPartitionError,
    OffsetOutOfRangeError,
)

from .base import StepHandler
from .messages import Step

log = logging.getLogger(__name__)

# How long a host may go without asking for a step, and how long the group waits for it to finish one.
_PATIENCE_MS: Final = 300_000
_STEPS_PER_COMMIT: Final = 50
SECONDS_PER_COMMIT: Final = 1
_LAST_COMMIT_SECONDS: Final = 5

SETTINGS: Final[dict[str, Any]] = {
    "isolation_level": "read_committed",
    "auto_offset_reset": "none",  # any other skips lost steps in silence
    "enable_auto_commit": False,
    "max_poll_interval_ms": _PATIENCE_MS,
    "rebalance_timeout_ms": _PATIENCE_MS,
}


@dataclass(frozen=True)
class Gap:
    """Kafka no longer has the place that the hosts had come to, so any steps that were there are lost."""

    topic: str
    partition: int
    offset: int
    """The first that was not read."""
    oldest: int
    """The oldest that is kept, where reading goes on. It is the lower of the two if the topic was made anew."""


GapHandler = Callable[[Gap], Awaitable[object]]


async def report_gap(gap: Gap, on_gap: GapHandler | None) -> None:
    log.error(
        "Steps may be lost: Kafka no longer has offset %d of %s/%d. The oldest that it keeps is %d.",
        gap.offset,
        gap.topic,
        gap.partition,
        gap.oldest,
    )
    if on_gap:
        await on_gap(gap)


class Lane(ConsumerRebalanceListener):  # type: ignore[misc]
    """What a member of the group does, however it runs the steps. No step is kept past a rebalance."""

    def __init__(self, consumer: AIOKafkaConsumer, on_gap: GapHandler | None) -> None:
        self._consumer = consumer
        self._on_gap = on_gap
        self._busy = asyncio.Lock()
        self._owned: Collection[TopicPartition] = ()
        self._reached: dict[TopicPartition, int] = {}
        self._saved: dict[TopicPartition, object] = {}
        self._saved_at = time.monotonic()
        self._beginning = False

    async def join(self, topic: str, start: Callable[[AIOKafkaConsumer], Awaitable[None]]) -> None:
        self._consumer.subscribe([topic], listener=self)
        await start(self._consumer)

    async def run(self) -> None:
        """Returns only if the consumer has broken, and another must take its place."""
        while True:
            try:
                fetched = await self._fetch()
            except NoOffsetForPartitionError as error:
                await self._begin(error.args[0])
            except OffsetOutOfRangeError as error:
                await self._skip(error.args[0])
            except asyncio.CancelledError:
                # aiokafka can cancel one of its own tasks as it rejoins, and hands that on as if it were ours.
                if (task := asyncio.current_task()) and task.cancelling():
                    raise
                return
            else:
                if self._beginning:
                    self._beginning = False
                    self._consumer.resume(*self._consumer.paused())
                async with self._busy:
                    await (self._deliver(fetched) if fetched else self._rest())

    async def close(self, seconds: float) -> None:
        """In a task of its own, since `stop` too can raise a CancelledError that would hide the real error."""
        closing = asyncio.create_task(self._leave(seconds))
        await asyncio.wait([closing], timeout=2 * seconds)
        closing.cancel()

    async def on_partitions_revoked(self, revoked: object) -> None:
        """The group waits for this, so the next host starts just after the step in hand."""
        async with self._busy:
            try:
                await self._finish()
                await self._save()
            finally:
                self._let_go()

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._owned = assigned

    @abstractmethod
    async def _fetch(self) -> dict[TopicPartition, list[Any]]: ...

    @abstractmethod
    async def _deliver(self, fetched: dict[TopicPartition, list[Any]]) -> None: ...

    async def _finish(self) -> None:
        """Waits for any steps that run outside `_deliver`."""

    def _let_go(self) -> None:
        self._owned, self._reached, self._saved = (), {}, {}

    def _places(self) -> Mapping[TopicPartition, object]:
        """As they are committed."""
        return self._reached

    async def _rest(self) -> None:
        """Saves the place after any transaction markers, or their removal would look like a gap."""
        for partition in self._owned:
            if self._consumer.highwater(partition) is not None:  # else it has no position yet, and asking would wait
                self._reached[partition] = await self._consumer.position(partition)
        await self._save()

    async def _begin(self, partition: TopicPartition) -> None:
        async with self._busy:
            if partition not in self._owned:  # aiokafka keeps errors past a rebalance, and repeats those that hold
                return
            self._consumer.pause(partition)  # or each of the others would wait behind an empty fetch of this one
            self._beginning = True
            if oldest := await self._seek_oldest(partition):
                log.warning(
                    "The group has no place in %s/%d, and what came before offset %d is no longer kept.",
                    *partition,
                    oldest,
                )
            await self._save_place(partition, oldest)

    async def _skip(self, lost: dict[TopicPartition, int]) -> None:
        async with self._busy:
            for partition, offset in lost.items():
                if partition not in self._owned:
                    continue
                gap = Gap(partition.topic, partition.partition, offset, await self._seek_oldest(partition))
                await report_gap(gap, self._on_gap)
                await self._save_place(partition, gap.oldest)

    async def _seek_oldest(self, partition: TopicPartition) -> int:
        await self._consumer.seek_to_beginning(partition)
        return int(await self._consumer.position(partition))

    async def _save_place(self, partition: TopicPartition, offset: int) -> None:
        self._reached[partition] = offset
        await self._save()

    async def _save(self) -> None:
        if moved := dict(self._places().items() - self._saved.items()):
            try:
                await self._consumer.commit(moved)
            except (CommitFailedError, IllegalStateError):
                log.warning("This host has lost its partitions, so its last steps may be delivered again.")
            self._saved |= moved
        self._saved_at = time.monotonic()

    async def _leave(self, seconds: float) -> None:
        with suppress(KafkaError, TimeoutError):
            try:
                await asyncio.wait_for(self._save(), min(seconds, _LAST_COMMIT_SECONDS))
            finally:
                await self._consumer.stop()


class SerialLane(Lane):
    """Takes one step at a time, so that the group hears from a slow host."""

    def __init__(self, consumer: AIOKafkaConsumer, handler: StepHandler, on_gap: GapHandler | None) -> None:
        super().__init__(consumer, on_gap)
        self._handler = handler
        self._unsaved_steps = 0

    async def _fetch(self) -> dict[TopicPartition, list[Any]]:
        wait_ms = 0 if self._unsaved_steps or self._beginning else 1000
        return dict(await self._consumer.getmany(timeout_ms=wait_ms, max_records=1))

    async def _deliver(self, fetched: dict[TopicPartition, list[Any]]) -> None:
        for partition, (record,) in fetched.items():
            self._reached[partition] = record.offset
            if step := Step.from_json(json.loads(record.value)):
                await self._handler(step)
            self._reached[partition] = record.offset + 1
        self._unsaved_steps += 1
        if self._unsaved_steps >= _STEPS_PER_COMMIT or time.monotonic() - self._saved_at >= SECONDS_PER_COMMIT:
            await self._save()

    async def _save(self) -> None:
        await super()._save()
        self._unsaved_steps = 0
