"""The client over Kafka. The host chooses the version of aiokafka, so this file keeps to its public API."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack
from functools import partial
from ssl import SSLContext
from typing import Any, Final, NoReturn, Self

from .base import Client, Refused, Start, StepHandler, Unavailable, begins_at_latest
from .keeping import Keeping
from .messages import Event, Step
from .pauses import Pauses, following
from .pool import Pool
from .tasks import first_error, stop_soon

try:
    from aiokafka import AIOKafkaConsumer, TopicPartition
    from aiokafka.errors import KafkaError

    from . import facts
    from .brokers import Brokers
    from .brokers import Sasl as Sasl
    from .heeding_lane import HeedingLane
    from .lane import SETTINGS, GapHandler, Lane, SerialLane
    from .lane import Gap as Gap
    from .oauth import OAuth as OAuth
    from .places import begin_at_end
    from .pooled_lane import PooledLane
    from .producer import Producer
    from .rebootstrap import RebootstrappingConsumer, RebootstrappingProducer
    from .rereading import Rereader
    from .resets import survive_resets
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError(
        'KafkaClient needs aiokafka, which the extra `kafka` adds: pip install "flowbrake-client[kafka]"',
        name=missing.name,
    ) from missing

log = logging.getLogger(__name__)

_LANE_SUFFIX: Final = {"regular": "", "low": "-bulk"}
_STRUCTURED: Final = [("content-type", b"application/cloudevents+json")]

_LaneMaker = Callable[[AIOKafkaConsumer], Lane]


class KafkaClient(Client):
    """Publishes to `mutations` and reads `step-executions`, each with its `-bulk` twin, for every workspace.

    Hosts with the same `group` share the steps, and the broker remembers how far they have come. If it has
    removed steps that they had yet to read, `consume` logs that and awaits `on_gap`, which may raise to end it.

    A group with no place yet begins at `start`: the oldest step kept, or the latest when the client is opened. With
    `heed_pauses`, the steps of a paused workspace or workflow are kept back until it is resumed.
    """

    _producer: Producer
    _lookup: asyncio.Lock

    def __init__(
        self,
        broker: str,
        *,
        prefix: str = "",
        group: str = "host",
        tls: SSLContext | None = None,
        sasl: Sasl | OAuth | None = None,
        timeout: float = 30,
        on_gap: GapHandler | None = None,
        start: Start = "oldest",
        heed_pauses: bool = False,
    ) -> None:
        survive_resets()
        self._broker = broker
        self._prefix = prefix
        self._group = prefix + group
        self._timeout = timeout
        self._on_gap = on_gap
        self._topics: set[str] = set()
        self._brokers = Brokers(broker, tls, sasl, timeout)
        self._at_latest = begins_at_latest(start)
        self._heed_pauses = heed_pauses

    async def __aenter__(self) -> Self:
        self._lookup = asyncio.Lock()
        # aiokafka's default partitioner is murmur2, as the workers expect. Idempotence keeps the order through retries.
        make = partial(RebootstrappingProducer, enable_idempotence=True, **self._brokers.settings)
        self._producer = Producer(make, self._brokers.start, self._timeout)
        await self._producer.started()
        if self._at_latest:
            try:
                await self._begin_at_latest()
            except BaseException:
                await self._producer.stop(self._timeout)
                raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._producer.stop(self._timeout)

    async def publish(self, *events: Event) -> None:
        encoded = [event.encode() for event in events]
        try:
            async with asyncio.timeout(self._timeout):
                records = [
                    (
                        await self._topic("mutations" + _LANE_SUFFIX[event.priority]),
                        str(event.workspace).encode(),
                        value,
                    )
                    for event, value in zip(events, encoded, strict=True)
                ]
                await self._producer.send(records, headers=_STRUCTURED)
        except TimeoutError:
            raise self._silence("confirm the events") from None
        except KafkaError as error:
            raise self._brokers.failure(error) from error

    async def consume(self, handler: StepHandler, *, concurrency: int | None = None) -> NoReturn:
        if self._heed_pauses:
            await self._consume_heeding(Pool(handler, 1 if concurrency is None else concurrency))
        if concurrency is not None:
            pool = Pool(handler, concurrency)
            pooled = partial(PooledLane, pool=pool, on_gap=self._on_gap, seconds=self._timeout)
            await self._read_lanes(pooled, pool.failure())

        # The lanes take turns, so a bulk backlog delays live work by one step at most.
        turn = asyncio.Lock()

        async def in_turn(step: Step) -> None:
            await turn.acquire()
            await handler(step)
            turn.release()  # not if it raised: the other lane must start no step while this one leaves its group

        await self._read_lanes(partial(SerialLane, handler=in_turn, on_gap=self._on_gap))

    async def _consume_heeding(self, pool: Pool) -> NoReturn:
        keeping = Keeping(Pauses(), pool, self._timeout)
        # A fetch that waits at the end of one partition would hold up the next, of another.
        rereader = Rereader(partial(self._brokers.consumer, **SETTINGS, fetch_max_wait_ms=20), self._on_gap)
        lane = partial(HeedingLane, keeping=keeping, rereader=rereader, on_gap=self._on_gap)
        try:
            async with AsyncExitStack() as stack:
                stack.push_async_callback(stop_soon, rereader.close, self._timeout)
                partitions = await self._partitions("workspace-facts")
                consumer = await self._brokers.consumer(**facts.SETTINGS)
                stack.push_async_callback(stop_soon, consumer.stop, self._timeout)
                known = facts.Facts(consumer, keeping.pauses)
                await known.load(partitions)
                async with following(known.follow(), pool.fail):
                    await self._read_lanes(lane, pool.failure())
        except KafkaError as error:
            raise self._brokers.failure(error) from error

    async def _begin_at_latest(self) -> None:
        """Committed at once, so that a restart before the first step skips nothing."""
        try:
            async with asyncio.timeout(self._timeout):
                for suffix in _LANE_SUFFIX.values():
                    partitions = await self._partitions("step-executions" + suffix)
                    consumer = await self._brokers.consumer(group_id=self._group + suffix, **SETTINGS)
                    try:
                        await begin_at_end(consumer, partitions)
                    finally:
                        await stop_soon(consumer.stop, self._timeout)
        except TimeoutError:
            raise self._silence("give the group its place") from None
        except KafkaError as error:
            raise self._brokers.failure(error) from error

    def _silence(self, what: str) -> Unavailable:
        cause = self._brokers.login_trouble()
        return Unavailable(str(cause or f"Kafka at {self._broker} didn't {what} in {self._timeout:g} s."))

    async def _read_lanes(self, make: _LaneMaker, *beside: Coroutine[Any, Any, NoReturn]) -> NoReturn:
        try:
            await first_error(*(self._read_lane(suffix, make) for suffix in _LANE_SUFFIX.values()), *beside)
        except KafkaError as error:
            raise self._brokers.failure(error) from error

    async def _read_lane(self, suffix: str, make: _LaneMaker) -> NoReturn:
        topic = await self._topic("step-executions" + suffix)
        while True:
            consumer = RebootstrappingConsumer(group_id=self._group + suffix, **SETTINGS, **self._brokers.settings)
            lane = make(consumer)
            try:
                await lane.join(topic, self._brokers.start)
                await lane.run()
            finally:
                await lane.close(self._timeout)
            log.warning("The consumer of %s broke off, and a new one takes its place.", topic)

    async def _topic(self, name: str) -> str:
        """The topic's full name. Asking the broker for it by name could create it, with the wrong settings."""
        topic = self._prefix + name
        if topic not in self._topics:
            async with self._lookup:  # so that many calls at once open one connection
                if topic not in self._topics:
                    self._topics = await self._all_topics()
        if topic not in self._topics:
            raise Refused(
                f"Kafka at {self._broker} has no topic {topic}. Check the prefix, or run `flowbrake topics apply`."
            )
        return topic

    async def _partitions(self, name: str) -> list[TopicPartition]:
        topic, producer = await self._topic(name), await self._producer.started()
        return [TopicPartition(topic, number) for number in await producer.partitions_for(topic)]

    async def _all_topics(self) -> set[str]:
        # Only a consumer can list them.
        consumer = await self._brokers.consumer()
        try:
            return set(await consumer.topics())
        finally:
            await consumer.stop()
