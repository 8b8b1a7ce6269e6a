"""Pausing and resuming a workflow, resetting the breaker, and what then becomes of the held work."""

from typing import TYPE_CHECKING, Any, Final, Literal

from flowbrake.processors.commands.command import Command, OneWorkflow, workflow_named
from flowbrake.processors.definitions.problems import Strict
from flowbrake.processors.definitions.written import as_given
from flowbrake.processors.executions import outputs
from flowbrake.processors.executions.reasons import workflow_queue
from flowbrake.processors.guards import breaker, hourly_caps, pacing, paused
from flowbrake.processors.model.events import Event
from flowbrake.processors.pipeline import releases
from flowbrake.processors.pipeline.admission import PIPELINE
from flowbrake.processors.workspaces.workspace import Workspace

Held = Literal["release", "discard", "latest"]
if TYPE_CHECKING:
    Caps = Any
else:
    Caps = hourly_caps.SETTING.form


class Resume(OneWorkflow):
    held: Held = "release"
    hourly_caps: Caps | None = None


class Reset(Strict):
    held: Held = "release"
    to: Literal["half_open", "closed"] = "half_open"


def _pause(ws: Workspace, given: OneWorkflow, command: Event, at: int) -> str:
    workflow = workflow_named(ws, given.workflow)
    if workflow.paused:
        return f"`{workflow.id}` was paused already"
    paused.pause(ws, workflow, paused.REASON, f"`{workflow.id}` was paused by {command.source}", command.source)
    return f"`{workflow.id}` is paused"


def _resume(ws: Workspace, given: Resume, command: Event, at: int) -> str:
    workflow = workflow_named(ws, given.workflow)
    hourly_caps.raise_caps(workflow, as_given(given.hourly_caps))
    workflow.paused = None
    workflow.apply(ws.policy)
    ws.save_workflow(workflow)
    hourly_caps.clear_counts(ws, workflow)
    data = {"workflow": workflow.id, "hourly_caps": workflow.raised_caps, "held": given.held}
    outputs.change(ws, "workflow.resumed", {**data, "initiated_by": command.source}, f"pause/{workflow.id}")
    return f"`{workflow.id}` is resumed; " + _let_go(ws, [workflow_queue(ws, workflow.code)], given.held, command)


def _reset(ws: Workspace, given: Reset, command: Event, at: int) -> str:
    breaker.move(ws, "reset_to_closed" if given.to == "closed" else "reset", PIPELINE)
    queues = [breaker.queue(ws), pacing.queue(ws)]
    return f"the breaker is {ws.ledger.breaker}; " + _let_go(ws, queues, given.held, command)


def _let_go(ws: Workspace, queues: list[str], held: Held, command: Event) -> str:
    """Only the first queue is released: what is paced goes on by itself."""
    if held == "discard":
        releases.begin(ws, PIPELINE, "discard", queues, command.source)
        return "what was held is discarded"
    if held == "latest":
        releases.begin(ws, PIPELINE, "thin", queues, command.source)
    PIPELINE.release(ws, queues[0])
    return "the latest that was held on each record is released" if held == "latest" else "what was held is released"


PAUSE: Final = Command(OneWorkflow, _pause)
RESUME: Final = Command(Resume, _resume)
RESET: Final = Command(Reset, _reset)
