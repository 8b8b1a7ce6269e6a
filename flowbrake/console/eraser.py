"""Carries out each erasure in the console: first in the rows that can be read, and then in the files."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Final

from flowbrake.console.access import WORKSPACE_DELETE
from flowbrake.console.errors import Refused
from flowbrake.console.history import History
from flowbrake.console.history.erasure.sweep import Sweep
from flowbrake.console.news import News
from flowbrake.console.receipts import Receipts
from flowbrake.console.tokens import Tokens
from flowbrake.processors.model.clock import parse_time
from flowbrake.processors.model.names import digest_of
from flowbrake.processors.model.port import Json

logger = logging.getLogger(__name__)

RECORD_ERASE: Final = "record.erase"
LOOK_SECONDS: Final = 1
ROWS_SECONDS: Final = 25
FILES_SECONDS: Final = 1
"""An answer waits this long for the files too, which is enough where they are small."""
REST: Final = 4
"""Times as long as the files took, so that erasures in a row share the next pass."""


class Eraser:
    def __init__(self, history: History, receipts: Receipts, tokens: Tokens, news: News) -> None:
        self._erasures = history.erasures
        self._receipts = receipts
        self._tokens = tokens
        self._news = news
        self._names: dict[str, str] = {}
        self._marked, self._swept, self._blanked = asyncio.Event(), asyncio.Event(), News()

    @contextmanager
    def expecting(self, workspace: str, command: Json) -> Iterator[None]:
        """The log has only a digest. A sweep that is told the name need not hash every row until it turns up."""
        is_erasure = command.get("type") == RECORD_ERASE and isinstance(command.get("data"), dict)
        given = [command["data"].get(role) for role in ("subject", "party") if is_erasure]
        names = {digest_of(workspace, str(name)): str(name) for name in given if name and str(name).isprintable()}
        self._names |= names
        try:
            yield
        finally:
            for digest in names:
                self._names.pop(digest, None)

    async def wait_out(self, answer: Json) -> None:
        """Returns once nothing can be read of what this command erased, if it erased anything."""
        workspace, data = answer["workspace"], answer["data"]
        if data["command_type"] not in (RECORD_ERASE, WORKSPACE_DELETE):
            return
        self._marked.set()
        if mark := await asyncio.to_thread(self._erasures.latest_unswept, workspace):
            unswept = partial(self._erasures.latest_unswept, workspace, mark)
            if await self._news.wait(workspace, unswept, ROWS_SECONDS, until=lambda mark: not mark):
                raise Refused(
                    504,
                    "The engine has erased it, and the console is still going through its history. "
                    f"To learn when that is done, send the command again with the id {data['command']}.",
                )
        await self._blanked.wait("", self._erasures.unblanked, FILES_SECONDS, until=lambda sweep: not sweep)

    async def keep_sweeping(self) -> None:
        while True:
            while sweep := await asyncio.to_thread(self._erasures.next_sweep, dict(self._names)):
                slices = sweep.slices()
                while await asyncio.to_thread(next, slices, True) is None:
                    pass
                await asyncio.to_thread(self._finish, sweep)
                self._news.announce([sweep.marks.workspace])
                self._swept.set()
            await _until(self._marked)

    def _finish(self, sweep: Sweep) -> None:
        marks = sweep.marks
        for deletion in marks.deletions:  # which may have come straight from Kafka
            self._tokens.revoke_all(marks.workspace, deletion.time)
        self._tokens.forget_holders(marks.workspace)
        self._receipts.erase(
            marks.workspace,
            sweep.removed_notifications,
            max((mark.unshifted for mark in marks.deletions), default=0),
            lambda notification: marks.sift(notification, parse_time(notification["time"])),
        )
        sweep.finish()

    async def keep_blanking(self) -> None:
        while True:
            if sweep := await asyncio.to_thread(self._erasures.unblanked):
                began, slices = time.monotonic(), self._blank()
                while (went_on := await asyncio.to_thread(next, slices, None)) is not None:
                    if not went_on:
                        await asyncio.sleep(LOOK_SECONDS)
                        began += LOOK_SECONDS
                await asyncio.to_thread(self._erasures.note_blanked, sweep)
                self._blanked.announce([""])
                took = time.monotonic() - began
                logger.info("The console's files were cleared of erased data in %.1f s.", took)
                await asyncio.sleep(REST * took)
            await _until(self._swept)

    def _blank(self) -> Iterator[bool]:
        while not self._receipts.purge():
            yield False
        yield from self._erasures.blank()


async def _until(event: asyncio.Event) -> None:
    """Or for a moment: an erasure may also come straight from Kafka."""
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), LOOK_SECONDS)
    event.clear()
