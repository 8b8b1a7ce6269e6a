"""Lets low-priority and released starts go at a pace of their own, so that they neither trip the breaker nor starve.

Its setting is the breaker's `paced`. What it holds goes on by itself, in order.
"""

from typing import Any, Final

from flowbrake.processors.executions import holding, outputs
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import HELD_QUEUES, Hold
from flowbrake.processors.guards import breaker
from flowbrake.processors.guards.kit.guard import EVERY_WAY, Guard, Pipeline
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables import counters, keys
from flowbrake.processors.workspaces import timers
from flowbrake.processors.workspaces.timers import Timer
from flowbrake.processors.workspaces.workspace import Workspace

ROOM: Final = Timer[None]("pace")


def queue(ws: Workspace) -> str:
    return HELD_QUEUES.key(ws.scope, "p")


class Paced(Hold):
    def queues(self, ws: Workspace, ex: Execution) -> list[str]:
        return [queue(ws)]

    def action(self, ex: Execution) -> Json:
        return outputs.command("breaker.reset", held="latest")

    def on_enter(self, ws: Workspace, ex: Execution) -> None:
        ws.ledger.paced += 1
        ws.ledger.paced_cursor = min(ws.ledger.paced_cursor, ex.ticket)

    def on_leave(self, ws: Workspace, ex: Execution) -> None:
        ws.ledger.paced -= 1


REASON: Final = Paced("paced", "Bulk or released work waits for its turn", "breaker.reset")
REASON.by_itself = True


def _room_at(ws: Workspace) -> int:
    limits = breaker.SETTING.of(ws.settings)
    if limits is None or limits.paced is None:
        return ws.now
    limit = breaker.in_force(ws.ledger.breaker, limits.paced)
    return counters.room_at(breaker.counter(ws, "paced"), ws.now, limits.window, limit)


def _schedule(ws: Workspace) -> None:
    """Sees that a timer is set for when the next paced start has room."""
    ledger = ws.ledger
    if ledger.paced and not (ledger.pace_timer or ledger.pacing or ledger.breaker == "open"):
        ledger.pace_timer = ROOM.set(ws, _room_at(ws), None)


def _verdict(ws: Workspace) -> Verdict:
    limits = breaker.SETTING.of(ws.settings)
    detail = "low-priority and released work takes its turn; this goes on by itself"
    if limits is None or limits.paced is None:
        return REASON.verdict(detail)
    window = format_duration(limits.window)
    detail += f", at {breaker.in_force(ws.ledger.breaker, limits.paced):,} starts in {window}"
    return REASON.verdict(detail, f"breaker: {{paced: {limits.paced}, window: {window}}}")


def timer_for_next_slice(ws: Workspace) -> str | None:
    """Where there was room for more than one slice could take, a timer to fire now."""
    if not ws.ledger.pacing:
        return None
    ws.ledger.pacing = False
    return ROOM.set(ws, ws.now, None)


class Pacing(Guard):
    def lets_by(self, ws: Workspace, start: Execution, pipeline: Pipeline) -> bool:
        if start.begun or start.is_counted or not breaker.is_paced(start):
            return True
        if not (start.has_its_turn or REASON.excuses(start)) and (ws.ledger.paced or _room_at(ws) > ws.now):
            holding.hold(ws, start, _verdict(ws))
            _schedule(ws)
            return False
        limits = breaker.SETTING.of(ws.settings)
        if limits is not None and limits.paced is not None:
            breaker.count(ws, ws.counts, "paced", limits.window)
        start.began_paced = True
        return True

    def on_timer(self, ws: Workspace, about: Any, pipeline: Pipeline) -> None:
        """Admits paced starts in order while there is room, for one slice."""
        ledger = ws.ledger
        ws.rescheduled = True
        ledger.pace_timer, ledger.pacing = "", True
        while ledger.paced and ledger.breaker != "open" and _room_at(ws) <= ws.now:
            if not ws.partition.may_go_on:
                return
            [key] = HELD_QUEUES.scan(ws, queue(ws), 1, keys.number(ledger.paced_cursor))
            ledger.paced_cursor = keys.last_number(key)
            if (start := HELD_QUEUES.load(ws, key)) is not None:
                start.has_its_turn = True
                pipeline.admit(ws, start)
        ledger.pacing = False
        _schedule(ws)

    def on_new_limits(self, ws: Workspace, pipeline: Pipeline) -> None:
        timers.cancel(ws, ws.ledger.pace_timer)
        ws.ledger.pace_timer = ""
        _schedule(ws)


GUARD: Final = Pacing(meets=EVERY_WAY, timer=ROOM)
