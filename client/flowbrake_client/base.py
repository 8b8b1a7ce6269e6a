"""What both transports offer, so that a host is written once."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import NoReturn, Self

from .messages import Event, Step

StepHandler = Callable[[Step], Awaitable[object]]


class ClientError(Exception):
    """Flowbrake can't be used as asked. The message says why."""


class Unavailable(ClientError):
    """No answer came. The events may or may not have been stored, and it is safe to publish them again."""


class Refused(ClientError):
    """The answer was no, and trying again won't change it: a wrong token, a missing topic, a bad event."""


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
    async def consume(self, handler: StepHandler) -> NoReturn:
        """Give each step to `handler`, one at a time and each record's in order, until canceled.

        Delivery is at least once: a step is done when the handler returns. If the handler raises, so does this, and the
        next call delivers that step again, perhaps with some before it.
        """
