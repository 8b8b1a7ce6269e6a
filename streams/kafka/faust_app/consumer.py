"""Faust's consumer, which here keeps the worker in its group and passes on what the tenure fetches."""

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any

from aiokafka import AIOKafkaConsumer
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message
from mode import Service

from flowbrake.streams.kafka import tuning
from flowbrake.streams.kafka.wire.clients import raise_group_error, request_rebalance, stop_fetching

if TYPE_CHECKING:
    from flowbrake.streams.kafka.faust_app.app import App

_LONGEST_MS = 2**31 - 1


class GroupMember(driver.AIOKafkaConsumerThread):
    """Heartbeats come from this thread, so a long batch doesn't cost the worker its partitions."""

    app: "App"

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        connection, session_ms = self.app.resources.connection, int(self.app.conf.broker_session_timeout * 1000)
        return AIOKafkaConsumer(
            **connection.client_kwargs(),  # Faust's own credentials can't take a CA file
            client_id="flowbrake-worker",
            group_id=connection.group,
            partition_assignment_strategy=[self.app.assignor],
            enable_auto_commit=False,
            auto_offset_reset="none",
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=session_ms // 10,
            rebalance_timeout_ms=session_ms + tuning.REQUEST_TIMEOUT_MS,
            request_timeout_ms=session_ms + 2 * tuning.REQUEST_TIMEOUT_MS,  # a join waits out the rebalance
            max_poll_interval_ms=_LONGEST_MS,  # it never polls; the watchdog ends a worker that is stuck
        )

    async def on_start(self) -> None:
        await super().on_start()
        await stop_fetching(self._ensure_consumer())

    def rebalance(self) -> None:
        self.thread_loop.call_soon_threadsafe(request_rebalance, self._ensure_consumer())

    @Service.task
    async def _raise_group_errors(self) -> None:
        while not self.should_stop:
            try:
                raise_group_error(self._ensure_consumer())
            except Exception as error:
                self.app.resources.fail(error)
            await self.sleep(1)


class Consumer(driver.Consumer):
    app: "App"
    _thread: GroupMember

    def _new_consumer_thread(self) -> GroupMember:
        return GroupMember(self, loop=self.loop, beacon=self.beacon)

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, Message]]:  # noqa: ASYNC109
        delivery = await self.app.deliveries.get()
        source = next(iter(delivery.fetched))
        tp = TP(source.topic, source.partition)
        # The offset is always 0, since Faust drops a message whose offset it takes for an old one.
        envelope: Any = delivery
        generation = self.app.consumer_generation_id
        yield tp, Message(*tp, 0, 0.0, 0, None, None, envelope, None, 0, 0, tp, generation_id=generation)

    def rebalance(self) -> None:
        self._thread.rebalance()

    async def commit_and_end_transactions(self) -> None:
        """Faust calls this before it gives partitions up, and when it stops."""
        await self.app.end_tenure()

    async def verify_all_partitions_active(self) -> None:
        """The watchdog's job. Faust's check would complain that its own consumer never fetches."""


class Transport(driver.Transport):
    Consumer = Consumer
