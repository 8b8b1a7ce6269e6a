"""Runs the trigger `when`. A record has a mark for each that holds on it, which is a timer until that has fired.

The timer carries the event that made the condition true, and its lineage. So the start is the one that this event would
have caused, only later, and a ring of them is a loop like any other.
"""

from typing import Any, Final, TypedDict

import orjson

from flowbrake.processors.definitions.remembered import REMEMBER, field_read_by
from flowbrake.processors.definitions.watches import Watch
from flowbrake.processors.executions import budget, lifecycle
from flowbrake.processors.executions.execution import Execution, new_cascade
from flowbrake.processors.executions.reasons import BAD_TIME
from flowbrake.processors.guards import auto_reply, echo
from flowbrake.processors.guards.kit.guard import Arrival
from flowbrake.processors.model.clock import format_time, parse_time
from flowbrake.processors.model.events import NO_DATA, Event
from flowbrake.processors.model.limits import TURN_UNITS
from flowbrake.processors.model.lineage import Lineage
from flowbrake.processors.model.work import TICKS_IN_A_UNIT, Meter, OverBudget, weigh
from flowbrake.processors.pipeline import starts
from flowbrake.processors.pipeline.admission import PIPELINE
from flowbrake.processors.workspaces import deadlines, timers
from flowbrake.processors.workspaces.surroundings import REMEMBERED, Record, Surroundings
from flowbrake.processors.workspaces.timers import Timer
from flowbrake.processors.workspaces.workspace import Deployed, Workspace


class Holding(TypedDict):
    mark: str
    since: int
    set_backs: int
    event: list[Any]
    lineage: list[Any] | None


HAS_HELD: Final[Timer[Holding]] = Timer("held")
FIRED: Final = ""
UNAFFORDABLE: Final = f"its `when` {budget.TOO_MUCH_WORK}"


def _holds(ws: Workspace, watch: Watch, subject: str) -> bool | None:
    """By the record alone, whatever the event's data is named. None where that takes too much work."""
    meter, nothing = Meter(TURN_UNITS), Event("", ws.id, "", "", subject, None, NO_DATA, None, None, False)
    try:
        return watch.condition.holds(nothing, Surroundings(ws, None), meter)
    except OverBudget:
        return None
    finally:
        ws.partition.spent += 1 + meter.units


def drop_stale_marks(ws: Workspace, subject: str) -> None:
    """Those of triggers that are gone, so that a record's marks stay as few as the workspace's triggers."""
    key = REMEMBERED.key(ws.scope, subject)
    record = REMEMBERED.require(ws, key)
    marks = list(record.get("held", {}))
    ws.partition.spent += len(marks) // TICKS_IN_A_UNIT
    for mark in marks:
        if mark not in ws.listeners.watches:
            _unmark(ws, key, record, mark)


def _unmark(ws: Workspace, key: str, record: Record, mark: str) -> None:
    timers.cancel(ws, record["held"].pop(mark))
    REMEMBERED.put(ws, key, record)


def look(ws: Workspace, arrival: Arrival, mark: str, is_spent: bool) -> None:
    """At one `when`, now that the event has been folded into its record. `is_spent` is said of the event's budget."""
    watch, key = ws.listeners.watches[mark], REMEMBERED.key(ws.scope, arrival.event.subject)
    record = REMEMBERED.require(ws, key)
    holds = None if is_spent else _holds(ws, watch, arrival.event.subject)
    if mark in record.get("held", {}):
        if holds is False:
            _unmark(ws, key, record, mark)
        return
    if holds is False:
        return
    workflow = ws.workflows[watch.workflow]
    ignores_echo = echo.is_ignored(arrival, workflow)
    event, line = (arrival.sent, None) if ignores_echo else (arrival.event, arrival.lineage)
    if holds and echo.may_hide_a_write(ws, arrival) and echo.SETTING.of(workflow.settings) is not None:
        line = echo.lineage_in_row(ws, arrival, _fields_read(ws, watch))
    holding: Holding = {
        "mark": mark,
        "since": ws.now,
        "set_backs": len(ws.partition.set_backs),
        "event": event.to_row(),
        "lineage": None if line is None else line.to_row(),
    }
    if is_spent:
        start = _new_start(ws, workflow, watch, holding)
        lifecycle.finish(ws, start, budget.input_exceeded(ws, start))
    elif holds is None:
        budget.fail(ws, _new_start(ws, workflow, watch, holding), UNAFFORDABLE)
    elif (due := _due(ws, key, record, watch, holding)) is not None:
        _arm(ws, key, record, holding, due)


def _fields_read(ws: Workspace, watch: Watch) -> list[str]:
    lookups, remembered = watch.condition.lookups(), REMEMBER.of(ws.settings)
    ws.partition.spent += len(lookups)
    names = {field_read_by(lookup, remembered) for lookup in lookups}
    return [name for name in remembered if name in names]


def _due(ws: Workspace, key: str, record: Record, watch: Watch, holding: Holding) -> int | None:
    """None where the calendar can't tell. The log then says so, as if it had fired."""
    since = deadlines.despite_set_backs(ws, holding["since"], holding["set_backs"])
    try:
        return deadlines.after(ws, since, watch.length, watch.calendar)
    except ValueError as error:
        _mark(ws, key, record, holding["mark"], FIRED)
        start = _new_start(ws, ws.workflows[watch.workflow], watch, holding)
        lifecycle.finish(ws, start, BAD_TIME.verdict(f"its `when` holds, but {error}"))
        return None


def _mark(ws: Workspace, key: str, record: Record, mark: str, timer: str) -> None:
    record.setdefault("held", {})[mark] = timer
    REMEMBERED.keep(ws, key, record, 1 + (timers.due_of(timer) if timer else ws.now))


def _arm(ws: Workspace, key: str, record: Record, holding: Holding, due: int) -> None:
    stored = orjson.dumps(holding)
    ws.partition.spent += 1 + weigh(stored)
    ws.partition.written += len(stored)
    _mark(ws, key, record, holding["mark"], HAS_HELD.set(ws, due, holding))


def fire(ws: Workspace, holding: Holding) -> None:
    """The trigger may have been edited since its timer was set, so all is checked again."""
    mark, subject = holding["mark"], Event(*holding["event"]).subject
    key, watch = REMEMBERED.key(ws.scope, subject), ws.listeners.watches.get(mark)
    record = REMEMBERED.require(ws, key)
    holds = False if watch is None else _holds(ws, watch, subject)
    if watch is None or holds is False:
        _unmark(ws, key, record, mark)
        return
    if (due := _due(ws, key, record, watch, holding)) is None:
        return
    if due > ws.now:
        _arm(ws, key, record, holding, due)
        return
    _mark(ws, key, record, mark, FIRED)
    start = _new_start(ws, ws.workflows[watch.workflow], watch, holding)
    if holds is None:
        budget.fail(ws, start, UNAFFORDABLE)
    else:
        PIPELINE.go_on_after(auto_reply.GUARD, ws, start)


def _new_start(ws: Workspace, workflow: Deployed, watch: Watch, holding: Holding) -> Execution:
    event = Event(*holding["event"])
    if event.time is not None:  # so that it is as old now as when it came, for the guard on old news
        since = deadlines.despite_set_backs(ws, holding["since"], holding["set_backs"])
        event.time = format_time(parse_time(event.time) + ws.now - since)
    ws.ledger.serial += 1
    start = starts.new_start(workflow, event, new_cascade(ws.ledger.serial, f"{event.source}:{event.id}"), ws.now)
    if holding["lineage"] is not None:
        start.descend_from(Lineage(*holding["lineage"]))
    start.trigger, start.followed = watch.index, start.parent is None
    start.weight = weigh(orjson.dumps(holding["event"]))
    return start
