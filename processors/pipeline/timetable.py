"""Runs the trigger `schedule`. A published workflow that has any has one timer, for the next of their times."""

from typing import Final, TypedDict

from flowbrake.processors.executions.execution import new_cascade
from flowbrake.processors.guards.kit.guard import BY_SCHEDULE
from flowbrake.processors.model.clock import format_time
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import DAY, MAX_ID_LENGTH
from flowbrake.processors.pipeline import starts
from flowbrake.processors.pipeline.admission import WAYS
from flowbrake.processors.tables.table import Table
from flowbrake.processors.workspaces import timers
from flowbrake.processors.workspaces.timers import Timer
from flowbrake.processors.workspaces.workspace import Deployed, Workspace

TYPE: Final = "schedule"
SOURCE: Final = "system:schedule"
SEARCH_UNITS: Final = 10  # for one expression, and one more for each week that it goes through


class Planned(TypedDict):
    workflow: str
    at: int
    """A real time, whatever becomes of the engine's clock."""


ITS_TIME: Final[Timer[Planned]] = Timer("schedule")
NEXT_RUNS: Final = Table[str]("C")  # the timer, by workflow


def subject_of(workflow: str) -> str:
    return f"{TYPE}:{workflow}"[:MAX_ID_LENGTH]


def plan(ws: Workspace, workflow: Deployed, after: int) -> None:
    """For its first time after that one, by the engine's clock."""
    if not (workflow.listens and workflow.schedules):
        return
    after -= ws.partition.set_back
    times = [time for schedule in workflow.schedules if (time := schedule.next_after(after)) is not None]
    ws.partition.spent += sum([SEARCH_UNITS + (time - after) // (7 * DAY) for time in times])
    if times:
        planned: Planned = {"workflow": workflow.id, "at": min(times)}
        NEXT_RUNS.put(ws, NEXT_RUNS.key(workflow.scope), ITS_TIME.set(ws, min(times) + ws.partition.set_back, planned))


def call_off(ws: Workspace, workflow: Deployed) -> None:
    if workflow.schedules:
        key = NEXT_RUNS.key(workflow.scope)
        timers.cancel(ws, NEXT_RUNS.get(ws, key) or "")
        NEXT_RUNS.delete(ws, key)


def fire(ws: Workspace, planned: Planned) -> None:
    workflow = ws.workflows[planned["workflow"]]
    plan(ws, workflow, ws.now)
    if planned["at"] != ws.now - ws.partition.set_back:  # the clock was set back, so this isn't its time
        return
    at, subject = format_time(planned["at"]), subject_of(workflow.id)
    event = Event(f"{TYPE}:{at}", ws.id, TYPE, SOURCE, subject, at, {"at": at}, None, None, False)
    ws.ledger.serial += 1
    cascade = new_cascade(ws.ledger.serial, f"{ws.salt}{subject}:{at}")
    WAYS[BY_SCHEDULE].take(ws, starts.new_start(workflow, event, cascade, ws.now))
