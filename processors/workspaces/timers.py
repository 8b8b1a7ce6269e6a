"""A workspace's stored timers, in order of due time and then of setting. A timer is named by the end of its key."""

from typing import Any, Final, Generic, NamedTuple, TypeVar

from flowbrake.processors.tables import keys
from flowbrake.processors.tables.table import OrderedTable
from flowbrake.processors.workspaces.workspace import Workspace

About = TypeVar("About")


class TimerRow(NamedTuple):
    kind: str
    about: Any


TIMERS: Final = OrderedTable("T", TimerRow)  # by due time and serial
_NAMES: Final[set[str]] = set()


class Timer(Generic[About]):
    """A kind of timer. Its name is stored with each one, and so never changes."""

    def __init__(self, name: str) -> None:
        if name in _NAMES:
            raise ValueError(f"the timer {name} is declared twice")
        _NAMES.add(name)
        self.name = name

    def set(self, ws: Workspace, due: int, about: About) -> str:
        ledger = ws.ledger
        ledger.timers += 1
        timer = keys.number(max(due, ws.now)) + keys.number(ledger.timers)
        TIMERS.add(ws, key_of(ws, timer), TimerRow(self.name, about))
        if not ledger.timer_cursor or timer < ledger.timer_cursor:
            ledger.timer_cursor = timer
            ws.rescheduled = True
        return timer


def key_of(ws: Workspace, timer: str) -> str:
    return TIMERS.key(ws.scope, timer)


def due_of(timer: str) -> int:
    return int(timer[: keys.NUMBER_WIDTH], 16)


def cancel(ws: Workspace, timer: str) -> None:
    if timer:
        TIMERS.delete(ws, key_of(ws, timer))


def first_due(ws: Workspace, until: int) -> str | None:
    ledger = ws.ledger
    if not ledger.timer_cursor or due_of(ledger.timer_cursor) > until:
        return None
    found = TIMERS.scan(ws, TIMERS.key(ws.scope), 1, ledger.timer_cursor)
    ledger.timer_cursor = found[0][-2 * keys.NUMBER_WIDTH :] if found else ""
    ws.rescheduled = True
    return ledger.timer_cursor if found and due_of(ledger.timer_cursor) <= until else None
