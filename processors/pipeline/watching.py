"""Runs the trigger `when`.

A count carries the event that made the condition true, and its lineage. So the start is the one that this event would
have caused, only later, and a ring of them is a loop like any other.
"""

from typing import Final

import orjson

from flowbrake.processors.definitions.watches import Watch
from flowbrake.processors.executions import budget, lifecycle
from flowbrake.processors.executions.execution import Execution, new_cascade
from flowbrake.processors.executions.reasons import BAD_TIME
from flowbrake.processors.guards import echo, own_message
from flowbrake.processors.guards.kit.guard import Arrival
from flowbrake.processors.model.clock import format_time, parse_time
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import TURN_UNITS
from flowbrake.processors.model.lineage import Lineage
from flowbrake.processors.model.work import Meter, weigh
from flowbrake.processors.pipeline import marks, starts
from flowbrake.processors.pipeline.admission import PIPELINE
from flowbrake.processors.pipeline.marks import Count
from flowbrake.processors.workspaces import deadlines
from flowbrake.processors.workspaces.surroundings import FIRED, Record, record_of
from flowbrake.processors.workspaces.workspace import Workspace

UNAFFORDABLE: Final = f"its `when` {budget.TOO_MUCH_WORK}"


def look(ws: Workspace, arrival: Arrival, mark: str, is_spent: bool) -> None:
    """At one `when`, now that the event has been folded into its record. `is_spent` is said of the event's budget."""
    watch, subject = ws.listeners.watches[mark], arrival.event.subject
    workflow, record = ws.workflows[watch.workflow], record_of(ws, subject)
    assert record is not None
    holds = None if is_spent else marks.holds(ws, watch, subject, Meter(TURN_UNITS))
    if mark in record.get("held", {}):
        if holds is False:
            marks.remove(ws, subject, record, mark)
        return
    if holds is False or not workflow.listens:
        return
    event, line = (arrival.sent, None) if echo.is_ignored(arrival, workflow) else (arrival.event, arrival.lineage)
    if holds and echo.may_hide_a_write(ws, arrival) and echo.SETTING.of(workflow.settings) is not None:
        line = echo.lineage_in_row(ws, arrival, marks.fields_read(ws, watch))
    count: Count = {
        "mark": mark,
        "since": ws.now,
        "set_backs": len(ws.partition.set_backs),
        "event": event.to_row(),
        "lineage": None if line is None else line.to_row(),
    }
    if is_spent:
        start = _new_start(ws, record, watch, count)
        lifecycle.finish(ws, start, budget.input_exceeded(ws, start))
    elif holds is None:
        budget.fail(ws, _new_start(ws, record, watch, count), UNAFFORDABLE)
    elif (due := _due(ws, subject, record, watch, count)) is not None:
        marks.count_until(ws, subject, record, count, due)


def _since(ws: Workspace, count: Count) -> int:
    return deadlines.despite_set_backs(ws, count["since"], count["set_backs"])


def _due(ws: Workspace, subject: str, record: Record, watch: Watch, count: Count) -> int | None:
    """None where the calendar can't tell. The log then says so, as if it had fired."""
    try:
        return deadlines.after(ws, _since(ws, count), watch.length, watch.calendar)
    except ValueError as error:
        marks.put(ws, subject, record, count["mark"], FIRED)
        lifecycle.finish(ws, _new_start(ws, record, watch, count), BAD_TIME.verdict(f"its `when` holds, but {error}"))
        return None


def fire(ws: Workspace, count: Count) -> None:
    """The trigger may have been edited since its timer was set, so all is checked again."""
    mark, subject, meter = count["mark"], Event(*count["event"]).subject, Meter(TURN_UNITS)
    watch, record = ws.listeners.watches.get(mark), record_of(ws, subject)
    assert record is not None
    if watch is None:
        marks.hand_on(ws, subject, record, mark, count, meter)
        return
    holds = ws.workflows[watch.workflow].listens and marks.holds(ws, watch, subject, meter)
    if holds is False:
        marks.remove(ws, subject, record, mark)
        return
    if (due := _due(ws, subject, record, watch, count)) is None:
        return
    if due > ws.now:
        marks.count_until(ws, subject, record, count, due)
        return
    marks.put(ws, subject, record, mark, FIRED)
    start = _new_start(ws, record, watch, count)
    if holds is None:
        budget.fail(ws, start, UNAFFORDABLE)
    else:
        PIPELINE.go_on_after(own_message.GUARD, ws, start)


def _new_start(ws: Workspace, record: Record, watch: Watch, count: Count) -> Execution:
    event, since = Event(*count["event"]), _since(ws, count)
    event.conversation = event.conversation or record.get("conversation")
    if event.time is not None:  # so that it is as old now as when it came, for the guard on old news
        event.time = format_time(parse_time(event.time) + ws.now - since)
    ws.ledger.serial += 1
    cascade = new_cascade(ws.ledger.serial, f"{ws.salt}{event.source}:{event.id}")
    start = starts.new_start(ws.workflows[watch.workflow], event, cascade, ws.now)
    if count["lineage"] is not None:
        start.descend_from(Lineage(*count["lineage"]))
    start.trigger, start.followed = watch.index, start.parent is None
    start.mark, start.arrived_at = count["mark"], since  # what a weekend has bunched up is no flood
    start.weight = weigh(orjson.dumps(count["event"]))
    return start
