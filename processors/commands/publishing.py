"""Changes to a workspace's definitions, and what each means for the executions under way."""

from typing import Annotated, Any, Final, TypedDict

from pydantic import Field

from flowbrake.processors.commands.command import Command, OneWorkflow, Rejection, workflow_named
from flowbrake.processors.definitions.edits import unsafe_steps
from flowbrake.processors.definitions.problems import InvalidDefinition, Strict
from flowbrake.processors.executions import ceiling_notice, outputs
from flowbrake.processors.executions.holding import HOLD_FOR
from flowbrake.processors.executions.reasons import UNSAFE_EDIT
from flowbrake.processors.guards import hourly_caps
from flowbrake.processors.guards.kit import cap_learning
from flowbrake.processors.model.events import Event, whole_number_as_text
from flowbrake.processors.model.limits import COMMAND_MEMORY, EVERY, MAX_DEFINITION_MEMORY, MAX_WORKFLOWS, MIB
from flowbrake.processors.model.values import same
from flowbrake.processors.pipeline import bulk, retiming, selections, timetable
from flowbrake.processors.tables.table import ExpiringTable
from flowbrake.processors.workspaces.workspace import WORKFLOW_COUNTS, Deployed, Workspace


class Publish(Strict):
    definition: dict[str, Any]
    expected_version: Annotated[int, Field(ge=0)] | None = None
    retime: bool = False


class Deleted(TypedDict, total=False):
    version: int


DELETED: Final = ExpiringTable[Deleted]("v")
"""By workflow. For a while versions go on rising across a deletion, so that an edit made before it is found stale."""


def publish(
    ws: Workspace, definition: Any, expected_version: int | None, by: str, room: int = EVERY, at: int = 0
) -> str:
    """`room` is the memory that the workspace's definitions may grow to. No schedule fires before `at`."""
    try:
        new = Deployed(ws, definition)
    except InvalidDefinition as error:
        raise Rejection("invalid_definition", str(error)) from None
    old = ws.workflows.get(new.id)
    current = 0 if old is None else old.version
    if expected_version is not None and expected_version != current:
        found = f"is at version {current}" if old else "doesn't exist"
        raise Rejection("version_conflict", f"`{new.id}` {found}, and the edit was made to version {expected_version}")
    if old is not None and same(old.definition, definition):
        return f"`{new.id}` is unchanged, at version {current}"
    if objections := new.objections(ws.policy):
        raise Rejection("invalid_definition", str(InvalidDefinition(objections)))
    if old is None and len(ws.workflows) >= MAX_WORKFLOWS:
        raise Rejection("too_many_workflows", f"a workspace has at most {MAX_WORKFLOWS:,} workflows")
    if old is None and (ceiling := ws.ceilings.workflows) is not None and len(ws.workflows) >= ceiling:
        ceiling_notice.tell(
            ws, "workflows", ceiling, f"`{new.id}` was refused: the workspace may have {ceiling:,} workflows."
        )
        raise Rejection("too_many_workflows", f"the platform's ceiling for this workspace is {ceiling:,} workflows")
    growth = new.memory - (0 if old is None else old.memory)
    if growth > 0 and ws.memory + growth > room:
        detail = f"its workflows would take more than {room // MIB} MiB once compiled: shorten or delete some"
        raise Rejection("workspace_too_large", detail)

    new.version = (current or _version_when_deleted(ws, new)) + 1
    if old is not None:
        new.paused, new.raised_caps = old.paused, hourly_caps.caps_that_stay(old, new)
        new.apply(ws.policy)
        retiming.note_former_lengths(ws, old, new)
        timetable.call_off(ws, old)
    ws.save_workflow(new)
    timetable.plan(ws, new, max(ws.now, at))
    data = {"workflow": new.id, "version": new.version, "definition": definition, "hourly_caps": new.raised_caps}
    outputs.change(ws, "workflow.published", {**data, "initiated_by": by}, f"workflow/{new.id}")
    if old is not None:
        if ws.ledger.unfinished and (unsafe := unsafe_steps(old, new)):
            selections.cancel_unsafe(ws, new, unsafe)
        own = selections.of_workflow(ws, new, None)
        selections.retime(ws, own, HOLD_FOR.of(old.settings), HOLD_FOR.of(new.settings))
    return f"`{new.id}` is at version {new.version}"


def _publish(ws: Workspace, given: Publish, command: Event, at: int) -> str:
    answer = publish(ws, given.definition, given.expected_version, command.source, MAX_DEFINITION_MEMORY)
    if not given.retime:
        return answer
    selections.move_waits(ws, ws.workflows[whole_number_as_text(given.definition["id"])])
    return f"{answer}, and its running waits are worked out again"


def _version_when_deleted(ws: Workspace, workflow: Deployed) -> int:
    row = DELETED.live(ws, DELETED.key(workflow.scope), ws.now)
    return 0 if row is None else row["version"]


def _delete(ws: Workspace, given: OneWorkflow, command: Event, at: int) -> str:
    workflow = workflow_named(ws, given.workflow)
    ws.remove_workflow(workflow)
    timetable.call_off(ws, workflow)
    WORKFLOW_COUNTS.delete(ws, workflow.counts_key)
    key = DELETED.key(workflow.scope)
    row = DELETED.edit(ws, key)
    row["version"] = workflow.version
    DELETED.keep(ws, key, row, ws.now + COMMAND_MEMORY)
    data = {"workflow": workflow.id, "version": workflow.version, "initiated_by": command.source}
    facts = [f"workflow/{workflow.id}", f"pause/{workflow.id}", *cap_learning.forget(ws, workflow)]
    outputs.change(ws, "workflow.deleted", data, *facts)
    detail = f"`{workflow.id}` was deleted"
    bulk.cancel_pending(ws, workflow, None, UNSAFE_EDIT, detail)
    selections.cancel(ws, selections.inside_workflow(ws, workflow), UNSAFE_EDIT, detail)
    return f"`{workflow.id}` is deleted"


PUBLISH: Final = Command(Publish, _publish)
DELETE: Final = Command(OneWorkflow, _delete)
