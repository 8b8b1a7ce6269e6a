"""Beside Kafka: inputs go to their topics, and the output topics feed the history, which keeps its own offsets."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from typing import Any, Final

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError, OffsetOutOfRangeError

from flowbrake.client.producer import Producer
from flowbrake.client.rebootstrap import RebootstrappingConsumer, RebootstrappingProducer
from flowbrake.console.access import NO_WORKSPACE
from flowbrake.console.errors import CannotServe, Refused
from flowbrake.console.history import FACTS, TOPICS, History, Record
from flowbrake.console.inputs import FILE_SOURCE, Input, command_input, platform_command, publishing_commands
from flowbrake.console.links import require_own_history
from flowbrake.console.news import News
from flowbrake.printable import printable
from flowbrake.processors.model.port import Json
from flowbrake.streams.kafka.connection import Connection
from flowbrake.streams.kafka.topics import check_topics

logger = logging.getLogger(__name__)

INPUT_TOPICS: Final = {"commands": "commands", "regular": "mutations", "low": "mutations-bulk"}
FOLD_RECORDS: Final = 5_000
SEND_SECONDS: Final = 20
WATCH_SECONDS: Final = 2
ANSWER_SECONDS: Final = 5
CLOSE_SECONDS: Final = 3
PUBLISH_SECONDS: Final = 60

Spawn = Callable[[Coroutine[Any, Any, None]], None]
"""Runs a task until the server stops. If the task fails, so does the server."""


class KafkaLink:
    def __init__(
        self, connection: Connection, producer: Producer, partitions: int, history: History, news: News, spawn: Spawn
    ) -> None:
        self._connection = connection
        self._partitions = partitions
        self._producer = producer
        self._history = history
        self._news = news
        self._spawn = spawn
        self._reachable = True
        # Two platforms that crossed would leave some partitions with one, and the rest with the other.
        self._sending_platform = asyncio.Lock()

    async def send(self, workspace: str, inputs: Sequence[Input]) -> None:
        topic, key = self._connection.topic, workspace.encode()
        await self._produce((topic(INPUT_TOPICS[lane]), key, value) for lane, value in inputs)

    async def send_platform(self, platform: Json, source: str) -> list[str]:
        topic = self._connection.topic(INPUT_TOPICS["commands"])
        commands = [platform_command(platform, source) for _ in range(self._partitions)]
        records = [(topic, b"", command_input(command).value) for command in commands]
        async with self._sending_platform:
            await asyncio.gather(*(self._produce([record], partition=n) for n, record in enumerate(records)))
        return [command["id"] for command in commands]

    async def install_platform(self, platform: Json) -> None:
        try:
            sent = await self.send_platform(platform, FILE_SOURCE)
        except Refused as refusal:
            raise CannotServe(f"The platform file can't be sent. {refusal.detail}") from refusal
        self._spawn(self._report_answers("platform", NO_WORKSPACE, sent))

    async def _produce(self, records: Iterable[tuple[str, bytes, bytes]], **options: int) -> None:
        try:
            await self._producer.send(records, **options)
        except (KafkaError, TimeoutError) as error:
            logger.warning("Kafka did not acknowledge a request's inputs: %r", error)
            raise Refused(503, "Kafka did not acknowledge this in time: send it again, with the same ids.") from error

    def why_unready(self) -> str | None:
        if not self._reachable:
            return "Kafka can't be reached, or a partition has no leader that answers."
        return "Kafka has yet to acknowledge inputs that timed out." if self._producer.is_stuck else None

    async def watch(self, consumer: Any, partitions: list[TopicPartition]) -> None:
        """Asks on a timer of its own, so that /readyz, which needs no token, puts no load on Kafka."""
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            try:
                async with asyncio.timeout(ANSWER_SECONDS):
                    await self._producer.started()
                    await consumer.end_offsets(partitions)
            except (KafkaError, TimeoutError):
                self._reachable = False
            else:
                self._reachable = True

    async def publish(self, workspace_file: Json, retime: bool) -> None:
        """Doesn't wait for the answers, since the workers may start after the console does."""
        workspace = workspace_file["workspace"]
        commands = publishing_commands(workspace_file, retime)
        try:
            await self.send(workspace, [command_input(command) for command in commands])
        except Refused as refusal:
            raise CannotServe(f"The workspace file can't be published. {refusal.detail}") from refusal
        self._spawn(self._report_answers("workspace", workspace, [command["id"] for command in commands]))

    async def _report_answers(self, file: str, workspace: str, commands: list[str]) -> None:
        for command in commands:
            read = partial(self._history.of(workspace).answer, command, FILE_SOURCE)
            answer = await self._news.wait(workspace, read, PUBLISH_SECONDS)
            if answer is None:
                logger.warning("No worker has answered yet. The %s file takes effect once one runs.", file)
                return
            if answer["type"] == "command.rejected":
                logger.error("Part of the %s file was rejected: %s", file, printable(str(answer["data"]["detail"])))


class Follower:
    """Reads every partition, in no consumer group: each console has a whole history of its own."""

    def __init__(self, consumer: Any, topics: dict[TopicPartition, str], history: History, news: News) -> None:
        self._consumer = consumer
        self._topics = topics
        self._history = history
        self._news = news

    async def run(self, facts_ends: dict[TopicPartition, int]) -> None:
        self._consumer.assign(list(self._topics))
        positions = self._history.positions()
        for partition in self._topics:
            self._consumer.seek(partition, positions.get(_source(partition), 0))
        # The facts tell of erasures. Read first, they keep a rebuilt history from showing or mailing what was erased.
        for partition, end in facts_ends.items():
            while await self._consumer.position(partition) < end:
                await self._read(*facts_ends, wait_ms=50)
        while True:
            await self._read()

    async def _read(self, *partitions: TopicPartition, wait_ms: int = 1000) -> None:
        try:
            fetched = await self._consumer.getmany(*partitions, timeout_ms=wait_ms, max_records=FOLD_RECORDS)
        except OffsetOutOfRangeError as error:
            await self._start_over(error.args[0])
        else:
            if fetched:
                self._news.announce(await asyncio.to_thread(self._fold, fetched))

    def _fold(self, fetched: dict[TopicPartition, list[Any]]) -> set[str]:
        records: list[Record] = []
        for partition, messages in fetched.items():
            source, topic = _source(partition), self._topics[partition]
            records += [Record(source, message.offset, topic, message.value) for message in messages]
        return self._history.fold(records)

    async def _start_over(self, lost: dict[TopicPartition, int]) -> None:
        """Retention has passed these offsets, or the topic was made anew. Reads on from the oldest record."""
        for partition, offset in lost.items():
            if offset:  # a new history is expected to find that the first records are gone
                logger.warning("%s no longer has offset %d, so the history may have a gap.", _source(partition), offset)
        await asyncio.to_thread(self._history.fold, [], {_source(partition): 0 for partition in lost})
        await self._consumer.seek_to_beginning(*lost)


def _source(partition: TopicPartition) -> str:
    return f"{partition.topic}/{partition.partition}"


async def _close(client: Any) -> None:
    """Whatever was acknowledged is on the broker, so one that is down is not waited for."""
    with suppress(TimeoutError, KafkaError):
        await asyncio.wait_for(client.stop(), CLOSE_SECONDS)


@asynccontextmanager
async def open_kafka(connection: Connection, history: History, news: News, spawn: Spawn) -> AsyncIterator[KafkaLink]:
    layout = await check_topics(connection, [*INPUT_TOPICS.values(), *TOPICS])
    topics = {TopicPartition(connection.topic(name), n): name for name in TOPICS for n in range(layout.partitions)}
    require_own_history(history, {_source(partition) for partition in topics})
    inputs = [
        TopicPartition(connection.topic(name), n) for name in INPUT_TOPICS.values() for n in range(layout.partitions)
    ]
    settings = {"enable_idempotence": True, "compression_type": "lz4", "max_batch_size": 256 << 10}
    make = partial(RebootstrappingProducer, **connection.client_kwargs(), **settings)
    producer = Producer(make, RebootstrappingProducer.start, SEND_SECONDS)
    consumer = RebootstrappingConsumer(
        **connection.client_kwargs(),
        isolation_level="read_committed",
        enable_auto_commit=False,
        auto_offset_reset="none",
        fetch_max_wait_ms=100,
        fetch_max_bytes=16 << 20,
    )
    async with AsyncExitStack() as clients:
        clients.push_async_callback(producer.stop, CLOSE_SECONDS)
        await producer.started()
        clients.push_async_callback(_close, consumer)
        await consumer.start()
        link = KafkaLink(connection, producer, layout.partitions, history, news, spawn)
        facts_ends = await consumer.end_offsets([partition for partition, name in topics.items() if name == FACTS])
        spawn(Follower(consumer, topics, history, news).run(facts_ends))
        spawn(link.watch(consumer, [*inputs, *topics]))
        yield link
