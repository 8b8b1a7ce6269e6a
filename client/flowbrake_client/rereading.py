"""Reads stretches of a topic of steps again, outside the consumer group."""

import asyncio
import json
import logging
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from typing import Final, NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from .base import Unavailable
from .keeping import THE_END, Stretch
from .lane import Gap, GapHandler, report_gap
from .messages import Step

log = logging.getLogger(__name__)

_RECORDS_PER_PAGE: Final = 1000
_PAGES_KEPT: Final = 32  # workspaces that are resumed together would each fetch and parse the same records
_IDLE_SECONDS: Final = 10
_RETRY_SECONDS: Final = 1


class _Page(NamedTuple):
    partition: TopicPartition
    offsets: range
    steps: dict[str, list[tuple[int, Step]]]


class Rereader:
    """`connect` gives a started consumer with no group. It is called at first use."""

    def __init__(self, connect: Callable[[], Awaitable[AIOKafkaConsumer]], on_gap: GapHandler | None) -> None:
        self._connect, self._on_gap = connect, on_gap
        self._consumer: AIOKafkaConsumer | None = None
        self._turn = asyncio.Lock()
        self._pages: deque[_Page] = deque(maxlen=_PAGES_KEPT)
        self._emptying: asyncio.TimerHandle | None = None

    async def read(self, partition: TopicPartition, workspace: str, offset: int) -> Stretch:
        async with self._turn:
            if self._emptying:
                self._emptying.cancel()
            self._emptying = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._pages.clear)
            known = (page for page in self._pages if page.partition == partition and offset in page.offsets)
            page = next(known, None) or await self._fetch(partition, offset)
        return Stretch(page.steps.get(workspace, []), page.offsets.stop)

    async def close(self) -> None:
        if self._consumer:
            await self._consumer.stop()

    async def _fetch(self, partition: TopicPartition, offset: int) -> _Page:
        consumer = await self._connected()
        if consumer.assignment() != {partition}:
            consumer.assign([partition])
        consumer.seek(partition, offset)
        consumer.resume(partition)
        try:
            fetched = await consumer.getmany(timeout_ms=1000, max_records=_RECORDS_PER_PAGE)
        except OffsetOutOfRangeError:
            oldest = (await consumer.beginning_offsets([partition]))[partition]
            await report_gap(Gap(partition.topic, partition.partition, offset, oldest), self._on_gap)
            return _Page(partition, range(offset, oldest if oldest > offset else THE_END), {})
        finally:
            consumer.pause(partition)
        steps = defaultdict(list)
        for record in fetched.get(partition, ()):
            if step := Step.from_json(json.loads(record.value)):
                steps[step.workspace].append((record.offset, step))
        self._pages.append(page := _Page(partition, range(offset, await consumer.position(partition)), steps))
        return page

    async def _connected(self) -> AIOKafkaConsumer:
        while self._consumer is None:
            try:
                self._consumer = await self._connect()
            except Unavailable as error:
                log.warning("%s Trying again.", error)
                await asyncio.sleep(_RETRY_SECONDS)
        return self._consumer
