"""Keeps the sources of a worker's partitions supplied, with one fetch at a time to each broker.

The lanes rely on one rule. When records are handed over, the ends of their partition's command and regular sources are
handed over with them, and those of the command sources were read no earlier than the records. So a command that was
appended before an event is never unknown while that event is in hand, whichever brokers lead the two.
"""

import asyncio
import logging
import random
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from flowbrake.streams.kafka import tuning
from flowbrake.streams.kafka.agreed_clock import AgreedClock
from flowbrake.streams.kafka.connection import KafkaUnusable
from flowbrake.streams.kafka.lanes import Source
from flowbrake.streams.kafka.metrics import Metrics
from flowbrake.streams.kafka.partition import Partition
from flowbrake.streams.kafka.reader import OutOfRange, Reader
from flowbrake.streams.kafka.records import Fetched
from flowbrake.streams.kafka.topic_watch import TopicWatch
from flowbrake.streams.kafka.wire.requests import Place

logger = logging.getLogger(__name__)


@dataclass
class Delivery:
    """What one fetch found. If that includes records, it travels through Faust as one event."""

    asked_at: dict[int, int]
    """By partition, each of which has its own clock."""
    fetched: dict[Source, Fetched]
    ends: dict[Source, int]
    accepted: asyncio.Event = field(default_factory=asyncio.Event)

    def accept(self) -> None:
        for source, fetched in self.fetched.items():
            source.receive(fetched, self.asked_at[source.partition])
        for source, end in self.ends.items():
            source.learn_end(end, self.asked_at[source.partition])
        self.accepted.set()


class Fetching:
    def __init__(
        self,
        reader: Reader,
        watch: TopicWatch,
        deliver: Callable[[Delivery], None],
        metrics: Metrics,
        assigned: int,
        skip_lost: bool,
    ) -> None:
        self._reader, self._watch, self._deliver, self._metrics = reader, watch, deliver, metrics
        self._assigned, self._skip_lost = assigned, skip_lost
        # Two lanes of each partition may have a backlog, each with up to two fetches in hand.
        self._size = min(tuning.FETCH_BYTES, tuning.READ_AHEAD_BYTES // (4 * max(assigned, 1)))
        self._partitions: dict[int, tuple[Partition, asyncio.Event]] = {}
        self._clocks: dict[int, AgreedClock] = {}
        self._heard: dict[Source, float] = {}
        self._asking: set[Source] = set()
        self._added = asyncio.Event()

    def add(self, partition: Partition, clock: AgreedClock) -> asyncio.Event:
        """Start to fetch for a partition. The event is set whenever there is news of its sources."""
        self._partitions[partition.number] = partition, (news := asyncio.Event())
        self._clocks[partition.number] = clock
        self._heard.update(dict.fromkeys(partition.sources.values(), time.monotonic()))
        self._added.set()
        return news

    @property
    def unanswered_since(self) -> float:
        """When a broker last answered for the source that has waited longest, on the monotonic clock."""
        return min(self._heard.values(), default=time.monotonic())

    async def run(self) -> None:
        polled: set[int] = set()
        async with asyncio.TaskGroup() as polls:
            while True:
                self._added.clear()
                for source in self._heard:
                    if (node := self._reader.leader(_place(source))) is not None and node not in polled:
                        polled.add(node)
                        polls.create_task(self._poll(node))
                # Leaders move. Python 3.11's `wait_for` would swallow a cancellation that comes with the event.
                with suppress(TimeoutError):
                    async with asyncio.timeout(1):
                        await self._added.wait()

    async def _poll(self, node: int) -> None:
        while True:
            started = time.monotonic()
            led = [source for source in self._heard if self._reader.leader(_place(source)) == node]
            full = [source for source in led if source.bytes_in_hand >= self._size]
            self._heard.update(dict.fromkeys(full, started))
            wanted = [source for source in led if source not in full and source not in self._asking]
            commits = 0
            if wanted:
                self._asking.update(wanted)  # its leader may change meanwhile
                commits = await self._fetch(node, wanted, self._wait_ms(everything=len(wanted) == len(led)))
                self._asking.difference_update(wanted)
            if not led:
                await asyncio.sleep(tuning.IDLE_FETCH_WAIT_MS / 1000)
            elif not any(source.behind for source in wanted):
                await asyncio.sleep(started + _interval_ms(commits) / 1000 - time.monotonic())

    def _wait_ms(self, everything: bool) -> int:
        """Long only if nothing but an input in this fetch can need another one sooner."""
        if not everything or len(self._partitions) < self._assigned:
            return tuning.BUSY_FETCH_WAIT_MS
        dues = (
            (partition.engine.next_due, self._clocks[number]) for number, (partition, _) in self._partitions.items()
        )
        waits = [due + tuning.CLOCK_LAG_MS - clock.now() for due, clock in dues if due is not None]
        return max(tuning.BUSY_FETCH_WAIT_MS, min([*waits, tuning.IDLE_FETCH_WAIT_MS]))

    async def _fetch(self, node: int, wanted: list[Source], wait_ms: int) -> int:
        """Returns how many partitions got records."""
        # Only the first place with records may pass the size limit, so those that hold a partition up go first.
        blind = {source for source in wanted if source.blind}
        chance = {source.topic: random.random() for source in wanted}
        wanted = sorted(wanted, key=lambda s: (s not in blind, s.lane == "commands", chance[s.topic]))
        sources = {_place(source): source for source in wanted}
        asked_at = {number: clock.now() for number, clock in self._clocks.items()}
        try:
            found = await self._reader.fetch(node, {_place(s): s.fetched for s in wanted}, self._size, wait_ms)
        except OutOfRange as error:
            await self._lost(sources[error.place])
            return 0
        fetched = {sources[place]: self._without_future(sources[place], each) for place, each in found.items()}
        self._heard.update(dict.fromkeys(fetched, time.monotonic()))

        with_records = {source.partition for source, each in fetched.items() if each.batches}
        unsure = {
            _place(source): source
            for number in with_records
            for source in self._partitions[number][0].sources.values()
            if source.lane != "low" and (source not in fetched or (source.lane == "commands" and source in blind))
        }
        ends = await self._reader.ends(unsure) if unsure else {}
        delivery = Delivery(asked_at, fetched, {unsure[place]: end for place, end in ends.items()})
        if with_records:
            self._deliver(delivery)
            await delivery.accepted.wait()
        else:
            delivery.accept()
        for number in {source.partition for source in fetched}:
            self._partitions[number][1].set()
        return len(with_records)

    def _without_future(self, source: Source, fetched: Fetched) -> Fetched:
        mended = self._clocks[source.partition].without_future(fetched, source.topic) if fetched.batches else fetched
        if mended is not fetched:
            self._metrics.future_stamps.inc()
        return mended

    async def start_over(self, source: Source) -> None:
        """For a source whose position was reached in an earlier topic of its name. Call it before `add`."""
        place = _place(source)
        beginning = (await self._reader.beginnings([place]))[place]
        what = f"{source.topic} partition {source.partition} was re-created after offset {source.fetched - 1} was read"
        self._skip(source, beginning, what, "the topic was re-created, so whatever the old one had unread is gone")

    async def _lost(self, source: Source) -> None:
        if not await self._watch.look():  # a new topic must not be read under the old one's id
            await asyncio.sleep(tuning.RETRY_MS / 1000)
            return
        place = _place(source)
        beginning = (await self._reader.beginnings([place]))[place]
        where = f"{source.topic} partition {source.partition}"
        if source.fetched < beginning:
            what = f"Offsets {source.fetched} to {beginning - 1} of {where} were removed unread, as by retention"
        elif source.fetched > (await self._reader.ends([place]))[place]:
            what = f"{where} ends before offset {source.fetched}, which was reached, so it was re-created or cut short"
        else:
            return  # a new leader had yet to catch up
        first, end = sorted((source.fetched, beginning))
        self._skip(
            source, beginning, what, f"the broker no longer has offsets {first} to {end - 1}, so they were skipped"
        )

    def _skip(self, source: Source, beginning: int, what: str, detail: str) -> None:
        if not self._skip_lost:
            raise KafkaUnusable(f"{what}: start with --skip-lost-input to go on from offset {beginning}.")
        logger.error("Input is lost. %s; going on from offset %d.", what, beginning)
        self._metrics.inputs_lost.labels(source.lane).inc(abs(beginning - source.fetched) or 1)
        source.skip_to(beginning, detail)


def _interval_ms(commits: int) -> int:
    wanted = commits * tuning.FETCH_INTERVAL_MS_PER_COMMIT
    return min(max(wanted, tuning.FETCH_INTERVAL_MS), tuning.LONGEST_FETCH_INTERVAL_MS)


def _place(source: Source) -> Place:
    return source.topic, source.partition
