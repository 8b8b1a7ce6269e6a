"""Drops clients that keep the server waiting. uvicorn times only the pause between two requests."""

import asyncio
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Final

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

# Each piece of a body, in either direction, must move within the timeout. So a trickle counts as silence.
PIECE_BYTES: Final = 64 << 10
MAX_CONNECTIONS: Final = 20_000
# Each of these may hold a piece in memory, and needs no token.
MAX_AWAITED: Final = 2_000
# For the engine, the history, Kafka, and connections that are accepted but not yet counted.
SPARE_FILES: Final = 384


def claim_open_files() -> int:
    """Raises this process's limit on open files as far as is useful. Returns how many connections then fit."""
    if sys.platform == "win32":
        return MAX_CONNECTIONS
    import resource

    wanted = MAX_CONNECTIONS + SPARE_FILES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    files, ceiling = (wanted if each == resource.RLIM_INFINITY else min(each, wanted) for each in (soft, hard))
    if files < ceiling:
        with suppress(ValueError, OSError):  # macOS has a lower ceiling than it says
            resource.setrlimit(resource.RLIMIT_NOFILE, (ceiling, hard))
            files = ceiling
    return max(files - SPARE_FILES, files // 2)


class Awaited:
    """The connections on which it is the client's move, longest wait first, each with its deadline."""

    def __init__(self, timeout: float, max_connections: int) -> None:
        self.timeout = timeout
        self._max_connections = max_connections
        self._deadlines: dict[asyncio.Transport, float] = {}

    def add(self, transport: asyncio.Transport, spent: float = 0) -> None:
        self.remove(transport)
        self._deadlines[transport] = time.monotonic() + self.timeout - spent

    def remove(self, transport: asyncio.Transport) -> None:
        self._deadlines.pop(transport, None)

    def make_room(self, connections: int) -> None:
        if connections > self._max_connections or len(self._deadlines) > MAX_AWAITED:
            self._drop(next(iter(self._deadlines)))

    def drop_overdue(self) -> None:
        now = time.monotonic()
        for transport in [each for each, deadline in self._deadlines.items() if deadline < now]:
            self._drop(transport)

    def _drop(self, transport: asyncio.Transport) -> None:
        self.remove(transport)
        transport.abort()  # `close` would wait for the client to read what is left


class TimedConnection(H11Protocol):
    """Tells `Awaited` whenever it is the client's move, and ends a read that nobody waits for any more."""

    def __init__(self, *arguments: Any, awaited: Awaited, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.app = partial(self._serve, self.app)
        self._awaited = awaited
        self._lost = False
        self._requests: dict[asyncio.Timeout, str] = {}

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # Or the kernel would take megabytes at once, and a slow reader would seem silent until it had read those.
        with suppress(AttributeError, OSError):  # Windows has no such option
            transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, PIECE_BYTES)
        self._awaited.add(transport)
        self._awaited.make_room(len(self.connections))

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._lost = True
        self._awaited.remove(self.transport)
        for request, method in self._requests.items():
            if method == "GET":  # a change is never left half made
                request.reschedule(0)

    async def _serve(self, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        if self._lost and scope["method"] == "GET":
            return
        self._awaited.remove(self.transport)
        request = asyncio.timeout(None)
        try:
            async with request:
                self._requests[request] = scope["method"]
                await app(scope, self._timed(receive), partial(self._send_in_pieces, send))
        except TimeoutError:
            if not request.expired():
                raise
        finally:
            del self._requests[request]
            if not (self._requests or self._lost):
                self._awaited.add(self.transport)

    def _timed(self, receive: Receive) -> Receive:
        spent, received, more = 0.0, 0, True

        async def receive_timed() -> Message:
            nonlocal spent, received, more
            if not more:
                return await receive()
            began = time.monotonic()
            with self._clients_move(spent):
                message = await receive()
            more = message.get("more_body", False)
            pieces, received = divmod(received + len(message.get("body", b"")), PIECE_BYTES)
            spent = 0 if pieces else spent + time.monotonic() - began
            return message

        return receive_timed

    async def _send_in_pieces(self, send: Send, message: Message) -> None:
        """uvicorn would copy a whole body into its buffer, and call it sent."""
        body = message.get("body", b"")
        for start in range(0, len(body) or 1, PIECE_BYTES):
            end = start + PIECE_BYTES
            more = end < len(body) or message.get("more_body", False)
            with self._clients_move():
                await send({**message, "body": body[start:end], "more_body": more} if body else message)
            if self.transport.is_closing():
                await asyncio.sleep(0)  # lets uvicorn hear of it, and write no more

    @contextmanager
    def _clients_move(self, spent: float = 0) -> Iterator[None]:
        self._awaited.add(self.transport, spent)
        try:
            yield
        finally:
            self._awaited.remove(self.transport)
