"""What the commands share."""

from collections.abc import Callable
from typing import Any, NamedTuple

from flowbrake.processors.definitions.problems import Id, Strict, unknown
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.port import Json
from flowbrake.processors.workspaces.workspace import Deployed, Workspace


class Rejection(Exception):
    """Raised before anything has changed."""

    def __init__(self, reason: str, detail: str, cancels: int = 0) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail
        self.cancels = cancels


class Answer(NamedTuple):
    detail: str
    cancels: int = 0
    """The running executions that a change of a workflow cancels, or would."""
    bulk: Json | None = None
    """By which the executions of a bulk start can be told from others."""


class Command(NamedTuple):
    arguments: type[Strict]
    carry_out: Callable[[Workspace, Any, Event, int], str | Answer]
    """Given the arguments, the command and its arrival time. Returns the answer's detail, or raises `Rejection`."""
    is_for_twin: bool = True
    """Once it is accepted, the workspace's twin is given it too."""


class OneWorkflow(Strict):
    workflow: Id


def workflow_named(ws: Workspace, id: str) -> Deployed:
    if id not in ws.workflows:
        raise Rejection("workflow_not_found", unknown("workflow", id, ws.workflows))
    return ws.workflows[id]
