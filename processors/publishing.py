"""Changes to a workspace's definitions, and what each means for the executions under way."""

from typing import Any

from flowbrake.processors import bulk, holding, jobs, keys, outputs, releases, selections
from flowbrake.processors.definitions.edits import unsafe_steps
from flowbrake.processors.definitions.problems import InvalidDefinition, Problem
from flowbrake.processors.definitions.templates import is_too_large
from flowbrake.processors.definitions.workspace import read_policy
from flowbrake.processors.guards import breaker
from flowbrake.processors.model.limits import COMMAND_MEMORY, MAX_WORKFLOWS
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import same
from flowbrake.processors.workspace import Deployed, Workspace


class Rejection(Exception):
    """Raised before anything has changed."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail


def publish(ws: Workspace, definition: Any, expected_version: int | None, by: str) -> str:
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
    if old is None and len(ws.workflows) >= MAX_WORKFLOWS:
        raise Rejection("too_many_workflows", f"a workspace has at most {MAX_WORKFLOWS:,} workflows")

    new.version = (current or _version_when_deleted(ws, new)) + 1
    if old is not None:
        new.paused, new.raised_caps = old.paused, _caps_that_stay(old, new)
        new.apply(ws.policy)
    ws.save_workflow(new)
    data = {"workflow": new.id, "version": new.version, "definition": definition, "hourly_caps": new.raised_caps}
    outputs.change(ws, "workflow.published", {**data, "initiated_by": by}, f"workflow/{new.id}")
    if old is not None and ws.ledger.unfinished and (unsafe := unsafe_steps(old, new)):
        job = {"do": "edit", "among": selections.inside_workflow(ws, new), "workflow": new.id, "unsafe": unsafe}
        jobs.begin(ws, job, selections.work)
    if old is not None:
        _retime(ws, selections.of_workflow(ws, new, None), old.settings.hold_for, new.settings.hold_for)
    return f"`{new.id}` is at version {new.version}"


def _retime(ws: Workspace, among: list[str], before: int | None, hold_for: int | None) -> None:
    """A shorter `hold_for` covers what is held already. A longer one is seen when the old timer fires."""
    if ws.ledger.unfinished and hold_for is not None and (before is None or hold_for < before):
        jobs.begin(ws, {"do": "retime", "among": among}, selections.work)


def _caps_that_stay(old: Deployed, new: Deployed) -> Json:
    """A cap that was set on resuming stays, until an edit gives that kind another."""
    before, after = old.guards.get("hourly_caps", {}), new.guards.get("hourly_caps", {})
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return old.raised_caps if before == after else {}
    return {kind: cap for kind, cap in old.raised_caps.items() if same(before.get(kind), after.get(kind))}


def _version_when_deleted(ws: Workspace, workflow: Deployed) -> int:
    """For a while versions go on rising across a deletion, so that an edit made before it is still found stale."""
    row = ws.state.get(keys.LAST_VERSION + workflow.scope)
    return int(row["version"]) if row is not None and ws.now < row["x"] else 0


def delete(ws: Workspace, workflow: Deployed, by: str) -> None:
    ws.remove_workflow(workflow)
    ws.state.delete(workflow.counts_key)
    key = keys.LAST_VERSION + workflow.scope
    ws.expiry.keep(key, {**(ws.state.get(key) or {}), "version": workflow.version}, ws.now + COMMAND_MEMORY)
    data = {"workflow": workflow.id, "version": workflow.version, "initiated_by": by}
    outputs.change(ws, "workflow.deleted", data, f"workflow/{workflow.id}", f"pause/{workflow.id}")
    detail = f"`{workflow.id}` was deleted"
    bulk.cancel_pending(ws, workflow, None, "unsafe_edit", detail)
    job = {"do": "cancel", "among": selections.inside_workflow(ws, workflow), "reason": "unsafe_edit", "detail": detail}
    jobs.begin(ws, job, selections.work)


def set_policy(ws: Workspace, written: Json, by: str) -> str:
    try:
        if is_too_large(written):
            raise InvalidDefinition([Problem((), "the policy is too large")])
        policy = read_policy(written)
    except InvalidDefinition as error:
        raise Rejection("invalid_policy", str(error)) from None
    if same(written, ws.written_policy):
        return "the policy is unchanged"
    held_for = ws.settings.hold_for
    ws.save_policy(written, policy)
    outputs.change(ws, "policy.changed", {"policy": written, "initiated_by": by}, "policy")
    if ws.settings.breaker is None and ws.ledger.breaker != "closed":
        breaker.happen(ws, "reset_to_closed")
        jobs.begin(ws, releases.job(ws, "release", [holding.workspace_queue(ws, "breaker")]), releases.work)
    breaker.schedule_pacing(ws, afresh=True)
    _retime(ws, [keys.EXECUTION + ws.scope], held_for, ws.settings.hold_for)
    return "the policy is replaced"
