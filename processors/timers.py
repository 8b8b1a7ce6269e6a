"""A workspace's stored timers, in order of due time and then of setting. A timer is named by the end of its key."""

from typing import Any

from flowbrake.processors import keys
from flowbrake.processors.workspace import Workspace


def key_of(ws: Workspace, timer: str) -> str:
    return keys.TIMER + ws.scope + timer


def due_of(timer: str) -> int:
    return int(timer[: keys.NUMBER_WIDTH], 16)


def set_timer(ws: Workspace, due: int, kind: str, about: Any) -> str:
    ledger = ws.ledger
    ledger.timers += 1
    timer = keys.number(max(due, ws.now)) + keys.number(ledger.timers)
    ws.state.insert(key_of(ws, timer), [kind, about])
    if not ledger.timer_cursor or timer < ledger.timer_cursor:
        ledger.timer_cursor = timer
        ws.rescheduled = True
    return timer


def cancel(ws: Workspace, timer: str) -> None:
    if timer:
        ws.state.delete(key_of(ws, timer))


def first_due(ws: Workspace, until: int) -> str | None:
    ledger = ws.ledger
    if not ledger.timer_cursor or due_of(ledger.timer_cursor) > until:
        return None
    found = ws.state.scan(keys.TIMER + ws.scope, 1, ledger.timer_cursor)
    ledger.timer_cursor = found[0][-2 * keys.NUMBER_WIDTH :] if found else ""
    ws.rescheduled = True
    return ledger.timer_cursor if found and due_of(ledger.timer_cursor) <= until else None
