"""A workspace's stored first-in, first-out queues. `name` is the letter of the queue's keys."""

from typing import Any

from flowbrake.processors import keys
from flowbrake.processors.workspace import Workspace


def head_key(ws: Workspace, name: str) -> str | None:
    ends = ws.ledger.queues.get(name)
    return None if ends is None else name + ws.scope + keys.number(ends[0])


def push(ws: Workspace, name: str, row: Any) -> None:
    at = row.get("at", ws.now)
    ws.ledger.queued_since = min(at, ws.ledger.queued_since) if ws.ledger.queues else at
    ends = ws.ledger.queues.setdefault(name, [0, 0])
    ws.state.put(name + ws.scope + keys.number(ends[1]), row)
    ends[1] += 1
    ws.rescheduled = True


def pop(ws: Workspace, name: str) -> None:
    ends = ws.ledger.queues[name]
    ws.state.delete(name + ws.scope + keys.number(ends[0]))
    ends[0] += 1
    if ends[0] == ends[1]:
        del ws.ledger.queues[name]
    ws.rescheduled = True
