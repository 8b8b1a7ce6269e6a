"""What holds work until a command opens it: a workflow's pause, the breaker, or the workspace's stop.

A button releases only what its page showed. So an open gate may have work left behind it, with the same buttons.
"""

from typing import Literal, NamedTuple

from flowbrake.console.history import LogFilter, Workspace
from flowbrake.console.history.holds import BY_ITSELF, remedied_by
from flowbrake.processors.model.port import Json

Held = Literal["release", "latest", "discard"]


class Gate(NamedTuple):
    command: str
    shut_as: str | None
    """The command's `expected_state`, or None if it is open."""
    changes: LogFilter
    """The entries that say that it has been opened or shut."""
    scope: Json

    @property
    def only(self) -> Json:
        """Its work. What is only paced waits for it too, but only while it is shut."""
        reasons = [name for name in remedied_by(self.command) if self.shut_as or name not in BY_ITSELF]
        return {**self.scope, "reason": reasons}

    def has_moved(self, workspace: Workspace, since: int) -> bool:
        return bool(workspace.log(self.changes, after=since, limit=1).items)


def of_workflow(workflow: str, is_paused: bool) -> Gate:
    changes = LogFilter(workflow=workflow, type=("workflow.paused", "workflow.resumed", "workflow.deleted"))
    return Gate("workflow.resume", "paused" if is_paused else None, changes, {"workflow": workflow})


def of_breaker(workspace: Workspace) -> Gate:
    is_open = workspace.breaker().state == "open"
    return Gate("breaker.reset", "open" if is_open else None, LogFilter(type="breaker.changed"), {})


def of_stop(workspace: Workspace) -> Gate:
    changes = LogFilter(type=("workspace.paused", "workspace.resumed"))
    return Gate("workspace.resume", "paused" if workspace.stop() else None, changes, {})
