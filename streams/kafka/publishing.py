"""Sends commands and collects their answers from the log, and reads a topic to its end, all on one connection."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import orjson
from aiokafka import AIOKafkaProducer, errors

from flowbrake.processors.model import port
from flowbrake.processors.model.port import Json
from flowbrake.streams.kafka import tuning
from flowbrake.streams.kafka.connection import Connection, KafkaUnusable
from flowbrake.streams.kafka.partitioner import partition_of
from flowbrake.streams.kafka.reader import OutOfRange, Reader
from flowbrake.streams.kafka.routing import STRUCTURED
from flowbrake.streams.kafka.topics import COMMANDS, FACTS, check_topics
from flowbrake.streams.kafka.wire.requests import Place

Stored = tuple[int, bytes, bytes | None]
"""A record's partition, key and value."""


class Publisher:
    def __init__(self, connection: Connection, seconds: float) -> None:
        """It gives up once nothing has moved for that long."""
        self.seconds = seconds
        self.partitions = range(0)
        self._connection = connection
        self._readers: dict[str, Reader] = {}
        self._producer: Any = None

    async def start(self) -> None:
        self.partitions = range((await check_topics(self._connection, [COMMANDS, port.LOG])).partitions)

    async def close(self) -> None:
        for reader in self._readers.values():
            await reader.close()
        if self._producer is not None:
            with suppress(TimeoutError):  # it would flush for ever to a broker that is gone
                await asyncio.wait_for(self._producer.stop(), 1)

    def partition_of(self, workspace: str) -> int:
        return partition_of(workspace.encode(), len(self.partitions))

    async def ask(self, commands: Sequence[Json]) -> dict[str, Json]:
        """The answers that came in time, by the id of their command. One workspace's commands keep their order."""
        return await self._exchange([(self.partition_of(command["workspace"]), command) for command in commands])

    async def set_platform(self, platform: Json, source: str) -> dict[str, Json]:
        """As `ask`. A partition knows only the platform that it was sent, so each gets a command of its own."""
        command = {"specversion": "1.0", "type": "platform.set", "source": source, "data": {"platform": platform}}
        return await self._exchange([(n, {**command, "id": uuid.uuid4().hex}) for n in self.partitions])

    async def latest(
        self, topic: str, partitions: Iterable[int], is_wanted: Callable[[bytes], bool]
    ) -> dict[tuple[int, bytes], bytes]:
        """By partition and key, what compaction would leave."""
        values = {(n, key): value async for n, key, value in self.scan(topic, partitions) if is_wanted(key)}
        return {place: value for place, value in values.items() if value}

    async def scan(self, topic: str, partitions: Iterable[int]) -> AsyncIterator[Stored]:
        """All that is committed now, oldest first."""
        places = [(self._connection.topic(topic), n) for n in partitions]
        with self._explaining(f"give the records of {self._connection.topic(topic)}"):
            async with asyncio.timeout(self.seconds):
                reader = await self._reader(topic)
                offsets, ends = await reader.beginnings(places), await reader.ends(places)
            while offsets := {place: offset for place, offset in offsets.items() if offset < ends[place]}:
                async with asyncio.timeout(self.seconds):
                    records = await _read_on(reader, offsets)
                for record in records:
                    yield record

    async def _exchange(self, commands: list[tuple[int, Json]]) -> dict[str, Json]:
        unanswered, answers = {command["id"] for _, command in commands}, dict[str, Json]()
        if not commands:
            return answers
        with self._explaining("confirm the commands"):
            async with asyncio.timeout(self.seconds):
                reader = await self._reader(port.LOG)
                offsets = await reader.ends({(self._connection.topic(port.LOG), n) for n, _ in commands})
                await self._send(commands)
            with suppress(TimeoutError):
                async with asyncio.timeout(self.seconds) as patience:
                    while unanswered:
                        for name, answer in _answers_among(await _read_on(reader, offsets)):
                            if name in unanswered:
                                unanswered.remove(name)
                                answers[name] = answer
                                patience.reschedule(asyncio.get_running_loop().time() + self.seconds)
        return answers

    async def _send(self, commands: list[tuple[int, Json]]) -> None:
        if self._producer is None:
            # Idempotent, so that a retry keeps the order.
            self._producer = AIOKafkaProducer(**self._connection.client_kwargs(), enable_idempotence=True)
            await self._producer.start()
        topic = self._connection.topic(COMMANDS)
        sends = [
            await self._producer.send(
                topic, orjson.dumps(command), command.get("workspace", "").encode(), n, headers=STRUCTURED
            )
            for n, command in commands
        ]
        await asyncio.gather(*sends)

    async def _reader(self, topic: str) -> Reader:
        if topic not in self._readers:
            if topic == FACTS:  # only now, since a user who merely publishes needn't be allowed to read it
                await check_topics(self._connection, [FACTS])
            self._readers[topic] = Reader(self._connection, [topic])
            await self._readers[topic].start()
        return self._readers[topic]

    @contextmanager
    def _explaining(self, task: str) -> Iterator[None]:
        broker = f"The Kafka broker at {self._connection.broker}"
        try:
            yield
        except errors.MessageSizeTooLargeError as error:
            raise KafkaUnusable(
                f"The topic {self._connection.topic(COMMANDS)} refused the commands as larger than its "
                "max.message.bytes: raise that setting, and publish again."
            ) from error
        except errors.KafkaError as error:
            raise KafkaUnusable(f"{broker} failed a request: {error}") from error
        except TimeoutError as error:
            raise KafkaUnusable(f"{broker} didn't {task} in {self.seconds:g} s.") from error


def _answers_among(records: list[Stored]) -> Iterator[tuple[str, Json]]:
    for entry in (orjson.loads(value) for _, _, value in records if value and b'"command.' in value):
        if entry["type"].startswith("command."):
            yield entry["data"]["command"], entry


async def _read_on(reader: Reader, offsets: dict[Place, int]) -> list[Stored]:
    """Waits until any of the partitions has more, and moves `offsets` past it."""
    began, records = dict(offsets), list[Stored]()
    while True:
        by_leader: dict[int, dict[Place, int]] = {}
        for place, offset in offsets.items():
            if (node := reader.leader(place)) is not None:
                by_leader.setdefault(node, {})[place] = offset
        for node, asked in by_leader.items():
            try:
                fetches = await reader.fetch(node, asked, tuning.FETCH_BYTES)
            except OutOfRange as error:  # retention has just passed it
                offsets.update(await reader.beginnings([error.place]))
                continue
            for place, fetched in fetches.items():
                offsets[place] = fetched.next_offset
                records += [(place[1], it.key or b"", it.value) for batch in fetched.batches for it in batch.records()]
        if offsets != began:
            return records
        await asyncio.sleep(tuning.BUSY_FETCH_WAIT_MS / 1000)


async def ask(connection: Connection, commands: Sequence[Json], seconds: float) -> dict[str, Json]:
    publisher = Publisher(connection, seconds)
    try:
        await publisher.start()
        return await publisher.ask(commands)
    finally:
        await publisher.close()
