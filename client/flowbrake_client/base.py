"""What both transports offer, so that a host is written once."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import Final, Literal, NoReturn, Self

from .lineage import acting_for
from .messages import Event, Step
from .results import Failing, failure, success
from .threads import call

log = logging.getLogger(__name__)

DEFAULT_CONCURRENCY: Final = 8
_RETRY_SECONDS: Final = 1

StepHandler = Callable[[Step], Awaitable[object]]
Start = Literal["oldest", "latest"]
"""Where a host that has no place yet begins."""


class ClientError(Exception):
    """Flowbrake can't be used as asked. The message says why."""


class Unavailable(ClientError):
    """No answer came. The events may or may not have been stored, and it is safe to publish them again."""


class Refused(ClientError):
    """The answer was no, and trying again won't change it: a wrong token, a missing topic, a bad event."""


def begins_at_latest(start: Start) -> bool:
    if start not in ("oldest", "latest"):
        raise ValueError(f"start must be 'oldest' or 'latest', not {start!r}.")
    return start == "latest"


class Client(ABC):
    """A connection to Flowbrake, opened and closed by `async with`."""

    @abstractmethod
    async def __aenter__(self) -> Self: ...

    @abstractmethod
    async def __aexit__(self, *exception: object) -> None: ...

    @abstractmethod
    async def publish(self, *events: Event) -> None:
        """Send events in order, and return once all are durable."""

    @abstractmethod
    async def consume(self, handler: StepHandler, *, concurrency: int | None = None) -> NoReturn:
        """Give each step to `handler`, one at a time and each record's in order, until canceled.

        Delivery is at least once: a step is done when the handler returns. If the handler raises, so does this, and the
        next call delivers that step again, perhaps with some before it.

        With `concurrency`, so many handlers run side by side, on different records. The place never passes a step that
        is unfinished, and before this ends, the steps in hand get the client's `timeout` to finish.
        """

    async def work(self, handler: Callable[[Step], object], *, concurrency: int = DEFAULT_CONCURRENCY) -> NoReturn:
        """Consume steps side by side, and report what became of them, until canceled.

        `handler` may be a plain function, which is run in a thread. Events that it makes get the step's lineage. What
        it returns is the value of a `try`, and what it raises is reported as the step's failure. Only `Unavailable`
        ends this, and leaves the step to come again.
        """
        threads = ThreadPoolExecutor(max(concurrency, 1), thread_name_prefix="flowbrake-step")
        try:
            await self.consume(partial(self._carry_out, handler, threads, Failing()), concurrency=concurrency)
        finally:
            threads.shutdown(wait=False)

    async def _carry_out(
        self, handler: Callable[[Step], object], threads: Executor, failing: Failing, step: Step
    ) -> None:
        try:
            with acting_for(step):
                value = await call(handler, step, threads)
        except Unavailable:
            raise
        except Exception as error:
            log.exception("Step %r of workflow %r failed on %r.", step.step, step.workflow, step.subject)
            await self._report(failure(step, error))
            failing.note(step)
        else:
            if step.attempt is not None:
                await self._report(success(step, value))
            elif failing.recovers(step):
                await self._report(success(step))

    async def _report(self, result: Event) -> None:
        """Outlasts an outage, since giving up would carry out the step again."""
        while True:
            try:
                return await self.publish(result)
            except Unavailable as error:
                log.warning("%s Trying again.", error)
                await asyncio.sleep(_RETRY_SECONDS)
