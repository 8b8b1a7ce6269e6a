"""A workspace's stored first-in, first-out queues. Their ends are in its ledger."""

from flowbrake.processors.tables import keys
from flowbrake.processors.tables.table import Row, Table
from flowbrake.processors.workspaces.workspace import Workspace


class Queue(Table[Row]):
    def is_empty(self, ws: Workspace) -> bool:
        return self.letter not in ws.ledger.queues

    def head_key(self, ws: Workspace) -> str | None:
        ends = ws.ledger.queues.get(self.letter)
        return None if ends is None else self.key(ws.scope, keys.number(ends[0]))

    def push(self, ws: Workspace, row: Row, at: int) -> None:
        """`at` is when the input arrived whose work this is."""
        ws.ledger.queued_since = min(at, ws.ledger.queued_since) if ws.ledger.queues else at
        head, tail = ws.ledger.queues.get(self.letter, (0, 0))
        self.put(ws, self.key(ws.scope, keys.number(tail)), row)
        ws.ledger.queues[self.letter] = [head, tail + 1]
        ws.rescheduled = True

    def pop(self, ws: Workspace) -> None:
        head, tail = ws.ledger.queues[self.letter]
        self.delete(ws, self.key(ws.scope, keys.number(head)))
        if head + 1 == tail:
            del ws.ledger.queues[self.letter]
        else:
            ws.ledger.queues[self.letter] = [head + 1, tail]
        ws.rescheduled = True
