"""An idempotent Kafka producer that outlasts a failed batch.

aiokafka spends sequence numbers on a batch that fails, as one does when its partition has no leader for long.
The broker then refuses all that this producer sends to that partition. Only a new producer mends it.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError


class Producer:
    """`make` gives a producer and `start` starts it. A call may take `seconds`, and then raises TimeoutError."""

    def __init__(
        self,
        make: Callable[[], AIOKafkaProducer],
        start: Callable[[AIOKafkaProducer], Awaitable[None]],
        seconds: float,
    ) -> None:
        self._make = make
        self._start = start
        self._seconds = seconds
        self._current: AIOKafkaProducer | None = None
        self._starting = asyncio.Lock()
        self._retired: dict[AIOKafkaProducer, asyncio.Task[None]] = {}
        self._overdue: set[asyncio.Future[Any]] = set()

    @property
    def is_stuck(self) -> bool:
        """Whether records that a caller gave up on are still unconfirmed."""
        return bool(self._overdue)

    async def started(self) -> AIOKafkaProducer:
        async with self._starting:
            if self._current is None:
                producer = self._make()
                try:
                    await self._start(producer)
                except BaseException:
                    await _stop(producer, self._seconds)
                    raise
                self._current = producer
            return self._current

    async def send(self, records: Iterable[tuple[str, bytes, bytes]], **options: Any) -> None:
        """Sends each (topic, key, value) in order, and returns once all are durable."""
        receipts: list[asyncio.Future[Any]] = []
        try:
            async with asyncio.timeout(self._seconds):
                producer = await self.started()
                settled = partial(self._settled, producer)
                try:
                    for topic, key, value in records:
                        receipts.append(await producer.send(topic, value, key, **options))
                        receipts[-1].add_done_callback(settled)
                except KafkaError:
                    self._retire(producer)
                    raise
                for receipt in receipts:
                    if not receipt.done():
                        await asyncio.wait([receipt])  # never cancels it, so a failure after the timeout is seen too
                    receipt.result()
        except TimeoutError:
            self._overdue.update(receipt for receipt in receipts if not receipt.done())
            raise

    async def stop(self, seconds: float) -> None:
        producers = [*self._retired, *([self._current] if self._current else [])]
        self._current = None
        for task in self._retired.values():
            task.cancel()
        await asyncio.gather(*(_stop(producer, seconds) for producer in producers))

    def _settled(self, producer: AIOKafkaProducer, receipt: asyncio.Future[Any]) -> None:
        self._overdue.discard(receipt)
        if not receipt.cancelled() and receipt.exception():
            self._retire(producer)

    def _retire(self, producer: AIOKafkaProducer) -> None:
        if producer is self._current:
            self._current = None
            self._retired[producer] = asyncio.create_task(self._stop_when_unused(producer))

    async def _stop_when_unused(self, producer: AIOKafkaProducer) -> None:
        """Calls that are under way go on with it, since their partitions may be well."""
        try:
            await asyncio.sleep(self._seconds)
            with suppress(KafkaError):
                await producer.stop()
        finally:
            del self._retired[producer]


async def _stop(producer: AIOKafkaProducer, seconds: float) -> None:
    """Stopping waits for unsent records, for ever if the broker is gone. `send` has already reported those."""
    with suppress(TimeoutError, KafkaError):
        await asyncio.wait_for(producer.stop(), seconds)
    await producer.client.close()
