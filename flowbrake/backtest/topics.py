"""Reads the input topics as a recording. The reader joins no group, commits no offset and creates no topic."""

import asyncio
import heapq
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any, Final

import orjson
from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from flowbrake.processors.commands.catalog import COMMAND_TYPES
from flowbrake.processors.model.events import BadInput, binary_attributes, read_document
from flowbrake.streams.embedded.replay import Line, Refusal
from flowbrake.streams.kafka.connection import Connection, KafkaUnusable
from flowbrake.streams.kafka.topics import check_topics

COMMANDS: Final = "commands"
BULK: Final = "mutations-bulk"
INPUTS: Final = (COMMANDS, "mutations", BULK)  # the order of inputs that arrived in one millisecond
LINES_AT_ONCE: Final = 2000
PATIENCE_SECONDS: Final = 60


class _Partition:
    """Its records, up to the end that it had when the reading began."""

    def __init__(self, consumer: Any, name: str, place: TopicPartition, end: int) -> None:
        self.name = name
        self._consumer = consumer
        self._place = place
        self._end = end
        self._fetched: deque[Any] = deque()

    async def next(self) -> Any | None:
        if not self._fetched:
            async with asyncio.timeout(PATIENCE_SECONDS):
                while not self._fetched and await self._consumer.position(self._place) < self._end:
                    records = await self._consumer.getmany(self._place, timeout_ms=200)
                    self._fetched += (record for record in records.get(self._place, ()) if record.offset < self._end)
        return self._fetched.popleft() if self._fetched else None


async def read_topics(connection: Connection, since: int) -> AsyncGenerator[list[Line], None]:
    """Every committed input that arrived from `since` until now, by arrival time.

    All partitions are read, since a producer need not key by workspace.
    """
    layout = await check_topics(connection, INPUTS)
    places = {TopicPartition(connection.topic(name), n): name for name in INPUTS for n in range(layout.partitions)}
    consumer = AIOKafkaConsumer(
        **connection.client_kwargs(),
        group_id=None,
        enable_auto_commit=False,
        auto_offset_reset="none",
        isolation_level="read_committed",
        fetch_max_wait_ms=50,
    )
    try:
        await consumer.start()
        lines = []
        async for name, record in _by_arrival(await _open(consumer, places, since)):
            if line := _line(name, record):
                lines.append(line)
            if len(lines) == LINES_AT_ONCE:
                yield lines
                lines = []
        yield lines
    except errors.OffsetOutOfRangeError as error:
        raise KafkaUnusable("Retention removed inputs before they were read: give a later --since.") from error
    except (errors.KafkaError, TimeoutError) as error:
        cause = str(error) or f"no answer in {PATIENCE_SECONDS} s"
        raise KafkaUnusable(f"The input topics on {connection.broker} can't be read: {cause}.") from error
    finally:
        await consumer.stop()


async def _open(consumer: Any, places: dict[TopicPartition, str], since: int) -> list[_Partition]:
    await consumer.topics()  # for the leaders
    ends = await consumer.end_offsets(list(places))
    starts = await consumer.offsets_for_times(dict.fromkeys(places, max(since, 0)))
    wanted = [place for place in places if starts[place] is not None]
    consumer.assign(wanted)
    for place in wanted:
        consumer.seek(place, starts[place].offset)
    return [_Partition(consumer, places[place], place, ends[place]) for place in wanted]


async def _by_arrival(partitions: list[_Partition]) -> AsyncIterator[tuple[str, Any]]:
    heads: list[tuple[int, int, Any]] = []

    async def refill(n: int) -> None:
        if (record := await partitions[n].next()) is not None:
            heapq.heappush(heads, (record.timestamp, n, record))

    for n in range(len(partitions)):
        await refill(n)
    while heads:
        _, n, record = heapq.heappop(heads)
        yield partitions[n].name, record
        await refill(n)


def _line(topic: str, record: Any) -> Line | None:
    """The record as a line of a file would say it: in structured form, with its lane in its type and priority."""
    value = record.value or b""
    try:
        attributes = binary_attributes(record.headers)
        document = read_document(value, attributes)
    except BadInput as error:
        return Line(record.offset, record.timestamp, value, refusal=Refusal(error.reason, error.detail))
    if (str(document.get("type")) in COMMAND_TYPES) != (topic == COMMANDS):
        return None  # a command counts only on its own topic, where nothing else does
    if topic == BULK and document.get("priority") in (None, "regular"):
        document = {**document, "priority": "low"}
    return Line(record.offset, record.timestamp, value if attributes is None else orjson.dumps(document), document)
