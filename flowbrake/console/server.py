"""Puts the console together, runs it until a signal or a fault, and takes it apart in order."""

import asyncio
import errno
import gc
import os
import signal
import socket
import sqlite3
from collections.abc import Callable, Coroutine, Iterator
from contextlib import AsyncExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Final, cast

import uvicorn

from flowbrake.console.access import NO_WORKSPACE, Role
from flowbrake.console.app import create_app
from flowbrake.console.connections import Awaited, TimedConnection, claim_open_files
from flowbrake.console.context import Console
from flowbrake.console.database import Database, now
from flowbrake.console.eraser import Eraser
from flowbrake.console.errors import CannotServe
from flowbrake.console.history import History
from flowbrake.console.links import Link
from flowbrake.console.links.embedded import open_embedded
from flowbrake.console.links.kafka import open_kafka
from flowbrake.console.mail import Mailer, MailSettings, OperatorMailer
from flowbrake.console.news import News
from flowbrake.console.pages import compile_templates
from flowbrake.console.receipts import Receipts
from flowbrake.console.tokens import Tokens
from flowbrake.printable import printable
from flowbrake.processors.model.limits import DAY, MINUTE, SECOND
from flowbrake.processors.model.port import Json
from flowbrake.streams.kafka.connection import Connection
from flowbrake.streams.naming import NOTHING, Condemned

HISTORY_FILE: Final = "history.sqlite"
LOCK_FILE: Final = "serve.lock"
DEFAULT_WORKSPACE: Final = "demo"
# Longer than the notifications topic keeps them, so that a rebuilt history mails none again.
RECEIPTS_KEPT: Final = 365 * DAY
STOP_SECONDS: Final = 10
BACKLOG: Final = 2048
# asyncio accepts as many at once as its backlog, before any can be dropped. A flood would use up the open files.
ACCEPTED_AT_ONCE: Final = 32
ALLOCATIONS_PER_COLLECTION: Final = 100_000


@dataclass(frozen=True)
class Settings:
    data: Path
    host: str
    port: int
    retention: int
    """Milliseconds."""
    workspace_file: Json | None = None
    connection: Connection | None = None
    mail: MailSettings | None = None
    public_url: str | None = None
    client_timeout: int = 30 * SECOND
    condemned: Condemned = NOTHING
    set_clock_back: bool = False
    retime: bool = False
    platform_file: Json | None = None


async def serve(settings: Settings, say: Callable[[str], None]) -> None:
    collect_garbage_seldom()
    news, chores = News(), Chores()
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(_bound(settings.host, settings.port))
        database = stack.enter_context(closing(Database(settings.data)))
        stack.enter_context(_locked(settings.data))
        history = stack.enter_context(closing(History(settings.data / HISTORY_FILE)))
        link: Link
        if settings.connection:
            link = await stack.enter_async_context(open_kafka(settings.connection, history, news, chores.spawn))
        else:
            embedded = open_embedded(settings.data, history, news, settings.condemned, settings.set_clock_back)
            link = await stack.enter_async_context(embedded)
        stack.push_async_callback(chores.stop)
        if settings.platform_file is not None:
            await link.install_platform(settings.platform_file)
        if settings.workspace_file:
            await link.publish(settings.workspace_file, settings.retime)

        receipts, tokens = Receipts(database), Tokens(database)
        eraser = Eraser(history, receipts, tokens, news)
        chores.spawn(eraser.keep_sweeping())
        chores.spawn(eraser.keep_blanking())
        console = Console(history, news, tokens, receipts, link, eraser, settings.public_url)
        url = settings.public_url or _url_of(listener)
        chores.spawn(_keep_indexing(history))
        chores.spawn(_enforce_retention(console, settings.retention))
        if settings.mail:
            for workspace, address in settings.mail.admins:
                chores.spawn(Mailer(console, settings.mail, workspace, address, url).run())
            for address in settings.mail.operators:
                chores.spawn(OperatorMailer(console, settings.mail, NO_WORKSPACE, address, url).run())

        def greet() -> None:
            lines = [f"Flowbrake is serving on {_url_of(listener)}, with its data in {printable(str(settings.data))}"]
            if workspace := _needs_owner(console.tokens, settings.workspace_file):
                _, secret = console.tokens.create(workspace, Role.OWNER, name="owner")
                lines += [f"Sign in as the owner of {workspace}. This link is shown once; keep it secret:"]
                lines += [f"  {url}/sign-in?token={secret}"]
            say("\n".join(lines))

        chores.spawn(asyncio.to_thread(compile_templates))
        await WebServer(console, chores, greet, settings.client_timeout / SECOND).serve([listener])


def collect_garbage_seldom() -> None:
    """At Python's default, collecting takes a fifth of the time of folding, and adds 100 ms to a page now and then."""
    gc.freeze()
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)


class Chores:
    """The background tasks. A console that lost one would show a stale history as current, so a fault ends it."""

    def __init__(self) -> None:
        self.fault: BaseException | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    def spawn(self, chore: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(chore)
        task.add_done_callback(self._ended)
        self._tasks.add(task)

    def _ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled():
            self.fault = self.fault or task.exception()

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self.fault:
            raise self.fault


class WebServer(uvicorn.Server):
    def __init__(self, console: Console, chores: Chores, on_ready: Callable[[], None], client_timeout: float) -> None:
        max_connections = claim_open_files()
        self._awaited = Awaited(client_timeout, max_connections)
        config = uvicorn.Config(
            create_app(console, client_timeout, max_connections),
            http=cast(type[asyncio.Protocol], partial(TimedConnection, awaited=self._awaited)),
            backlog=ACCEPTED_AT_ONCE,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,  # a sign-in link has a token in it
            server_header=False,
            timeout_graceful_shutdown=STOP_SECONDS,
        )
        super().__init__(config)
        self._news = console.news
        self._chores = chores
        self._on_ready = on_ready
        # uvicorn raises a signal again once it has stopped, which by default would skip closing the engine.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self.handle_exit)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for listener in sockets or ():
            listener.listen(BACKLOG)
        self._on_ready()

    async def on_tick(self, counter: int) -> bool:
        self._awaited.drop_overdue()
        return await super().on_tick(counter) or self._chores.fault is not None

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._news.end()
        await super().shutdown(sockets)


async def _keep_indexing(history: History) -> None:
    while True:
        if not await asyncio.to_thread(history.index):
            await asyncio.sleep(1)


async def _enforce_retention(console: Console, retention: int) -> None:
    while True:
        while await asyncio.to_thread(console.history.expire, now() - retention):
            pass
        await asyncio.to_thread(console.receipts.forget, now() - max(retention, RECEIPTS_KEPT))
        await asyncio.sleep(min(retention / 4, MINUTE) / SECOND)


def _needs_owner(tokens: Tokens, workspace_file: Json | None) -> str | None:
    """The workspace of a first start. A revoked owner counts as one, so that a restart undoes no revocation."""
    if workspace_file is None:
        return None if tokens.ever_made() else DEFAULT_WORKSPACE
    return None if tokens.ever_made(workspace_file["workspace"], Role.OWNER) else workspace_file["workspace"]


@contextmanager
def _bound(host: str, port: int) -> Iterator[socket.socket]:
    """Bound first, so that a busy port is found before anything is published. It listens once all is ready."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError) as error:
        raise CannotServe(f"--host {host!r} is not a known name or address.") from error
    with socket.socket(family, kind, protocol) as listener:
        if os.name == "posix":  # on Windows it would let two servers share the port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind(address)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise CannotServe(f"Port {port} on {host} is already in use: choose another with --port.") from error
            raise CannotServe(f"Port {port} on {host} can't be used: {error.strerror}.") from error
        yield listener


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """SQLite's lock works on every platform, and ends with the process."""
    with closing(sqlite3.connect(folder / LOCK_FILE, timeout=0)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            raise CannotServe(f"The data folder {folder} is locked: another process is using it.") from error
        yield


def _url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
