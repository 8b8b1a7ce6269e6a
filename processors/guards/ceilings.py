"""Keeps a whole workspace under the operator's ceilings on starts and steps. No setting or command gets work past it.

What it holds goes on by itself, in order. Low-priority work has lines of its own, and gives way.
"""

from typing import Any, Final

from flowbrake.processors.executions import ceiling_notice, holding
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.guards.kit.cap_learning import FLOORS
from flowbrake.processors.guards.kit.guard import EVERY_WAY, Action, Guard, Pipeline
from flowbrake.processors.guards.kit.lines import LINES, LONGEST_SLEEP, Line
from flowbrake.processors.model.limits import HOUR, MINUTE, SECOND
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables import counters
from flowbrake.processors.workspaces.workspace import Workspace

STARTS: Final = "starts"  # counted beside the kinds of step
LOW: Final = ":low"
_LINES: Final = [counted + lane for lane in ("", LOW) for counted in (STARTS, *FLOORS)]


def _limit(ws: Workspace, counted: str) -> int | None:
    return ws.ceilings.starts_a_minute if counted == STARTS else ws.ceilings.steps_an_hour.get(counted)


def _window(counted: str) -> int:
    return MINUTE if counted == STARTS else HOUR


def _line(counted: str, ex: Execution) -> str:
    return counted + LOW if ex.low else counted


def _count(ws: Workspace, counted: str) -> None:
    counters.add_to(ws.ceiling_counts.edit(ws), counted, ws.now, _window(counted))
    ws.ceiling_counts.keep(ws, ws.now + HOUR)


class AtTheCeiling(Line):
    def room_at(self, ws: Workspace, name: str, ex: Execution) -> int:
        counted = name.removesuffix(LOW)
        limit = _limit(ws, counted)
        if limit is None:
            return ws.now
        if not limit:
            return ws.now + LONGEST_SLEEP
        counter = ws.ceiling_counts.edit(ws).get(counted)
        due = counters.room_at(counter, ws.now, _window(counted), limit)
        gives_way = name != counted and LINES.get(ws, self.key(ws, counted)) is not None
        return due + SECOND if gives_way else due


REASON: Final = AtTheCeiling("ceiling", "It waits for room under a ceiling of the platform")


def queues(ws: Workspace) -> list[str]:
    return [REASON.queue(ws, name) for name in _LINES]


def lines_in_use(ws: Workspace) -> list[str]:
    return [name for name in _LINES if LINES.get(ws, REASON.key(ws, name)) is not None] if ws.ledger.held else []


def _verdict(ws: Workspace, counted: str, limit: int) -> Verdict:
    """Tells the admin."""
    is_start = counted == STARTS
    allowed = f"begin {limit:,} executions a minute" if is_start else f"emit {limit:,} {counted} steps an hour"
    story = f"The workspace may {allowed}. More work is held, not lost, and goes on as there is room."
    ceiling = "starts_a_minute" if is_start else "steps_an_hour"
    ceiling_notice.tell(ws, ceiling, limit, story, "" if is_start else counted)
    written = str(limit) if is_start else f"{{{counted}: {limit}}}"
    detail = f"the platform lets the workspace {allowed}; this goes on by itself, in its turn"
    return REASON.verdict(detail, f"ceilings: {{{ceiling}: {written}}}")


class Ceilings(Guard):
    def lets_by(self, ws: Workspace, start: Execution, pipeline: Pipeline) -> bool:
        limit = ws.ceilings.starts_a_minute
        if limit is None or start.begun:
            return True
        name = _line(STARTS, start)
        if REASON.is_open_to(ws, name, start):
            _count(ws, STARTS)
            return True
        start.is_counted = True
        holding.hold(ws, start, _verdict(ws, STARTS, limit), REASON.key(ws, name))
        return False

    def check_action(self, ws: Workspace, ex: Execution, action: Action) -> Verdict | None:
        if not ws.ceilings.steps_an_hour:
            return None
        kind = action.step.cap or ""
        limit = _limit(ws, kind)
        if limit is None or not REASON.must_wait(ws, _line(kind, ex), ex):
            return None
        return _verdict(ws, kind, limit)

    def remember_action(self, ws: Workspace, ex: Execution, action: Action) -> None:
        if ws.ceilings.steps_an_hour and (kind := action.step.cap or "") in ws.ceilings.steps_an_hour:
            _count(ws, kind)

    def on_timer(self, ws: Workspace, about: Any, pipeline: Pipeline) -> None:
        REASON.serve(ws, about, pipeline)

    def on_new_limits(self, ws: Workspace, pipeline: Pipeline) -> None:
        for name in lines_in_use(ws):
            REASON.hurry(ws, name)


GUARD: Final = Ceilings(meets=EVERY_WAY, timer=REASON.timer)
