"""What holds for every request, whatever its route: a bound on the body, and the headers that guard a browser."""

from typing import Final

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MIB: Final = 1 << 20
MAX_EVENTS_BODY_BYTES: Final = 8 * MIB
# Room for the largest command, indented or form-encoded.
MAX_BODY_BYTES: Final = 2 * MIB

SECURITY_HEADERS: Final = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    # Not `no-referrer`, which would blank the Origin of our own forms.
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class SecurityHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await self._app(scope, receive, send_guarded)


def body_limit(scope: Scope) -> int:
    return MAX_EVENTS_BODY_BYTES if scope["path"] == "/v1/events" else MAX_BODY_BYTES


class BodyLimit:
    """Refuses by the declared length before reading anything, and a chunked body as soon as it passes the limit."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        limit = body_limit(scope)
        detail = f"The body is too large: the limit is {limit // MIB} MiB."
        if int(Headers(scope=scope).get("content-length", 0)) > limit:
            await JSONResponse({"detail": detail, "field": "body"}, 413)(scope, receive, send)
            return
        received = 0

        async def receive_bounded() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, detail)  # the one kind that FastAPI's body parser lets through
            return message

        await self._app(scope, receive_bounded, send)
