"""The client over the HTTP API of `flowbrake serve`."""

import asyncio
import json
import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from ssl import SSLContext
from typing import Any, Final, NoReturn, Self

import httpx

from .base import Client, Refused, StepHandler, Unavailable
from .encoding import dumps
from .messages import Event, Step
from .pool import Backlog, Pool
from .tasks import first_error

log = logging.getLogger(__name__)

_POLL_SECONDS: Final = 30
_RETRY_SECONDS: Final = 1
_EVENTS_PER_REQUEST: Final = 1000
_BYTES_PER_REQUEST: Final = 1_000_000
# Only a whole page has a cursor, so a host that stops must finish the page in hand.
_STEPS_PER_POOLED_PAGE: Final = 100
_BOOKMARK_FORMAT: Final = 1


class HttpClient(Client):
    """Publishes the events and reads the steps of the one workspace that `token` is for.

    The server doesn't remember how far a host has read. The file `bookmark` does; without one, a new client starts
    at the oldest step kept.
    """

    _http: httpx.AsyncClient

    def __init__(
        self,
        url: str,
        token: str,
        *,
        bookmark: str | os.PathLike[str] | None = None,
        tls: SSLContext | None = None,
        timeout: float = 30,
    ) -> None:
        if not url.startswith(("http://", "https://")):
            raise ValueError(f"The address must begin with http:// or https://, and {url!r} doesn't.")
        self._url = url
        self._token = token.strip()
        if not (self._token and self._token.isascii() and self._token.isprintable()):
            raise ValueError("The token must be the one line that `flowbrake token create` printed.")
        self._tls = tls
        self._timeout = timeout
        self._bookmark = None if bookmark is None else Path(bookmark)
        self._cursor = _read_bookmark(self._bookmark) if self._bookmark else None

    async def __aenter__(self) -> Self:
        self._http = httpx.AsyncClient(
            base_url=self._url,
            headers={"authorization": f"Bearer {self._token}", "content-type": "application/json"},
            verify=self._tls or True,
            timeout=self._timeout,
        )
        try:
            await self._request("GET", "/healthz")
        except BaseException:
            await self._http.aclose()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._http.aclose()

    async def publish(self, *events: Event) -> None:
        for batch in _batches([event.encode() for event in events]):
            deadline = asyncio.get_running_loop().time() + self._timeout
            await self._persist(deadline, "POST", "/v1/events", content=b"[" + b",".join(batch) + b"]")

    async def consume(self, handler: StepHandler, *, concurrency: int | None = None) -> NoReturn:
        if concurrency is not None:
            await self._consume_pooled(Pool(handler, concurrency))
        while True:
            page = await self._page(self._cursor)
            for item in page["items"]:
                if step := Step.from_json(item):
                    await handler(step)
            await self._save(page["next"])

    async def _consume_pooled(self, pool: Pool) -> NoReturn:
        backlog: Backlog[str] = Backlog(pool)
        saving = asyncio.Lock()

        async def read() -> NoReturn:
            cursor = self._cursor
            while True:
                await backlog.room()
                page = await self._page(cursor, limit=_STEPS_PER_POOLED_PAGE)
                cursor = page["next"]
                backlog.add(*[(Step.from_json(item), None) for item in page["items"]], (None, cursor))

        async def save() -> None:
            async with saving:
                if places := backlog.passed():
                    await self._save(places[-1])

        async def keep_place() -> NoReturn:
            while True:
                await backlog.progress()
                await asyncio.shield(save())  # its thread would write on, beside the last save

        try:
            await first_error(read(), keep_place(), pool.failure())
        finally:
            await backlog.close(self._timeout)
            await save()

    async def _page(self, cursor: object, **query: object) -> Any:
        query |= {"wait": _POLL_SECONDS} | ({} if cursor is None else {"after": cursor})
        reply = await self._persist(None, "GET", "/v1/steps", params=query, timeout=_POLL_SECONDS + self._timeout)
        return reply.json()

    async def _save(self, cursor: object) -> None:
        if self._bookmark and cursor != self._cursor:
            await asyncio.to_thread(_write_bookmark, self._bookmark, cursor)
        self._cursor = cursor

    async def _persist(self, deadline: float | None, method: str, path: str, **options: Any) -> httpx.Response:
        """Try until the deadline, so that a host outlives a restart of the server."""
        while True:
            try:
                return await self._request(method, path, **options)
            except Unavailable as error:
                if deadline is not None and asyncio.get_running_loop().time() + _RETRY_SECONDS > deadline:
                    raise
                log.warning("%s Trying again.", error)
                await asyncio.sleep(_RETRY_SECONDS)

    async def _request(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            reply = await self._http.request(method, path, **options)
        except httpx.TransportError as error:
            raise Unavailable(f"Can't reach Flowbrake at {self._url}: {error!r}.") from error
        if reply.is_success:
            return reply
        passing = reply.is_server_error or reply.status_code == httpx.codes.TOO_MANY_REQUESTS
        raise (Unavailable if passing else Refused)(f"{method} {path} got {reply.status_code}: {reply.text[:1000]}")


def _batches(events: Sequence[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for event in events:
        if batch and (len(batch) == _EVENTS_PER_REQUEST or size + len(event) > _BYTES_PER_REQUEST):
            yield batch
            batch, size = [], 0
        batch.append(event)
        size += len(event)
    if batch:
        yield batch


def _read_bookmark(path: Path) -> Any:
    try:
        match json.loads(path.read_text(encoding="utf-8")):
            case {"format": version, "after": cursor} if version == _BOOKMARK_FORMAT:
                return cursor
    except FileNotFoundError:
        return None
    except (ValueError, RecursionError):
        pass
    raise ValueError(f"{path} isn't a bookmark that this version can read. Without it, every kept step comes again.")


def _write_bookmark(path: Path, cursor: object) -> None:
    draft = path.with_name(path.name + ".new")
    with draft.open("wb") as file:
        file.write(dumps({"format": _BOOKMARK_FORMAT, "after": cursor}))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
