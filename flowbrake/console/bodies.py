"""Bounds the memory of large bodies on their way in or out, by making them wait for their workspace's share."""

from contextlib import ExitStack
from functools import cached_property
from typing import Final

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from flowbrake.console.context import SESSION_COOKIE
from flowbrake.console.middleware import MIB, body_limit
from flowbrake.console.shares import Shares
from flowbrake.console.tokens import Tokens

SMALL_BYTES: Final = 64 << 10
TOTAL_BYTES: Final = 192 * MIB
BUSY: Final = "Too many large requests or replies are under way: try again."


class LargeBodies:
    def __init__(self, app: ASGIApp, tokens: Tokens, seconds: float) -> None:
        self._app = app
        self._tokens = tokens
        self._seconds = seconds
        self._shares = Shares(TOTAL_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with _Claim(self._shares, self._tokens, scope, self._seconds) as claim:
            if scope["method"] == "GET":
                await self._reply(claim, scope, receive, send)
            else:
                await self._upload(claim, scope, receive, send)

    async def _upload(self, claim: "_Claim", scope: Scope, receive: Receive, send: Send) -> None:
        size = int(Headers(scope=scope).get("content-length", body_limit(scope)))
        received = 0

        async def receive_in_turn() -> Message:
            nonlocal received
            if received > SMALL_BYTES and not (claim.held or await claim.wait(size)):
                raise HTTPException(503, BUSY)
            message = await receive()
            received += len(message.get("body", b""))
            return message

        await self._app(scope, receive_in_turn, send)

    async def _reply(self, claim: "_Claim", scope: Scope, receive: Receive, send: Send) -> None:
        """A reply's size is known only once it is made. With no room it is thrown away, and made again in its turn."""
        put_off = 0

        async def send_if_room(message: Message) -> None:
            nonlocal put_off
            if message["type"] == "http.response.start":
                size = int(Headers(raw=message["headers"]).get("content-length", 0))
                if size > SMALL_BYTES and not claim.take(size):
                    put_off = size
            if not put_off:
                await send(message)

        await self._app(dict(scope), receive, send_if_room)
        if put_off:
            app = self._app if await claim.wait(put_off) else JSONResponse({"detail": BUSY, "field": None}, 503)
            await app(scope, receive, send)


class _Claim(ExitStack):
    """One request's bytes, held until it ends."""

    def __init__(self, shares: Shares, tokens: Tokens, scope: Scope, seconds: float) -> None:
        super().__init__()
        self.held = False
        self._shares = shares
        self._tokens = tokens
        self._scope = scope
        self._seconds = seconds

    def take(self, size: int) -> bool:
        size = min(size, TOTAL_BYTES // 3)  # or it might never fit
        if self._shares.has_room(self._workspace, size):
            self.enter_context(self._shares.holding(self._workspace, size))
            self.held = True
        return self.held

    async def wait(self, size: int) -> bool:
        await self._shares.wait_for_room(self._workspace, min(size, TOTAL_BYTES // 3), self._seconds)
        return self.take(size)

    @cached_property
    def _workspace(self) -> str | None:
        """All who have no token share one share."""
        request = HTTPConnection(self._scope)
        principal = self._tokens.find(request.headers.get("authorization", "").partition(" ")[2].strip())
        principal = principal or self._tokens.find_session(request.cookies.get(SESSION_COOKIE, ""))
        return principal.workspace if principal else None
