"""What a host knows of pauses: whose steps must wait, and which are no longer wanted."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, Final, NoReturn

from .erasures import Erasures
from .messages import Step

Scope = tuple[str, str | None]
"""A workspace, and one of its workflows or None for all."""

# A discard that a wrong clock dated in the future would take every step until then.
_CLOCKS_DIFFER: Final = timedelta(minutes=5)


class Pauses:
    """Whoever changes it calls `announce`, with no await between."""

    def __init__(self) -> None:
        self.paused: set[Scope] = set()
        self.discarded_before: dict[Scope, datetime] = {}
        self.erasures = Erasures()
        self.listeners: list[Callable[[], None]] = []

    def holds(self, workspace: str, workflow: str) -> bool:
        return (workspace, None) in self.paused or (workspace, workflow) in self.paused

    def drops(self, step: Step) -> bool:
        cuts = (self.discarded_before.get((step.workspace, workflow)) for workflow in (None, step.workflow))
        is_discarded = any(cut and step.time < cut <= datetime.now(UTC) + _CLOCKS_DIFFER for cut in cuts)
        return is_discarded or self.erasures.cover(step)

    def announce(self) -> None:
        for listener in self.listeners:
            listener()


@asynccontextmanager
async def following(
    follow: Coroutine[Any, Any, NoReturn], fail: Callable[[BaseException], None]
) -> AsyncIterator[None]:
    """Runs `follow` to the very end of the block, since a host that is stopping still carries out steps."""

    def ended(task: asyncio.Task[NoReturn]) -> None:
        if not task.cancelled() and (error := task.exception()):
            fail(error)

    task = asyncio.create_task(follow)
    task.add_done_callback(ended)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
