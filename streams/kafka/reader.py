"""Single `read_committed` requests to the brokers. Its callers keep their own positions and buffers.

aiokafka's consumer can't say when it last asked about a partition, nor in what order, and the lanes need both.
"""

import asyncio
from collections.abc import Collection, Iterable, Mapping

from aiokafka import errors

from flowbrake.streams.kafka import tuning
from flowbrake.streams.kafka.connection import Connection, KafkaUnusable
from flowbrake.streams.kafka.records import Fetched, split
from flowbrake.streams.kafka.topics import FORWARDED_COMMANDS
from flowbrake.streams.kafka.wire.requests import Place, Requests
from flowbrake.streams.kafka.wire.shapes import Shape


class OutOfRange(Exception):
    def __init__(self, place: Place) -> None:
        self.place = place


class Reader:
    def __init__(self, connection: Connection, topics: Iterable[str]) -> None:
        self._topics = [connection.topic(name) for name in topics]
        self._forwarded_commands = connection.topic(FORWARDED_COMMANDS)
        self._requests = Requests(
            **connection.client_kwargs(), client_id="flowbrake", request_timeout_ms=tuning.REQUEST_TIMEOUT_MS
        )

    async def start(self) -> None:
        await self._requests.start(self._topics)

    async def close(self) -> None:
        await self._requests.close()

    def leader(self, place: Place) -> int | None:
        node = self._requests.leader(place)
        if node is None:
            self._requests.refresh_leaders()
        return node

    async def fetch(self, node: int, offsets: Mapping[Place, int], size: int, wait_ms: int = 0) -> dict[Place, Fetched]:
        """The broker reads the places in the order given. Those that it can't serve just now are left out."""
        found = {}
        try:
            answers = await self._requests.fetch(node, offsets, size, tuning.READ_AHEAD_BYTES // 4, wait_ms)
        except errors.KafkaError as error:
            if not error.retriable:
                raise
        else:
            for place, code, open_end, stable_end, aborted, data in answers:
                if code:
                    _require_passing(code, place)
                else:
                    end = open_end if self._counts_open(place) else stable_end
                    found[place] = split(data, offsets[place], end, aborted, range(stable_end, open_end))
        if len(found) < len(offsets):
            self._requests.refresh_leaders()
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
        for counts_open in (False, True):
            if asked := [place for place in places if self._counts_open(place) == counts_open]:
                ends.update(await self._requests.ends(asked, counting_open=counts_open))
        return ends

    async def beginnings(self, places: Collection[Place]) -> dict[Place, int]:
        return await self._requests.beginnings(places)

    async def shapes(self, topics: Collection[str]) -> list[Shape]:
        """Empty if the broker that was asked doesn't answer."""
        try:
            return await self._requests.shapes(topics)
        except errors.KafkaError:
            return []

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
