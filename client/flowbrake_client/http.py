"""The client over the HTTP API of `flowbrake serve`."""

import asyncio
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from ssl import SSLContext
from typing import Any, Final, NoReturn, Self

import httpx

from .base import Client, Refused, Start, StepHandler, Unavailable, begins_at_latest
from .bookmark import Bookmark, read_bookmark, write_bookmark
from .keeping import STEPS_PER_ROUND, THE_END, Keeper, Keeping, Mark, Stretch
from .messages import Event, Step
from .pauses import Pauses, following
from .pool import Backlog, Pool
from .tasks import first_error

log = logging.getLogger(__name__)

_POLL_SECONDS: Final = 30
_RETRY_SECONDS: Final = 1
_EVENTS_PER_REQUEST: Final = 1000
_BYTES_PER_REQUEST: Final = 1_000_000
# Only a whole page has a cursor, so a host that stops must finish the page in hand.
_STEPS_PER_POOLED_PAGE: Final = 100
_SECONDS_PER_SAVE: Final = 0.5


class HttpClient(Client):
    """Publishes the events and reads the steps of the workspace that `token` is for, or of all.

    The server doesn't remember how far a host has read. The file `bookmark` does; without one, a new client starts
    at `start`: the oldest step kept, or the latest when it is opened. With `heed_pauses`, the steps of a paused
    workspace or workflow are kept back until it is resumed.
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
        start: Start = "oldest",
        heed_pauses: bool = False,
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
        self._place = read_bookmark(self._bookmark) if self._bookmark else Bookmark()
        self._at_latest = begins_at_latest(start)
        self._heed_pauses = heed_pauses

    async def __aenter__(self) -> Self:
        self._http = httpx.AsyncClient(
            base_url=self._url,
            headers={"authorization": f"Bearer {self._token}", "content-type": "application/json"},
            verify=self._tls or True,
            timeout=self._timeout,
        )
        try:
            await self._request("GET", "/healthz")
            if self._at_latest and self._place.after is None:
                await self._begin_at_latest()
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
        if self._heed_pauses or self._place.kept:  # what was kept back is handed over, also with the option off
            await self._consume_heeding(Pool(handler, 1 if concurrency is None else concurrency))
        if concurrency is not None:
            await self._consume_pooled(Pool(handler, concurrency))
        while True:
            page = await self._poll("/v1/steps", self._place.after)
            for item in page["items"]:
                if step := Step.from_json(item):
                    await handler(step)
            await self._save(Bookmark(page["next"]))

    async def _begin_at_latest(self) -> None:
        """Saved at once, so that a restart before the first step skips nothing."""
        self._place = Bookmark((await self._request("GET", "/v1/steps", params={"after": "latest"})).json()["next"])
        if self._bookmark:
            await asyncio.to_thread(write_bookmark, self._bookmark, self._place, first=True)
            self._place = read_bookmark(self._bookmark)

    async def _consume_pooled(self, pool: Pool) -> NoReturn:
        backlog: Backlog[str] = Backlog(pool)
        saving = asyncio.Lock()

        def add(page: Any) -> None:
            backlog.add(*[(Step.from_json(item), None) for item in page["items"]], (None, page["next"]))

        async def save() -> None:
            async with saving:
                if places := backlog.passed():
                    await self._save(Bookmark(places[-1]))

        async def keep_place() -> NoReturn:
            while True:
                await backlog.progress()
                await asyncio.shield(save())  # its thread would write on, beside the last save

        try:
            await first_error(self._read(backlog, add, limit=_STEPS_PER_POOLED_PAGE), keep_place(), pool.failure())
        finally:
            await backlog.close(self._timeout)
            await save()

    async def _consume_heeding(self, pool: Pool) -> NoReturn:
        pauses = Pauses()
        if not self._heed_pauses:
            await self._keep_back(Keeping(pauses, pool, self._timeout))
        state = await self._learn(pauses, None)

        async def follow(state: str) -> NoReturn:
            while True:
                state = await self._learn(pauses, state)

        async with following(follow(state), pool.fail):
            await self._keep_back(Keeping(pauses, pool, self._timeout))

    async def _learn(self, pauses: Pauses, known: str | None) -> str:
        page = await self._poll("/v1/pauses", known)
        scopes = {(item["workspace"], item["workflow"]): item for item in page["items"]}
        pauses.paused = {scope for scope, item in scopes.items() if item["paused"]}
        pauses.discarded_before = {
            scope: datetime.fromisoformat(cut) for scope, item in scopes.items() if (cut := item["discarded_before"])
        }
        pauses.announce()
        return str(page["next"])

    async def _keep_back(self, keeping: Keeping) -> NoReturn:
        backlog: Backlog[tuple[None, int]] = Backlog(keeping.pool)
        keeper = Keeper(keeping, backlog, None, self._read_again, map(Mark.read, self._place.kept))
        place = None if self._place.after is None else int(self._place.after) + 1
        saving = asyncio.Lock()

        def pass_places() -> None:
            nonlocal place
            if places := backlog.passed():
                place = places[-1][1]

        async def make_room() -> NoReturn:
            while True:
                await backlog.progress()
                pass_places()

        async def save() -> None:
            async with saving:
                pass_places()
                if place is not None:
                    kept = tuple(mark.written(place) for mark in keeper.marks_before(place))
                    await self._save(Bookmark(str(place - 1), kept))

        async def keep_place() -> NoReturn:
            while True:
                await asyncio.sleep(_SECONDS_PER_SAVE)
                await asyncio.shield(save())

        read = self._read(backlog, lambda page: keeper.add(_by_position(page)), cursors=True)
        try:
            await first_error(read, make_room(), keep_place(), keeping.pool.failure())
        finally:
            await asyncio.gather(backlog.close(self._timeout), keeper.stop())
            await save()

    async def _read(self, backlog: Backlog[Any], add: Callable[[Any], None], **query: object) -> NoReturn:
        cursor = self._place.after
        while True:
            await backlog.room()
            page = await self._poll("/v1/steps", cursor, **query)
            cursor = page["next"]
            add(page)

    async def _read_again(self, workspace: str, position: int) -> Stretch:
        query = {"workspace": workspace, "after": position - 1, "limit": STEPS_PER_ROUND, "cursors": True}
        items = _by_position((await self._persist(None, "GET", "/v1/steps", params=query)).json())
        return Stretch([(at, step) for at, step in items if step], items[-1][0] + 1 if items else THE_END)

    async def _poll(self, path: str, cursor: object, **query: object) -> Any:
        query |= {"wait": _POLL_SECONDS} | ({} if cursor is None else {"after": cursor})
        reply = await self._persist(None, "GET", path, params=query, timeout=_POLL_SECONDS + self._timeout)
        return reply.json()

    async def _save(self, place: Bookmark) -> None:
        if self._bookmark and place != self._place:
            await asyncio.to_thread(write_bookmark, self._bookmark, place)
        self._place = place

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


def _by_position(page: Any) -> list[tuple[int, Step | None]]:
    return [(int(cursor), Step.from_json(item)) for cursor, item in zip(page["cursors"], page["items"], strict=True)]
