"""Lets a record settle: of starts that follow each other closely, only the last goes on."""

from typing import Any, Final, NamedTuple

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting, length_or_none
from flowbrake.processors.executions import execution, lifecycle
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import SKIPPED, WAITING
from flowbrake.processors.guards.kit.guard import Guard, Pipeline
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables.table import Table
from flowbrake.processors.workspaces.timers import Timer
from flowbrake.processors.workspaces.workspace import Workspace

SETTING: Final = Setting("debounce", written.length_or_off("debounce", "30s"), False, length_or_none)
REASON: Final = Reason("debounce", SKIPPED, "A later start took its place")
SETTLED: Final = Timer[str]("settled")  # about an execution
MAX_PERIODS: Final = 10


class Pending(NamedTuple):
    execution: str
    first_at: int
    """When the first of those that it replaced came."""


PENDING: Final = Table("B", Pending)  # by workflow and record


class Debounce(Guard):
    def lets_by(self, ws: Workspace, start: Execution, pipeline: Pipeline) -> bool:
        """Parks the start in the place of the one before it."""
        period, subject = SETTING.of(start.workflow.settings), start.event.subject
        if period is None:
            return True
        key, setting = PENDING.key(start.workflow.scope, subject), f"debounce: {format_duration(period)}"
        pending = PENDING.get(ws, key)
        if pending is not None and (earlier := execution.load(ws, pending.execution)) is not None:
            detail = f"the later event {start.event.id} on {subject} took its place"
            lifecycle.finish(ws, earlier, REASON.verdict(detail, setting))
        first_at = ws.now if pending is None else pending.first_at
        due = max(ws.now, min(ws.now + period, first_at + MAX_PERIODS * period))
        PENDING.put(ws, key, Pending(start.id, first_at))
        start.own_row(key)
        start.timer = SETTLED.set(ws, due, start.id)
        detail = (
            f"goes on at {ws.partition.moment_text(due, ws.now)}, unless a later event on {subject} takes its place"
        )
        lifecycle.park(ws, start, Verdict(WAITING, None, detail, setting, due))
        return False

    def on_timer(self, ws: Workspace, about: Any, pipeline: Pipeline) -> None:
        if (start := execution.load(ws, about)) is not None:
            lifecycle.activate(ws, start)
            start.at = ws.now
            pipeline.go_on_after(self, ws, start)


GUARD: Final = Debounce(SETTING, timer=SETTLED)
