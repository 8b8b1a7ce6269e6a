"""Either client for a program with no event loop, such as a Django site."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, NoReturn, Self, TypeVar

from .base import DEFAULT_CONCURRENCY, Client
from .messages import Event, Step

T = TypeVar("T")


class BlockingClient:
    """Runs `client` on a thread of its own. It connects at first use in each process, and any thread may call it."""

    def __init__(self, client: Client) -> None:
        self._client = client
        # A forked child inherits its parent's connection without the thread, and must neither use nor close it.
        self._by_process: dict[int, _Connection] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def publish(self, *events: Event) -> None:
        """As `Client.publish`."""
        if events:
            self._connection().open().run(self._client.publish(*events))

    def work(self, handler: Callable[[Step], object], *, concurrency: int = DEFAULT_CONCURRENCY) -> NoReturn:
        """As `Client.work`, until Ctrl-C, which lets the steps in hand finish."""
        self._connection().open().run(self._client.work(handler, concurrency=concurrency))

    def close(self) -> None:
        self._connection().close()

    def _connection(self) -> "_Connection":
        return self._by_process.setdefault(os.getpid(), _Connection(self._client))


class _Connection:
    _loop: asyncio.AbstractEventLoop

    def __init__(self, client: Client) -> None:
        self._client = client
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def open(self) -> Self:
        if threading.current_thread() is self._thread:
            raise RuntimeError("An async handler can't use its own BlockingClient. Make it a plain function.")
        with self._lock:
            if self._thread is None:
                self._loop = asyncio.new_event_loop()
                thread = threading.Thread(target=self._loop.run_forever, name="flowbrake-client", daemon=True)
                thread.start()
                try:
                    self.run(self._client.__aenter__())
                except BaseException:
                    self._stop(thread)
                    raise
                self._thread = thread
        return self

    def close(self) -> None:
        with self._lock:
            if thread := self._thread:
                self._thread = None
                try:
                    self.run(self._client.__aexit__(None, None, None))
                finally:
                    self._stop(thread)

    def run(self, call: Coroutine[Any, Any, T]) -> T:
        started: Future[asyncio.Task[T]] = Future()
        ended = threading.Event()

        def start() -> None:
            task = self._loop.create_task(call)
            task.add_done_callback(lambda _: ended.set())
            started.set_result(task)

        self._loop.call_soon_threadsafe(start)
        try:
            while not ended.wait(1):  # on Windows, Ctrl-C doesn't end a wait
                pass
        except BaseException:
            self._loop.call_soon_threadsafe(started.result().cancel)
            ended.wait()
            raise
        return started.result().result()

    def _stop(self, thread: threading.Thread) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        thread.join()
        self._loop.close()
