"""Divides something scarce among workspaces, so that one which takes all it can leaves most to the others."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Final

# A request that waits holds its connection, and the start of its body.
MAX_WAITING: Final = 128


class Shares:
    """A workspace may take more while it holds no more than half of what would stay free: alone, a third of all."""

    def __init__(self, total: int) -> None:
        self._free = total
        self._held: Counter[str | None] = Counter()
        self._waiting: Counter[str | None] = Counter()
        self._freed = asyncio.Event()

    def has_room(self, workspace: str | None, amount: int) -> bool:
        return 2 * self._held[workspace] <= self._free - amount

    async def wait_for_room(self, workspace: str | None, amount: int, seconds: float) -> bool:
        if self._waiting[workspace] < MAX_WAITING:
            self._waiting[workspace] += 1
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        while not self.has_room(workspace, amount):
                            await self._freed.wait()
            finally:
                self._waiting[workspace] -= 1
        return self.has_room(workspace, amount)

    @contextmanager
    def holding(self, workspace: str | None, amount: int) -> Iterator[None]:
        self._held[workspace] += amount
        self._free -= amount
        try:
            yield
        finally:
            self._held[workspace] -= amount
            self._free += amount
            self._freed.set()
            self._freed = asyncio.Event()
