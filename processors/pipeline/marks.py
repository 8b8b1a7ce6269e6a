"""A record has a mark for each `when` that holds on it: a timer while it counts, and `FIRED` after that."""

from typing import Any, Final, TypedDict

import orjson

from flowbrake.processors.definitions.remembered import REMEMBER, field_read_by
from flowbrake.processors.definitions.watches import Watch
from flowbrake.processors.model.events import NO_DATA, Event
from flowbrake.processors.model.limits import TURN_UNITS
from flowbrake.processors.model.lineage import CODE_WIDTH
from flowbrake.processors.model.work import TICKS_IN_A_UNIT, Meter, OverBudget, weigh
from flowbrake.processors.workspaces import timers
from flowbrake.processors.workspaces.surroundings import FIRED, Record, Surroundings, keep_record, record_of
from flowbrake.processors.workspaces.timers import TIMERS, Timer
from flowbrake.processors.workspaces.workspace import Workspace


class Count(TypedDict):
    """From when a condition has held, and the event that made it true."""

    mark: str
    since: int
    set_backs: int
    event: list[Any]
    lineage: list[Any] | None


HAS_HELD: Final[Timer[Count]] = Timer("held")


def holds(ws: Workspace, watch: Watch, subject: str, meter: Meter) -> bool | None:
    """By the record alone, whatever the event's data is named. None where the meter doesn't allow finding out."""
    nothing, before = Event("", ws.id, "", "", subject, None, NO_DATA, None, None, False), meter.units
    try:
        return None if meter.ticks > meter.limit else watch.condition.holds(nothing, Surroundings(ws, None), meter)
    except OverBudget:
        return None
    finally:
        ws.partition.spent += 1 + meter.units - before


def put(ws: Workspace, subject: str, record: Record, mark: str, timer: str) -> None:
    record.setdefault("held", {})[mark] = timer
    keep_record(ws, subject, record, timers.due_of(timer) if timer else ws.now)


def count_until(ws: Workspace, subject: str, record: Record, count: Count, due: int) -> None:
    stored = orjson.dumps(count)
    ws.partition.spent += 1 + weigh(stored)
    ws.partition.written += len(stored)
    put(ws, subject, record, count["mark"], HAS_HELD.set(ws, due, count))


def remove(ws: Workspace, subject: str, record: Record, mark: str) -> None:
    timers.cancel(ws, record["held"].pop(mark))
    keep_record(ws, subject, record, ws.now)


def follow_edits(ws: Workspace, subject: str) -> None:
    """Before the record changes. So its marks stay as few as the workspace's triggers."""
    if (record := record_of(ws, subject)) is None:
        return
    marks, meter = list(record.get("held", {}).items()), Meter(TURN_UNITS)
    ws.partition.spent += len(marks) // TICKS_IN_A_UNIT
    for mark, timer in marks:
        if mark not in ws.listeners.watches:
            count = TIMERS.get(ws, timers.key_of(ws, timer)) if timer else None
            hand_on(ws, subject, record, mark, None if count is None else count.about, meter)


def hand_on(ws: Workspace, subject: str, record: Record, mark: str, count: Count | None, meter: Meter) -> None:
    """Its condition was edited away. A `when` of that workflow which holds and has no mark takes its place."""
    remove(ws, subject, record, mark)
    name = ws.names.get(mark[:CODE_WIDTH])
    for successor, watch in ws.workflows[name].marks.items() if name is not None else ():
        if successor not in record["held"] and holds(ws, watch, subject, meter):
            if count is None:
                put(ws, subject, record, successor, FIRED)
            else:
                since = max([count["since"], *[record["set_at"].get(name, 0) for name in fields_read(ws, watch)]])
                count_until(ws, subject, record, {**count, "mark": successor, "since": since}, ws.now)
            return


def fields_read(ws: Workspace, watch: Watch) -> list[str]:
    lookups, remembered = watch.condition.lookups(), REMEMBER.of(ws.settings)
    ws.partition.spent += len(lookups)
    names = {field_read_by(lookup, remembered) for lookup in lookups}
    return [name for name in remembered if name in names]
