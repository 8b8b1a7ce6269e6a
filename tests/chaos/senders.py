"""The product's own two ways in, used as a host should: `KafkaClient`, and `HttpClient` to the API of `serve`.

After an `Unavailable` the events may or may not be stored. They are published again with the same ids, and the checker
is told to allow one more copy of each.
"""

import asyncio
import logging
import threading
import time
from collections import Counter, deque
from contextlib import AsyncExitStack, suppress
from datetime import datetime

import orjson

from flowbrake.client import Event, HttpClient, Unavailable
from flowbrake.client.kafka import KafkaClient

LIBRDKAFKA, API, CLIENT = "confluent-kafka", "the HTTP API", "KafkaClient"
TIMEOUT_SECONDS = 3
"""Short, so that many faults leave a publish with an unknown outcome."""
EVENTS_PER_CALL = 1000
"""As many as `HttpClient` puts in one request."""
PAUSE_SECONDS = 0.05


class Outbox:
    """One workspace's events, which are published in order, one call at a time."""

    def __init__(self, way, workspace, reference):
        self.way, self.workspace, self._reference = way, workspace, reference
        self.waiting, self._in_hand = deque(), []
        self.doubted_at = None
        """When a call that had failed last went through. The host clears it."""
        self._doubted = False

    def put(self, value, low):
        """Gives the bytes that the topic will hold, or None for an event that the clients refuse to make."""
        attributes = orjson.loads(value)
        if not attributes["type"]:
            return None
        if "time" in attributes:
            attributes["time"] = datetime.fromisoformat(attributes["time"])
        event = Event(**attributes, priority="low" if low else "regular")
        self.waiting.append(event)
        return event.encode()

    def doubt(self):
        self._doubted = True
        self._reference.may_repeat(event.encode() for event in self._in_hand)

    async def publish(self, client):
        self._in_hand = [self.waiting[n] for n in range(min(len(self.waiting), EVENTS_PER_CALL))]
        while True:
            try:
                await client.publish(*self._in_hand)
                break
            except Unavailable:
                self.doubt()
                await asyncio.sleep(PAUSE_SECONDS)
        if self._doubted:
            self._doubted, self.doubted_at = False, time.monotonic()
        for _ in self._in_hand:
            self.waiting.popleft()


class Doubting(HttpClient):
    """Tells of the retries that the client makes by itself."""

    def __init__(self, url, token, outbox):
        super().__init__(url, token, timeout=TIMEOUT_SECONDS)
        self._outbox = outbox

    async def _persist(self, *request, **options):
        self._attempts = 0
        return await super()._persist(*request, **options)

    async def _request(self, method, *request, **options):
        if method == "POST":
            if self._attempts:
                self._outbox.doubt()
            self._attempts += 1
        return await super()._request(method, *request, **options)


class Senders:
    """Empties the outboxes, on a thread of its own."""

    def __init__(self, outboxes, broker, prefix, console):
        self._outboxes, self._console = outboxes, console
        self._shared = KafkaClient(broker, prefix=prefix, timeout=TIMEOUT_SECONDS)
        self.calls, self._ending = Counter(), threading.Event()
        """How many calls have gone through, by way."""
        for noisy in ("aiokafka", "flowbrake.client"):
            logging.getLogger(noisy).setLevel(logging.CRITICAL)

    def run(self):
        asyncio.run(self._run())

    def stop(self):
        self._ending.set()

    async def _run(self):
        async with AsyncExitStack() as clients, asyncio.TaskGroup() as group:
            await _open(clients, self._shared)
            tasks = [group.create_task(self._empty(outbox, clients)) for outbox in self._outboxes]
            while not self._ending.is_set():  # noqa: ASYNC110
                await asyncio.sleep(0.2)
            for task in tasks:
                task.cancel()

    async def _empty(self, outbox, clients):
        client = self._shared
        if outbox.way == API:
            client = Doubting(self._console.url, self._console.token(outbox.workspace), outbox)
            await _open(clients, client)
        while True:
            if outbox.waiting:
                await outbox.publish(client)
                self.calls[outbox.way] += 1
            await asyncio.sleep(PAUSE_SECONDS)


async def _open(clients, client):
    for _ in range(20):
        with suppress(Unavailable):
            return await clients.enter_async_context(client)
        await asyncio.sleep(1)
    return await clients.enter_async_context(client)
