"""Single `read_committed` requests to the brokers. Its callers keep their own positions and buffers.

aiokafka's consumer can't say when it last asked about a partition, nor in what order, and the lanes need both.
"""

import asyncio
from collections.abc import Collection, Iterable, Mapping
from itertools import groupby
from typing import Final

from aiokafka import AIOKafkaClient, TopicPartition, errors
from aiokafka.client import ConnectionGroup
from aiokafka.consumer.fetcher import Fetcher
from aiokafka.consumer.subscription_state import SubscriptionState
from aiokafka.protocol.fetch import FetchRequest

from flowbrake.streams.kafka import tuning
from flowbrake.streams.kafka.connection import Connection, KafkaUnusable
from flowbrake.streams.kafka.records import Fetched, split
from flowbrake.streams.kafka.topics import FORWARDED_COMMANDS

Place = tuple[str, int]
"""A topic's name on the broker, and a partition."""

_READ_COMMITTED: Final = 1
# A broker answers a connection's requests in order, so those that wait for input have a connection of their own.
_WAITING: Final = ConnectionGroup.COORDINATION


class OutOfRange(Exception):
    def __init__(self, place: Place) -> None:
        self.place = place


class Reader:
    def __init__(self, connection: Connection, topics: Iterable[str]) -> None:
        self._topics = [connection.topic(name) for name in topics]
        self._forwarded_commands = connection.topic(FORWARDED_COMMANDS)
        self._client = AIOKafkaClient(
            **connection.client_kwargs(), client_id="flowbrake", request_timeout_ms=tuning.REQUEST_TIMEOUT_MS
        )
        # With nothing assigned these fetch nothing. They look offsets up, with retries.
        self._committed, self._appended = (
            Fetcher(self._client, SubscriptionState(), isolation_level=level)
            for level in ("read_committed", "read_uncommitted")
        )

    async def start(self) -> None:
        await self._client.bootstrap()
        await self._client.set_topics(self._topics)

    async def close(self) -> None:
        for part in (self._committed, self._appended, self._client):
            await part.close()

    def leader(self, place: Place) -> int | None:
        node: int | None = self._client.cluster.leader_for_partition(TopicPartition(*place))
        if node is None or node < 0:
            self._client.force_metadata_update()
            return None
        return node

    async def fetch(self, node: int, offsets: Mapping[Place, int], size: int, wait_ms: int = 0) -> dict[Place, Fetched]:
        """The broker reads the places in the order given. Those that it can't serve just now are left out."""
        topics = [
            (topic, [(partition, offsets[topic, partition], size) for _, partition in places])
            for topic, places in groupby(offsets, key=lambda place: place[0])
        ]
        request = FetchRequest(wait_ms, 1, tuning.READ_AHEAD_BYTES // 4, _READ_COMMITTED, topics)
        found = {}
        try:
            reply = await self._client.send(node, request, group=_WAITING if wait_ms else ConnectionGroup.DEFAULT)
        except errors.KafkaError as error:
            if not error.retriable:
                raise
        else:
            for topic, partitions in reply.topics:
                for partition, code, open_end, stable_end, _, aborted, *_, data in partitions:
                    place = topic, partition
                    if code:
                        _require_passing(code, place)
                    else:
                        end = open_end if self._counts_open(place) else stable_end
                        found[place] = split(data or b"", offsets[place], end, aborted or ())
        if len(found) < len(offsets):
            self._client.force_metadata_update()
            await asyncio.sleep(tuning.RETRY_MS / 1000)
        return found

    async def read(self, place: Place, offset: int) -> Fetched:
        """The next records of a partition, however long they take."""
        while True:
            if (node := self.leader(place)) is not None:
                fetched = (await self.fetch(node, {place: offset}, tuning.FETCH_BYTES)).get(place)
                if fetched and fetched.next_offset > offset:
                    return fetched
            await asyncio.sleep(tuning.BUSY_FETCH_WAIT_MS / 1000)

    async def ends(self, places: Collection[Place]) -> dict[Place, int]:
        """This and `beginnings` retry for ever. The caller decides how long is too long."""
        ends = {}
        for fetcher, counts_open in ((self._committed, False), (self._appended, True)):
            if asked := [TopicPartition(*place) for place in places if self._counts_open(place) == counts_open]:
                ends.update(await fetcher.end_offsets(asked, None))
        return ends

    async def beginnings(self, places: Collection[Place]) -> dict[Place, int]:
        return dict(await self._committed.beginning_offsets([TopicPartition(*place) for place in places], None))

    def _counts_open(self, place: Place) -> bool:
        """Whether a partition's end includes its open transactions.

        A transaction becomes readable one topic at a time, and a forwarded event must not pass the command that was
        forwarded with it.
        """
        return place[0] == self._forwarded_commands


def _require_passing(code: int, place: Place) -> None:
    if code == errors.OffsetOutOfRangeError.errno:
        raise OutOfRange(place)
    if code == errors.TopicAuthorizationFailedError.errno:
        raise KafkaUnusable(f"This Kafka user may not read the topic {place[0]}.")
