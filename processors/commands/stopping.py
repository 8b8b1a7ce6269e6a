"""The emergency stop of a whole workspace."""

from typing import Final, Literal

from flowbrake.processors.commands.command import Command, Rejection
from flowbrake.processors.commands.held_work import LettingGo, let_go
from flowbrake.processors.commands.listing import require_state
from flowbrake.processors.definitions.problems import Strict
from flowbrake.processors.executions import outputs
from flowbrake.processors.executions.notices import Notice
from flowbrake.processors.guards import ceilings, pacing, stopped
from flowbrake.processors.model.events import Event
from flowbrake.processors.workspaces.workspace import Workspace

BY_OPERATOR: Final = Notice(
    "workspace_paused", "urgent", "The operator paused the workspace", "the operator has paused the whole workspace"
)


class Resume(LettingGo):
    expected_state: Literal["paused"] | None = None


def is_operator(source: str | None) -> bool:
    return source is not None and source.partition(":")[0] == "operator"


def announce(ws: Workspace, by: str) -> None:
    outputs.change(ws, "workspace.paused", {"initiated_by": by, "by_operator": is_operator(by)}, "pause")


def _pause(ws: Workspace, given: Strict, command: Event, at: int) -> str:
    by_operator = is_operator(command.source)
    if ws.stopped_by is not None and (is_operator(ws.stopped_by) or not by_operator):
        return "the workspace was paused already"
    ws.stop(command.source)
    announce(ws, command.source)
    if by_operator:
        detail = "The platform's operator has paused the workspace. All its work is held until the operator resumes it."
        BY_OPERATOR.send(ws, detail, {}, None)
    return "the workspace is paused"


def _resume(ws: Workspace, given: Resume, command: Event, at: int) -> str:
    if is_operator(ws.stopped_by) and not is_operator(command.source):
        raise Rejection("paused_by_operator", "the operator paused the workspace, and only they can resume it")
    require_state(ws, "the workspace", "paused" if ws.stopped_by else "running", given.expected_state)
    if ws.stopped_by is None:  # what is still in its queue has been released, and isn't this command's to discard
        return "the workspace wasn't paused"
    ws.stop(None)
    outputs.change(ws, "workspace.resumed", {"held": given.held, "initiated_by": command.source}, "pause")
    queues = [stopped.queue(ws), pacing.queue(ws), *ceilings.queues(ws)]  # a longer stop would have held these too
    return "the workspace is resumed; " + let_go(ws, queues, given, command)


PAUSE: Final = Command(Strict, _pause)
RESUME: Final = Command(Resume, _resume)
