"""Lets a record settle: of starts that follow each other closely, only the last goes on."""

from flowbrake.processors import execution, keys, lifecycle, timers
from flowbrake.processors.execution import Execution
from flowbrake.processors.model.clock import format_duration, format_moment
from flowbrake.processors.model.limits import DEBOUNCE_PERIODS
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspace import Workspace


def defer(ws: Workspace, start: Execution, period: int) -> None:
    """Parks the start in the place of the one before it. Its row is `[execution, when the first one came]`."""
    key = keys.DEBOUNCE + start.workflow.scope + start.event.subject
    setting = f"debounce: {format_duration(period)}"
    earlier_id, first = ws.state.get(key) or (None, ws.now)
    if earlier_id is not None and (earlier := execution.load(ws, earlier_id)) is not None:
        detail = f"the later event {start.event.id} on {start.event.subject} took its place"
        lifecycle.finish(ws, earlier, Verdict("skipped", "debounce", detail, setting))
    due = max(ws.now, min(ws.now + period, first + DEBOUNCE_PERIODS * period))
    ws.state.put(key, [start.id, first])
    start.rows = [key]
    start.timer = timers.set_timer(ws, due, "settled", start.id)
    detail = f"goes on at {format_moment(due, ws.now)}, unless a later event on {start.event.subject} takes its place"
    lifecycle.park(ws, start, Verdict("waiting", None, detail, setting, due))
