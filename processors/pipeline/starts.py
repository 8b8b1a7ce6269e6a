"""Makes the start of an execution, and sends it on its way."""

from typing import Final

import orjson

from flowbrake.processors.definitions.program import Trigger
from flowbrake.processors.executions import lifecycle
from flowbrake.processors.executions.execution import SERIAL_WIDTH, Execution
from flowbrake.processors.executions.lifecycle import ChildStart
from flowbrake.processors.executions.reasons import UNSAFE_EDIT
from flowbrake.processors.guards.kit.guard import BY_COMMAND, BY_EVENT, BY_STEP
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import TURN_UNITS
from flowbrake.processors.model.lineage import CODE_WIDTH, Lineage
from flowbrake.processors.model.values import digest
from flowbrake.processors.model.work import Meter, weigh
from flowbrake.processors.pipeline.admission import WAYS
from flowbrake.processors.workspaces.surroundings import Surroundings
from flowbrake.processors.workspaces.workspace import Deployed, Workspace

OF_AN_EVENT: Final = WAYS[BY_EVENT]
OF_A_COMMAND: Final = WAYS[BY_COMMAND]


def sift(ws: Workspace, triggers: list[Trigger], event: Event) -> tuple[list[Trigger], list[Trigger]]:
    """For triggers that can't wait to be tested: those that match, and those for which one turn's work isn't enough."""
    meter, context = Meter(TURN_UNITS), Surroundings(ws, None)
    found = [(trigger, trigger.matches(event, context, meter)) for trigger in triggers]
    ws.partition.spent += meter.units
    return [it for it, matches in found if matches], [it for it, matches in found if matches is None]


def new_start(workflow: Deployed, event: Event, cascade: str, at: int) -> Execution:
    start = Execution(workflow.code + cascade, workflow, event, cascade)
    start.at = at
    if event.low or workflow.low:
        start.low = True
    return start


def start_child(ws: Workspace, child: ChildStart) -> None:
    lineage = Lineage(*child["lineage"])
    parent = lineage.parent or ""
    family = parent[CODE_WIDTH : CODE_WIDTH + SERIAL_WIDTH]  # so that it sorts beside its parent
    workflow = ws.workflow_or_remains(child["workflow"], 0)
    start = new_start(workflow, Event(*child["event"]), family + digest(f"{parent}:{child['number']}")[:16], ws.now)
    start.descend_from(lineage)
    start.weight = weigh(orjson.dumps(child["event"]))
    if workflow.id in ws.workflows:
        WAYS[BY_STEP].take(ws, start)
    else:
        lifecycle.finish(ws, start, UNSAFE_EDIT.verdict(f"`{workflow.id}` was deleted"))
