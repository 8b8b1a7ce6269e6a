"""Why an execution began, went on, or took one arm of a branch, as its log entries tell it."""

from typing import Final

from flowbrake.processors.definitions.readings import Opening, Reading
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.states import FAILED
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import KIB
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import to_json
from flowbrake.processors.workspaces.surroundings import Surroundings
from flowbrake.processors.workspaces.workspace import Deployed, Workspace

SCHEDULE: Final = "system:schedule"
TIMED_OUT: Final = ',"timed_out":true'
MAX_BYTES_WITH_VALUES: Final = 64 * KIB  # of one entry's steps, so that values never make an entry too large
_UNTRIGGERED: Final = Opening(-1, None, None, None)


def opening(ws: Workspace, ex: Execution, status: str) -> str:
    """For its first entry: further members of `data`, each after a comma."""
    workflow, index = ex.workflow, ex.trigger
    if index == 0 and workflow.usual_opening and status != FAILED:
        return workflow.usual_opening
    if index < 0 and not (ex.parent is None and ex.event.source == SCHEDULE):
        return _UNTRIGGERED.of(ex.event, Surroundings(ws, None))  # a command or a step, which meet no conditions
    found = workflow.openings.get(index)
    if found is None:
        found = workflow.openings[index] = _opening_by(workflow, index)
        if index == 0:
            workflow.usual_opening = found.if_matched
    if found.if_matched and status != FAILED:  # a trigger that ran out of budget may not have matched
        return found.if_matched
    return found.of(ex.event, Surroundings(ws, None))


def _opening_by(workflow: Deployed, index: int) -> Opening:
    for trigger in workflow.triggers:
        if trigger.index == index:
            return Opening(index, trigger.event, trigger.condition, workflow.conditions)
    for watch in workflow.watches:
        if watch.index == index:
            return Opening(index, None, watch.condition, workflow.conditions)
    return Opening(index, None, None, workflow.conditions)


def branched(ws: Workspace, ex: Execution, step: Step, holds: bool) -> Json:
    """For the step's place in `steps`."""
    outcome: Json = {"arm": "then" if holds else "else"}
    if ex.logged_bytes < MAX_BYTES_WITH_VALUES:
        outcome.update(_read(ws, ex, step, ex.event))
    return outcome


def note_waking(ws: Workspace, ex: Execution, step: Step, event: Event, is_taken: bool) -> None:
    """For its next entry. Call it before the step saves anything."""
    told: Json = {"event": event.id, "event_type": event.type, "initiated_by": event.source, "subject": event.subject}
    told["step"], told["as_answer"] = step.id, is_taken
    told.update(_read(ws, ex, step, event))
    ex.woken = f',"woken_by":{to_json(told)}'


def _read(ws: Workspace, ex: Execution, step: Step, event: Event) -> Json:
    if step.reading is None:
        step.reading = Reading([step.condition])
    return step.reading.of(event, Surroundings(ws, ex.answers))
