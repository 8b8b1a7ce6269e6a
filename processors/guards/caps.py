"""Hourly caps: how many action steps of each kind a workflow may emit before it is paused."""

from flowbrake.processors import counters, outputs
from flowbrake.processors.model.limits import HOUR
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspace import Deployed, Workspace


def take(ws: Workspace, workflow: Deployed, kind: str) -> bool:
    """Counts one step, unless it would pass the cap."""
    cap = workflow.settings.hourly_caps.get(kind)
    if cap is None:
        return True
    row: Json = ws.state.get_kept(workflow.counts_key) or {}
    counter = row.get(kind)
    if counters.is_full(counter, ws.now, HOUR, cap):
        return False
    row[kind] = counters.add(counter, ws.now, HOUR)
    ws.expiry.keep(workflow.counts_key, row, ws.now + HOUR)
    return True


def clear(ws: Workspace, workflow: Deployed) -> None:
    row = ws.state.get_kept(workflow.counts_key)
    if row is not None:
        for kind in row.keys() - {"x", "runs"}:
            del row[kind]
        ws.state.put(workflow.counts_key, row)


def trip(ws: Workspace, workflow: Deployed, kind: str) -> Verdict:
    """Pauses the workflow, and tells the admin."""
    cap = workflow.settings.hourly_caps[kind]
    detail = f"`{workflow.id}` reached its cap of {cap:,} {kind} steps an hour, and is paused until it is resumed"
    pause(ws, workflow, "rate_cap", detail, None)
    about = {"workflow": workflow.id, "kind": kind, "cap": cap}
    action = outputs.command("workflow.resume", workflow=workflow.id)
    outputs.notify(ws, "rate_cap", "warning", f"{detail}. Its work is held, not lost.", about, action)
    return Verdict("held", "rate_cap", detail, f"hourly_caps: {{{kind}: {cap}}}")


def pause(ws: Workspace, workflow: Deployed, reason: str, detail: str, by: str | None) -> None:
    workflow.paused = reason
    ws.save_workflow(workflow)
    data = {"workflow": workflow.id, "reason": reason, "detail": detail, "hourly_caps": workflow.raised_caps}
    outputs.change(ws, "workflow.paused", {**data, "initiated_by": by}, f"pause/{workflow.id}")


def while_paused(workflow: Deployed) -> Verdict:
    cause = "reached an hourly cap" if workflow.paused == "rate_cap" else "was paused by a command"
    return Verdict("held", workflow.paused, f"`{workflow.id}` {cause}; this goes on when the workflow is resumed")
