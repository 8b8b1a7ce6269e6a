"""Which step the running code is carrying out, so that an event made far from the handler still names its cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from .messages import Step


@dataclass
class _Scope:
    step: "Step | None"


_scope: Final[ContextVar[_Scope | None]] = ContextVar("flowbrake_step", default=None)


def current_step() -> "Step | None":
    """The step whose tag and cause an event made here would get."""
    scope = _scope.get()
    return scope.step if scope else None


@contextmanager
def acting_for(step: "Step | None") -> Iterator[None]:
    """Events made inside get the lineage of `step`. With None they keep their own, also inside a handler."""
    scope = _Scope(step)
    token = _scope.set(scope)
    try:
        yield
    finally:
        # A task that outlives the handler, such as a mail poller, must not pass off customers' messages as ours.
        scope.step = None
        _scope.reset(token)
