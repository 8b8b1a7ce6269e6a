"""Changes to a workspace's definitions, and what each means for the executions under way."""

from typing import Any, Final, Self, TypedDict

from pydantic import model_validator

from flowbrake.processors.commands import casualties, policies, shadowing
from flowbrake.processors.commands.casualties import Careful
from flowbrake.processors.commands.command import Answer, Command, OneWorkflow, Rejection, workflow_named
from flowbrake.processors.definitions.edits import unsafe_steps
from flowbrake.processors.definitions.problems import InvalidDefinition
from flowbrake.processors.executions import ceiling_notice, outputs
from flowbrake.processors.executions.holding import HOLD_FOR
from flowbrake.processors.executions.reasons import UNSAFE_EDIT
from flowbrake.processors.guards import hourly_caps
from flowbrake.processors.guards.kit import cap_learning
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import COMMAND_MEMORY, EVERY, MAX_DEFINITION_MEMORY, MAX_WORKFLOWS, MIB
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import same
from flowbrake.processors.pipeline import bulk, retiming, selections, timetable
from flowbrake.processors.tables.table import ExpiringTable
from flowbrake.processors.workspaces.workspace import WORKFLOW_COUNTS, Deployed, Workspace

KEPT_VERSIONS: Final = 10  # of each workflow, among the facts


class Publish(Careful):
    definition: dict[str, Any]
    retime: bool = False
    policy: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _only_tries_a_policy(self) -> Self:
        if self.policy is not None and not self.dry_run:
            raise ValueError("`policy` goes only with `dry_run`: `policy.set` changes it")
        return self


class Delete(Careful, OneWorkflow):
    pass


class Deleted(TypedDict, total=False):
    version: int


DELETED: Final = ExpiringTable[Deleted]("v")
"""By workflow. For a while versions go on rising across a deletion, so that an edit made before it is found stale."""


def facts_of(id: str, version: int) -> list[str]:
    """All that there may be of a workflow."""
    return [f"workflow/{id}", f"pause/{id}", f"caps/{id}", *_versions_of(id, version)]


def _versions_of(id: str, version: int) -> list[str]:
    return [f"version/{number % KEPT_VERSIONS}/{id}" for number in range(1, min(version, KEPT_VERSIONS) + 1)]


def _compile(ws: Workspace, definition: Any) -> Deployed:
    try:
        return Deployed(ws, definition)
    except InvalidDefinition as error:
        raise Rejection("invalid_definition", str(error)) from None


def _require_version(id: str, old: Deployed | None, expected: int | None) -> None:
    if expected is not None and expected != (0 if old is None else old.version):
        found = f"is at version {old.version}" if old else "doesn't exist"
        raise Rejection("version_conflict", f"`{id}` {found}, and the edit was made to version {expected}")


def _require_fit(ws: Workspace, new: Deployed, policy: Json, room: int, *, tells: bool) -> None:
    """`room` is the memory that the workspace's definitions may grow to."""
    old = ws.workflows.get(new.id)
    if objections := new.objections(policy):
        raise Rejection("invalid_definition", str(InvalidDefinition(objections)))
    if old is None and len(ws.workflows) >= MAX_WORKFLOWS:
        raise Rejection("too_many_workflows", f"a workspace has at most {MAX_WORKFLOWS:,} workflows")
    if old is None and (most := ws.ceilings.workflows) is not None and len(ws.workflows) >= most:
        if tells:
            story = f"`{new.id}` was refused, since the workspace has reached its ceiling on workflows, {most:,}."
            ceiling_notice.tell(ws, "workflows", most, story)
        raise Rejection("too_many_workflows", f"the platform's ceiling on this workspace's workflows is {most:,}")
    growth = new.memory - (0 if old is None else old.memory)
    if growth > 0 and ws.memory + growth > room:
        detail = f"its workflows would take more than {room // MIB} MiB once compiled: shorten or delete some"
        raise Rejection("workspace_too_large", detail)


def _next_version(ws: Workspace, new: Deployed) -> int:
    if (old := ws.workflows.get(new.id)) is not None:
        return old.version + 1
    row = DELETED.live(ws, DELETED.key(new.scope), ws.now)
    return 1 if row is None else row["version"] + 1


def install(ws: Workspace, definition: Any, at: int) -> None:
    """A workflow of a file that the runtime was given."""
    new = _compile(ws, definition)
    old = ws.workflows.get(new.id)
    if old is None or not same(old.definition, definition):
        _require_fit(ws, new, ws.policy, EVERY, tells=False)
        deploy(ws, new, _next_version(ws, new), "system", at)


def deploy(ws: Workspace, new: Deployed, version: int, by: str, at: int = 0) -> None:
    """No schedule fires before `at`."""
    old = ws.workflows.get(new.id)
    new.version = version
    if old is not None:
        new.paused, new.raised_caps = old.paused, hourly_caps.caps_that_stay(old, new)
        new.apply(ws.policy)
        retiming.note_former_lengths(ws, old, new)
        timetable.call_off(ws, old)
    ws.save_workflow(new)
    timetable.plan(ws, new, max(ws.now, at))
    data = {"workflow": new.id, "version": version, "definition": new.definition, "hourly_caps": new.raised_caps}
    facts = [f"version/{version % KEPT_VERSIONS}/{new.id}", f"workflow/{new.id}"]
    outputs.change(ws, "workflow.published", {**data, "initiated_by": by}, *facts)
    if old is not None:
        if ws.ledger.unfinished and (unsafe := unsafe_steps(old, new)):
            selections.cancel_unsafe(ws, new, unsafe)
        own = selections.of_workflow(ws, new, None)
        selections.retime(ws, own, HOLD_FOR.of(old.settings), HOLD_FOR.of(new.settings))


def _publish(ws: Workspace, given: Publish, command: Event, at: int) -> Answer:
    new = _compile(ws, given.definition)
    old = ws.workflows.get(new.id)
    _require_version(new.id, old, given.expected_version)
    if given.policy is not None:
        policies.check_policy(ws, given.policy)
    cancels = 0
    if old is not None and same(old.definition, new.definition):
        detail = f"`{new.id}` is unchanged, at version {old.version}"
    else:
        policy = ws.policy if given.policy is None else ws.policy_with(given.policy)
        _require_fit(ws, new, policy, MAX_DEFINITION_MEMORY, tells=not given.dry_run)
        if old is not None and ws.ledger.unfinished:
            cancels = casualties.count(ws, old, unsafe_steps(old, new), given)
        version = _next_version(ws, new)
        detail = f"`{new.id}` {'would be' if given.dry_run else 'is'} at version {version}" + _toll(cancels, given)
        if not given.dry_run:
            deploy(ws, new, version, command.source)
    if given.retime and not given.dry_run:
        move_waits(ws, new.id)
        detail += ", and its running waits are worked out again"
    return Answer(detail, cancels)


def move_waits(ws: Workspace, id: str) -> None:
    selections.move_waits(ws, ws.workflows[id])
    if ws.has_a_twin:
        shadowing.follow(ws)
    if ws.has_a_twin:
        shadowing.tell_twin(ws, "move waits", id)


def _toll(cancels: int, given: Careful) -> str:
    if not cancels:
        return ""
    return f", which {'would cancel' if given.dry_run else 'cancels'} {casualties.running(cancels)}"


def _delete(ws: Workspace, given: Delete, command: Event, at: int) -> Answer:
    workflow = workflow_named(ws, given.workflow)
    _require_version(workflow.id, workflow, given.expected_version)
    cancels = casualties.count(ws, workflow, None, given)
    if not given.dry_run:
        remove(ws, workflow, command.source)
    return Answer(f"`{workflow.id}` {'would be' if given.dry_run else 'is'} deleted" + _toll(cancels, given), cancels)


def remove(ws: Workspace, workflow: Deployed, by: str) -> None:
    ws.remove_workflow(workflow)
    timetable.call_off(ws, workflow)
    WORKFLOW_COUNTS.delete(ws, workflow.counts.key)
    key = DELETED.key(workflow.scope)
    row = DELETED.edit(ws, key)
    row["version"] = workflow.version
    DELETED.keep(ws, key, row, ws.now + COMMAND_MEMORY)
    data = {"workflow": workflow.id, "version": workflow.version, "initiated_by": by}
    facts = [f"workflow/{workflow.id}", f"pause/{workflow.id}", *cap_learning.forget(ws, workflow)]
    outputs.end_facts(ws, *_versions_of(workflow.id, workflow.version))
    outputs.change(ws, "workflow.deleted", data, *facts)
    detail = f"`{workflow.id}` was deleted"
    bulk.cancel_pending(ws, workflow, None, UNSAFE_EDIT, detail)
    selections.cancel(ws, selections.inside_workflow(ws, workflow), UNSAFE_EDIT, detail)


PUBLISH: Final = Command(Publish, _publish, is_for_twin=False)
DELETE: Final = Command(Delete, _delete, is_for_twin=False)
