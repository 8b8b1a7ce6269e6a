"""Holds the work of a workflow that is paused, whether by a command or by another guard."""

from typing import Final

from flowbrake.processors.executions import outputs
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import Hold, hold_named
from flowbrake.processors.guards.kit.guard import EVERY_WAY, Guard
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspaces.workspace import Deployed, Workspace


class Pause(Hold):
    """A reason for which a whole workflow is paused. `cause` follows the workflow's name in a sentence."""

    def __init__(self, name: str, words: str, cause: str) -> None:
        super().__init__(name, words)
        self.cause = cause


REASON: Final = Pause("paused", "The workflow was paused", "was paused by a command")


def pause(ws: Workspace, workflow: Deployed, reason: Pause, detail: str, by: str | None) -> None:
    """Where a command and a cap have both paused it, in either order, it holds as the cap's, and the log says both."""
    is_both = workflow.paused not in (None, reason.name)
    if reason is not REASON or workflow.paused is None:
        workflow.paused = reason.name
    ws.save_workflow(workflow)
    data: Json = {
        "workflow": workflow.id,
        "reason": workflow.paused,
        "detail": detail,
        "hourly_caps": workflow.raised_caps,
    }
    if is_both:
        data["also_by_command"] = True
    outputs.change(ws, "workflow.paused", {**data, "initiated_by": by}, f"pause/{workflow.id}")


class Paused(Guard):
    def check(self, ws: Workspace, start: Execution) -> Verdict | None:
        workflow = start.workflow
        if workflow.paused is None:
            return None
        reason = hold_named(workflow.paused)
        assert isinstance(reason, Pause)
        if reason.excuses(start):
            return None
        return reason.verdict(f"`{workflow.id}` {reason.cause}; this goes on when the workflow is resumed")


GUARD: Final = Paused(meets=EVERY_WAY)
