"""Lets a request wait until its workspace's history has grown, without polling the file."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Final, TypeVar

T = TypeVar("T")

# Or pages of megabytes would pile up between the threads that read them and the loop that sends them.
READS_AT_ONCE: Final = 6


class News:
    """Belongs to the event loop's thread."""

    def __init__(self) -> None:
        self.ended = False
        self._reading = asyncio.Semaphore(READS_AT_ONCE)
        self._grown: defaultdict[str | None, asyncio.Event] = defaultdict(asyncio.Event)

    def announce(self, workspaces: Iterable[str | None]) -> None:
        for workspace in (*workspaces, None):
            if grown := self._grown.pop(workspace, None):
                grown.set()

    def end(self) -> None:
        """Ends every wait, so that the server can stop."""
        self.ended = True
        self.announce(list(self._grown))

    async def wait(
        self, workspace: str | None, read: Callable[[], T], seconds: float, until: Callable[[T], object] = bool
    ) -> T:
        """Reads, on a thread, now and after each piece of news. Returns the first result that will do, or the last.

        With no `workspace`, anyone's news counts.
        """
        clock = asyncio.get_running_loop().time
        deadline = clock() + seconds
        while True:
            grown = self._grown[workspace]  # taken before the read, so that no fold slips between the two
            async with self._reading:
                result = await asyncio.to_thread(read)
            if until(result) or self.ended or clock() >= deadline:
                return result
            with suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    await grown.wait()
