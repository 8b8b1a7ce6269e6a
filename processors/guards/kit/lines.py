"""A line in which steps wait for room under a limit, and from which they go on by themselves, the oldest first."""

from typing import Final, TypedDict, cast

from flowbrake.processors.executions import outputs
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import HELD_QUEUES, Hold, guard_queue, hold_named
from flowbrake.processors.guards.kit.guard import Pipeline
from flowbrake.processors.model.limits import HOUR, MINUTE
from flowbrake.processors.model.names import Name
from flowbrake.processors.model.port import Json
from flowbrake.processors.tables import counters, keys
from flowbrake.processors.tables.table import ExpiringTable
from flowbrake.processors.workspaces import timers
from flowbrake.processors.workspaces.timers import Timer
from flowbrake.processors.workspaces.workspace import Workspace

LONGEST_SLEEP: Final = HOUR  # so that a limit that was raised is noticed

# A flood fills an hour's worth of line this quickly, or in the end so many hours' worth.
FLOOD_WINDOW: Final = 20 * MINUTE
FLOOD_HOURS: Final = 10
SMALLEST_FLOOD: Final = 20


class LineRow(TypedDict, total=False):
    waiting: int
    cursor: int
    """No ticket in the line is lower."""
    timer: str
    joined: list[int]
    """A counter over `FLOOD_WINDOW`, by when their events arrived: what a wait has bunched up is no flood."""


def _is_for(name: Name, line: str) -> bool:
    reason, _, rest = line.partition(":")
    return cast("Line", hold_named(reason)).is_for(name, rest)


LINES: Final = ExpiringTable[LineRow]("l", names=_is_for)  # by line, while it isn't empty


class Line(Hold):
    """`name` tells apart the lines of one reason, and is all that `room_at` is given to find the limit."""

    def __init__(self, reason: str, words: str, remedy: str = "held.release") -> None:
        super().__init__(reason, words, remedy)
        self.by_itself = True
        self.expires = False
        self.timer = Timer[str](reason)  # about a line

    def room_at(self, ws: Workspace, name: str, ex: Execution) -> int:
        """When the limit lets this execution take its step, from now on."""
        raise NotImplementedError

    def is_for(self, erased: Name, name: str) -> bool:
        """Whether its steps are aimed at that record, though the executions in it may be others'."""
        return False

    def queue(self, ws: Workspace, name: str) -> str:
        return _queue(ws, self.key(ws, name))

    def key(self, ws: Workspace, name: str) -> str:
        return LINES.key(ws.scope, f"{self.name}:{name}")

    def is_open_to(self, ws: Workspace, name: str, ex: Execution) -> bool:
        key = self.key(ws, name)
        row = LINES.get(ws, key)
        is_behind = row is not None and not 0 < ex.ticket <= _first_ticket(ws, key, row)
        return not is_behind and self.room_at(ws, name, ex) <= ws.now

    def must_wait(self, ws: Workspace, name: str, ex: Execution) -> bool:
        """For an active execution. If so, the caller holds it for this reason."""
        if self.is_open_to(ws, name, ex):
            return False
        ex.pair = self.key(ws, name)
        return True

    def is_flooded(self, ws: Workspace, name: str, ex: Execution, hourly: int) -> bool:
        """With this one in it too."""
        row = LINES.get(ws, self.key(ws, name))
        if row is None:
            return False
        flood, at = max(hourly, SMALLEST_FLOOD), _in_order(ws, ex, row)
        together = 0 if at is None else counters.total(row.get("joined"), at, FLOOD_WINDOW)
        return min(row["waiting"], together) >= flood or row["waiting"] >= FLOOD_HOURS * flood

    def hurry(self, ws: Workspace, name: str) -> None:
        """Has the line served now."""
        key = self.key(ws, name)
        _wake_at(ws, self, key, LINES.require(ws, key), ws.now)

    def action(self, ex: Execution) -> Json:
        return outputs.command("held.release", workflow=ex.workflow.id, reason=self.name)

    def queues(self, ws: Workspace, ex: Execution) -> list[str]:
        return [guard_queue(ws, ex.workflow.code), _queue(ws, ex.pair)]

    def on_enter(self, ws: Workspace, ex: Execution) -> None:
        key = ex.pair
        row: LineRow = LINES.get(ws, key) or {"waiting": 0, "cursor": ex.ticket, "timer": ""}
        row["waiting"] += 1
        if (at := _in_order(ws, ex, row)) is not None:
            row["joined"] = counters.add(row.get("joined"), at, FLOOD_WINDOW)
        if not row["timer"] or ex.ticket < row["cursor"]:
            _wake_at(ws, self, key, row, self.room_at(ws, self._name_in(ws, key), ex))
        row["cursor"] = min(row["cursor"], ex.ticket)
        LINES.pin(ws, key, row)

    def on_leave(self, ws: Workspace, ex: Execution) -> None:
        row = LINES.require(ws, ex.pair)
        row["waiting"] -= 1
        if row["waiting"]:
            LINES.pin(ws, ex.pair, row)
        else:
            timers.cancel(ws, row["timer"])
            LINES.delete(ws, ex.pair)

    def serve(self, ws: Workspace, key: str, pipeline: Pipeline) -> None:
        """Its timer has fired. Finding the first in line may use the slice up, so that one goes on regardless."""
        has_served = False
        while (row := LINES.get(ws, key)) is not None:
            first = HELD_QUEUES.load(ws, _queue(ws, key) + keys.number(_first_ticket(ws, key, row)))
            assert first is not None
            due = self.room_at(ws, self._name_in(ws, key), first)
            if due > ws.now or (has_served and not ws.partition.may_go_on):
                _wake_at(ws, self, key, row, due)
                return
            pipeline.admit(ws, first)
            has_served = True

    def _name_in(self, ws: Workspace, key: str) -> str:
        return key[len(self.key(ws, "")) :]


def _in_order(ws: Workspace, ex: Execution, row: LineRow) -> int | None:
    """When its event arrived. None if that was well before the last that was counted."""
    at, joined = ex.arrived_at or ws.now, row.get("joined")
    return None if joined is not None and at < counters.last_time(joined) - FLOOD_WINDOW else at


def _queue(ws: Workspace, key: str) -> str:
    return HELD_QUEUES.key(ws.scope, "l" + keys.part(key))


def _first_ticket(ws: Workspace, key: str, row: LineRow) -> int:
    [first] = HELD_QUEUES.scan(ws, _queue(ws, key), 1, keys.number(row["cursor"]))
    row["cursor"] = keys.last_number(first)
    LINES.pin(ws, key, row)
    return row["cursor"]


def _wake_at(ws: Workspace, line: Line, key: str, row: LineRow, due: int) -> None:
    timers.cancel(ws, row["timer"])
    row["timer"] = line.timer.set(ws, min(due, ws.now + LONGEST_SLEEP), key)
    LINES.pin(ws, key, row)
