"""One worker process: checks what it was given, runs the Faust app, and says why if it has to end."""

import asyncio
import gc
import logging
import signal
import sys
import traceback
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Final, NoReturn

from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from flowbrake.state.store import StoreError
from flowbrake.streams.in_hand import InHand
from flowbrake.streams.kafka.cautions import cautions
from flowbrake.streams.kafka.connection import Connection, KafkaUnusable
from flowbrake.streams.kafka.faust_app.app import App, Worker
from flowbrake.streams.kafka.folder import DataFolder
from flowbrake.streams.kafka.health import serve_health
from flowbrake.streams.kafka.metrics import Metrics
from flowbrake.streams.kafka.reader import Reader
from flowbrake.streams.kafka.tenure import Resources
from flowbrake.streams.kafka.topics import CHANGELOG, check_topics, declared
from flowbrake.streams.kafka.watchdog import Watchdog, abort
from flowbrake.streams.kafka.wire.clients import committed_offsets
from flowbrake.streams.naming import Condemned

logger = logging.getLogger(__name__)

_PULSE: Final = "its own event loop"
# A batch allocates many small objects and almost no cycles, so young collections only cost time.
GC_THRESHOLDS: Final = (200_000, 20, 20)


@dataclass(frozen=True)
class Settings:
    data: Path
    host: str
    metrics_port: int | None
    session_timeout: float
    stall_timeout: float
    skip_lost_input: bool
    dead_letter: Condemned
    set_clock_back: bool
    standbys: int


def run_worker(connection: Connection, settings: Settings) -> None:
    """Returns after SIGINT or SIGTERM. Raises KafkaUnusable or StoreError if it can't start, and exits if it fails."""
    with closing(DataFolder(settings.data)) as folder, asyncio.Runner(loop_factory=_new_loop) as runner:
        runner.run(Process(connection, settings, folder).run())


class Process:
    def __init__(self, connection: Connection, settings: Settings, folder: DataFolder) -> None:
        self._connection, self._settings, self._folder = connection, settings, folder
        self._in_hand = InHand(folder.path)
        self._metrics, self._watchdog = Metrics(), Watchdog(settings.stall_timeout, self._in_hand)
        self._metrics.ready.set_function(lambda: not self._unready())
        self._app: App | None = None

    async def run(self) -> None:
        if self._in_hand.left_behind:
            logger.warning(self._in_hand.left_behind)
        self._serve_health()
        self._watchdog.start()
        with self._watchdog.waiting_for("Kafka to describe the topics"):
            resources = await self._prepare()
        self._app = App(resources, self._settings.session_timeout, self._settings.standbys)
        worker, stop = Worker(self._app), asyncio.Event()
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
        gc.freeze()
        gc.set_threshold(*GC_THRESHOLDS)

        running = asyncio.create_task(worker.start())
        while not (stop.is_set() or running.done()):
            self._watchdog.expect(_PULSE)
            self._app.tend_standbys()
            await asyncio.wait([running], timeout=0.25)
        if running.done():
            _fail(running.exception() or worker.crash_reason or RuntimeError("Faust stopped by itself."))
        logger.info("Stopping.")
        await worker.stop()
        await self._app.standbys.keep(())
        await resources.reader.close()
        logger.info("Stopped.")

    async def _prepare(self) -> Resources:
        connection = self._connection
        layout = await check_topics(connection)
        for caution in cautions(connection, layout):
            logger.warning(caution)
        _require_inputs(self._settings.dead_letter, connection, layout.partitions)
        self._folder.bind(layout.cluster, connection.prefix)
        reader = Reader(connection, declared())
        try:
            await _require_changelog(connection, layout.partitions)
            await reader.start()
        except errors.KafkaError as error:
            _fail(error)
        skip, condemned = self._settings.skip_lost_input, self._settings.dead_letter
        return Resources(
            connection,
            layout,
            self._folder,
            reader,
            self._metrics,
            self._watchdog,
            skip,
            _fail,
            self._in_hand,
            condemned,
            self._settings.set_clock_back,
        )

    def _serve_health(self) -> None:
        host, port = self._settings.host, self._settings.metrics_port
        if port is not None:
            try:
                serve_health(
                    host, port, self._metrics.registry, {"/healthz": self._unhealthy, "/readyz": self._unready}
                )
            except OSError as error:
                raise KafkaUnusable(f"The metrics port {host}:{port} can't be opened: {error.strerror}.") from error

    def _unhealthy(self) -> str | None:
        late = self._watchdog.late
        return late and f"waiting for {late}"

    def _unready(self) -> str | None:
        tenure = self._app.tenure if self._app else None
        if tenure is None:
            return "waiting for partitions"
        return self._unhealthy() if tenure.recovered else "recovering"


def _require_inputs(condemned: Condemned, connection: Connection, partitions: int) -> None:
    topics = [connection.topic(name) for name, topic in declared().items() if topic.lane]
    for place, offset in sorted(condemned.inputs):
        topic, _, number = place.partition(":")
        if topic not in topics or int(number) >= partitions:
            raise KafkaUnusable(
                f"--dead-letter {place}:{offset} names no input: the topics are {', '.join(topics)}, "
                f"with the partitions 0 to {partitions - 1}."
            )


async def _require_changelog(connection: Connection, partitions: int) -> None:
    """With the changelog go the input offsets, so a worker would repeat every step that the inputs still hold."""
    async with AIOKafkaConsumer(**connection.client_kwargs(), group_id=connection.group) as consumer:
        inputs = [connection.topic(name) for name, topic in declared().items() if topic.lane]
        places = [TopicPartition(topic, number) for topic in inputs for number in range(partitions)]
        committed = await committed_offsets(consumer, places)
        changelog = connection.topic(CHANGELOG)
        begun = {TopicPartition(changelog, place.partition) for place, offset in committed.items() if offset > 0}
        ends = await consumer.end_offsets(list(begun))
    if 0 in ends.values():
        raise KafkaUnusable(
            f"The topic {changelog} is empty, though the group {connection.group} has processed input: "
            "restore the topic, or delete the group to process all retained input again."
        )


def _fail(error: BaseException) -> NoReturn:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, KafkaUnusable | StoreError):
        abort(str(error))
    if isinstance(error, errors.ProducerFenced | errors.InvalidProducerEpoch):
        abort("Another worker has taken over a partition, or its transaction timed out; this one wrote nothing more.")
    if isinstance(error, errors.InvalidTimestampError):
        abort("Kafka refused a write for its timestamp: this machine's clock or the broker's is wrong, so mend it.")
    if isinstance(error, errors.KafkaError):
        abort(f"Kafka failed a request, and the worker exits so that it can be restarted: {error.__cause__ or error}")
    traceback.print_exception(error)
    abort("The worker met a fault of its own, and exits so that it can be restarted.", 1)


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":  # uvloop has no build for it
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()
