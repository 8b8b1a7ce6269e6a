"""A worker's hold on its partitions, from one assignment to the next rebalance.

Each partition is claimed, recovered and only then given input, without waiting for the others. Nothing in memory
outlives a tenure, so the next one can't act on what another owner has changed meanwhile.
"""

import asyncio
import logging
import time
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Final

from flowbrake.state.store import FORMAT_VERSION
from flowbrake.streams.ahead import AheadWatch
from flowbrake.streams.clocks import boot_clock
from flowbrake.streams.in_hand import InHand
from flowbrake.streams.kafka import changelog
from flowbrake.streams.kafka.agreed_clock import AgreedClock
from flowbrake.streams.kafka.connection import Connection
from flowbrake.streams.kafka.fetching import Delivery, Fetching
from flowbrake.streams.kafka.folder import DataFolder
from flowbrake.streams.kafka.lag import Lag
from flowbrake.streams.kafka.metrics import Metrics
from flowbrake.streams.kafka.partition import Partition
from flowbrake.streams.kafka.producer import KafkaLog
from flowbrake.streams.kafka.reader import Reader
from flowbrake.streams.kafka.records import Fetched
from flowbrake.streams.kafka.topic_watch import TopicWatch
from flowbrake.streams.kafka.topics import CHANGELOG, FACTS, Layout
from flowbrake.streams.kafka.tuning import IN_FLIGHT_BYTES, NUDGE_MS
from flowbrake.streams.kafka.upgrade import format_to_write
from flowbrake.streams.kafka.watchdog import Watchdog
from flowbrake.streams.naming import NOTHING, Condemned

logger = logging.getLogger(__name__)

_NO_FACT: Final = b"0:/nothing"
_FETCH: Final = "Kafka to answer a fetch"


@dataclass(frozen=True)
class Resources:
    """What a worker keeps from one tenure to the next."""

    connection: Connection
    layout: Layout
    folder: DataFolder
    reader: Reader
    metrics: Metrics
    watchdog: Watchdog
    skip_lost_input: bool
    fail: Callable[[BaseException], None]
    in_hand: InHand = field(default_factory=InHand)
    condemned: Condemned = NOTHING
    set_clock_back: bool = False


class InFlight:
    """Bounds the memory of the batches that are decided and not yet committed. Partitions get room in turn."""

    def __init__(self) -> None:
        self._bytes = 0
        self._queue, self._freed = asyncio.Lock(), asyncio.Event()

    async def wait_for_room(self) -> None:
        async with self._queue:
            while self._bytes >= IN_FLIGHT_BYTES:
                self._freed.clear()
                await self._freed.wait()

    @contextmanager
    def holding(self, size: int) -> Iterator[None]:
        self._bytes += size
        try:
            yield
        finally:
            self._bytes -= size
            self._freed.set()


class Tenure:
    def __init__(
        self,
        resources: Resources,
        numbers: Collection[int],
        deliver: Callable[[Delivery], None],
        group_format: int = FORMAT_VERSION,
    ) -> None:
        self._resources, self._numbers, self._group_format = resources, sorted(numbers), group_format
        self._metrics, self._watchdog = resources.metrics, resources.watchdog
        watch = TopicWatch(resources.reader, resources.connection, resources.layout)
        self._fetching = Fetching(
            resources.reader, watch, deliver, self._metrics, len(numbers), resources.skip_lost_input
        )
        self._running: list[tuple[Partition, AgreedClock, AheadWatch]] = []
        self._lag = Lag(self._metrics)
        self._logs, self._in_flight = AsyncExitStack(), InFlight()
        # A task holds its partition's lock while it is in a transaction, which must not be cancelled halfway.
        self._busy = {number: asyncio.Lock() for number in numbers}
        self._owners = {number: asyncio.create_task(self._own(number)) for number in numbers}
        self._helpers = [asyncio.create_task(each) for each in (self._fetching.run(), watch.run(), self._report())]
        for task in (*self._owners.values(), *self._helpers):
            task.add_done_callback(self._ended)
        self._metrics.rebalances.inc()
        logger.info("Assigned the partitions %s.", self._numbers)

    @property
    def recovered(self) -> bool:
        return len(self._running) == len(self._numbers)

    @property
    def flowing(self) -> set[int]:
        return {partition.number for partition, _, _ in self._running}

    async def close(self) -> None:
        """Let the commits in flight finish. What was fetched and not taken is read again by the next owner."""
        for task in self._helpers:
            task.cancel()
        await asyncio.gather(*map(self._release, self._numbers))
        await asyncio.wait([*self._owners.values(), *self._helpers])
        with self._watchdog.waiting_for("its producers to stop"):
            await self._logs.aclose()
        self._watchdog.forget(_FETCH)
        self._running.clear()
        self._lag.clear()
        self._metrics.clock_ahead.clear()
        self._metrics.clock_skew.clear()
        self._metrics.format.clear()
        self._metrics.packs_used.clear()
        self._show_gauges()

    async def _release(self, number: int) -> None:
        async with self._busy[number]:
            self._owners[number].cancel()

    def _ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            self._resources.fail(error)

    async def _own(self, number: int) -> None:
        resources = self._resources
        log = KafkaLog(resources.connection, number, resources.layout)
        self._logs.push_async_callback(log.close)
        clock, asked = AgreedClock(number), boot_clock()
        async with self._busy[number]:
            with self._watchdog.waiting_for(f"Kafka to hand over partition {number}"):
                barrier = await log.claim(self._group_format)
        clock.hear(await self._stamp_after(number, barrier), asked)
        await self._recover(number, barrier)

        store, owner, layout = resources.folder.open(number), uuid.uuid4().hex, resources.layout
        prefix, format = resources.connection.prefix, format_to_write(number, store, self._group_format)
        partition = Partition(number, layout.partitions, store, log, owner, prefix, layout.ids, format)
        for name in sorted(changelog.re_created(store, layout.ids)):
            if partition.sources[name].position:
                with self._watchdog.waiting_for(f"Kafka to say where {name} partition {number} begins"):
                    await self._fetching.start_over(partition.sources[name])
        partition.oversee(resources.in_hand, resources.condemned)
        clock.engine_clock = lambda: partition.engine.clock
        ahead = AheadWatch(partition.engine, f"Partition {number}: the engine's")
        if resources.set_clock_back:
            ahead.set_back(clock.now())
        news = self._fetching.add(partition, clock)
        self._running.append((partition, clock, ahead))
        self._show_gauges()
        if self.recovered:
            logger.info("Ready, with the partitions %s.", self._numbers)
        nudged = boot_clock()
        while True:
            news.clear()
            if erasures := partition.engine.erasures:  # all that was decided is in the store by now
                store.purge(erasures)
                if boot_clock() - nudged >= NUDGE_MS:
                    nudged = boot_clock()
                    await self._nudge_compaction(number, log, format)
            if clock.needs_reading:
                await self._read_broker_clock(number, log, format, clock)
            if not await self._commit_one_batch(partition, clock):
                await news.wait()

    async def _nudge_compaction(self, number: int, log: KafkaLog, format: int) -> None:
        """Kafka never compacts a partition's newest segment, and begins another only when something is written."""
        async with self._busy[number]:
            with self._watchdog.waiting_for(f"Kafka to commit a batch of partition {number}"):
                await log.begin()
                await log.send_barrier(format)
                await log.send(FACTS, number, [(_NO_FACT, None, [])])
                await log.commit()

    async def _read_broker_clock(self, number: int, log: KafkaLog, format: int, clock: AgreedClock) -> None:
        """By one more barrier, which changes nothing."""
        asked = boot_clock()
        async with self._busy[number]:
            with self._watchdog.waiting_for(f"Kafka to commit a batch of partition {number}"):
                await log.begin()
                barrier = await log.send_barrier(format)
                await log.commit()
        clock.hear(await self._stamp_after(number, barrier), asked)

    async def _stamp_after(self, number: int, barrier: int) -> int | None:
        return (await self._read_changelog(number, barrier)).marked_at

    async def _read_changelog(self, number: int, offset: int) -> Fetched:
        with self._watchdog.waiting_for(f"Kafka to serve the changelog of partition {number}"):
            return await self._resources.reader.read((self._resources.connection.topic(CHANGELOG), number), offset)

    async def _recover(self, number: int, barrier: int) -> None:
        folder, started = self._resources.folder, time.monotonic()
        read = partial(self._read_changelog, number)
        store = folder.open(number)
        if not await changelog.continues(store, read, barrier):
            if store.get(changelog.CHECKPOINT):
                logger.warning("Partition %d: the changelog doesn't go on from the data folder; rebuilding.", number)
                self._metrics.rebuilds.inc()
            store = folder.emptied(number)
        count = await changelog.recover(store, read, barrier)
        self._metrics.recovered_rows.inc(count)
        logger.info("Partition %d: recovered %d records in %.2f s.", number, count, time.monotonic() - started)

    async def _commit_one_batch(self, partition: Partition, clock: AgreedClock) -> bool:
        await self._in_flight.wait_for_room()
        started = time.perf_counter()
        decided = partition.decide(clock.now())
        if decided is None:
            return False
        self._metrics.batch_seconds.observe(time.perf_counter() - started)
        waiting = self._watchdog.waiting_for(f"Kafka to commit a batch of partition {partition.number}")
        with self._in_flight.holding(decided.size), waiting, self._metrics.commit_seconds.time():
            async with self._busy[partition.number]:
                await partition.commit(decided)
        self._metrics.count_batch(decided.inputs, decided.batch.outputs, len(decided.batch.strays))
        return True

    async def _report(self) -> None:
        while True:
            self._watchdog.expect(_FETCH, self._fetching.unanswered_since)
            self._show_gauges()
            self._resources.folder.discard_others(self._numbers)
            await asyncio.sleep(1)

    def _show_gauges(self) -> None:
        metrics = self._metrics
        metrics.partitions.set(len(self._running))
        metrics.show_work(partition.engine.gauges() for partition, _, _ in self._running)
        for partition, clock, ahead in self._running:
            now = clock.now()
            self._lag.show(partition, now)
            metrics.format.labels(partition.number).set(partition.format)
            metrics.packs_used.labels(partition.number).set(partition.engine.packs_used)
            metrics.clock_ahead.labels(partition.number).set(ahead.look(now) / 1000)
            metrics.clock_skew.labels(partition.number).set(clock.skew / 1000)
