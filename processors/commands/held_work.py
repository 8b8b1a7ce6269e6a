"""Pausing and resuming a workflow, resetting the breaker, and releasing or discarding held work."""

from typing import TYPE_CHECKING, Annotated, Any, Final, Literal, Self, cast

from pydantic import BeforeValidator, Field, model_validator

from flowbrake.processors.commands.command import Command, OneWorkflow, Rejection, workflow_named
from flowbrake.processors.commands.listing import Listed, require_any, require_state
from flowbrake.processors.definitions.problems import Id, Strict, unknown
from flowbrake.processors.definitions.written import UNSET, as_given
from flowbrake.processors.executions import outputs
from flowbrake.processors.executions.reasons import DECLARED, Hold, guard_queue, workflow_queue
from flowbrake.processors.guards import breaker, ceilings, hourly_caps, pacing, paused, stopped
from flowbrake.processors.model.clock import parse_time
from flowbrake.processors.model.events import Event
from flowbrake.processors.pipeline import releases
from flowbrake.processors.pipeline.admission import PIPELINE
from flowbrake.processors.workspaces.workspace import Workspace

Held = Literal["release", "discard", "latest"]
if TYPE_CHECKING:
    Caps = Any
else:
    Caps = hourly_caps.SETTING.form


AFTER_EARLIER_RELEASES: Final = ", unless an earlier release takes it first"


class LettingGo(Strict):
    """What a command that opens the way does with the work that was held."""

    held: Held = "release"
    executions: Listed = UNSET

    @model_validator(mode="after")
    def _a_list_says_which(self) -> Self:
        if self.executions is not None and self.held == "latest":
            raise ValueError("`executions` doesn't go with `held: latest`: list just the latest")
        return self


class Resume(OneWorkflow, LettingGo):
    hourly_caps: Caps | None = None
    expected_state: Literal["paused"] | None = None


class Reset(LettingGo):
    to: Literal["half_open", "closed"] = "half_open"
    expected_state: Literal["open", "half_open"] | None = None


class Chosen(Strict):
    """Each key that is given narrows it."""

    workflow: Id = UNSET
    reason: Id = UNSET
    party: Id = UNSET
    subject: Id = UNSET
    conversation: Id = UNSET
    event_source: Annotated[str, Field(min_length=1)] = UNSET  # `source` says who gives the command
    held_before: Annotated[int, BeforeValidator(parse_time)] = UNSET
    executions: Listed = UNSET
    excuse: bool = True  # or released work meets the guard that held it again


def _on_chosen(do: str, ws: Workspace, given: Chosen, command: Event) -> str:
    holds = [name for name, reason in DECLARED.items() if isinstance(reason, Hold)]
    if given.reason is not None and given.reason not in holds:
        raise Rejection("bad_arguments", f"reason: {unknown('reason to hold work', given.reason, holds)}")
    if command.subject and not given.subject:
        raise Rejection("bad_arguments", "a command has no `subject` of its own: put it in `data`")
    if do == "discard" and "excuse" in given.model_fields_set:
        raise Rejection("bad_arguments", "`excuse` goes only with `held.release`")
    workflows = [workflow_named(ws, given.workflow)] if given.workflow else list(ws.workflows.values())
    queues = [queue(ws, workflow.code) for workflow in workflows for queue in (workflow_queue, guard_queue)]
    queues = sorted([*queues, breaker.queue(ws), pacing.queue(ws), stopped.queue(ws)])
    only = {name: value for name, value in sorted(as_given(given).items()) if name not in ("executions", "excuse")}
    named = ", ".join(f"{name} {command.data[name]}" for name in only)
    what, caveat = f"any held work{' with ' + named if named else ''}", ""
    if given.executions is not None:
        require_any(ws, given.executions)
        what += " among the listed executions"
        caveat = AFTER_EARLIER_RELEASES if do == "discard" and releases.has_earlier_work(ws) else ""
    choice = cast("releases.Choice", only)
    releases.begin_on_chosen(ws, PIPELINE, do, queues, command.source, choice, given.executions, given.excuse)
    return f"{what} is released{_what_still_holds(ws)}" if do == "release" else f"{what} is discarded{caveat}"


def _what_still_holds(ws: Workspace) -> str:
    if ws.stopped_by is not None:
        return ", but none goes on until the workspace is resumed"
    return ", but none passes a ceiling of the platform" if ceilings.lines_in_use(ws) else ""


def _pause(ws: Workspace, given: OneWorkflow, command: Event, at: int) -> str:
    workflow = workflow_named(ws, given.workflow)
    if workflow.paused == paused.REASON.name:
        return f"`{workflow.id}` was paused already"
    before = f"{hourly_caps.REASON.cause}, and then " if workflow.paused else ""
    detail = f"`{workflow.id}` {before}was paused by {command.source}"
    paused.pause(ws, workflow, paused.REASON, detail, command.source)
    return f"`{workflow.id}` is paused"


def _resume(ws: Workspace, given: Resume, command: Event, at: int) -> str:
    workflow = workflow_named(ws, given.workflow)
    require_state(ws, f"`{workflow.id}`", "paused" if workflow.paused else "running", given.expected_state)
    hourly_caps.raise_caps(workflow, as_given(given.hourly_caps))
    workflow.paused = None
    workflow.apply(ws.policy)
    ws.save_workflow(workflow)
    hourly_caps.clear_counts(ws, workflow)
    data = {"workflow": workflow.id, "hourly_caps": workflow.raised_caps, "held": given.held}
    outputs.change(ws, "workflow.resumed", {**data, "initiated_by": command.source}, f"pause/{workflow.id}")
    return f"`{workflow.id}` is resumed; " + let_go(ws, [workflow_queue(ws, workflow.code)], given, command)


def _reset(ws: Workspace, given: Reset, command: Event, at: int) -> str:
    require_state(ws, "the breaker", ws.ledger.breaker, given.expected_state)
    breaker.move(ws, "reset_to_closed" if given.to == "closed" else "reset", PIPELINE)
    queues = [breaker.queue(ws), pacing.queue(ws)]
    return f"the breaker is {ws.ledger.breaker}; " + let_go(ws, queues, given, command)


def let_go(ws: Workspace, queues: list[str], given: LettingGo, command: Event) -> str:
    """Only the first queue is released: what is paced goes on by itself."""
    held = given.held
    if given.executions is not None and ws.live is None:  # nobody lists a twin's
        is_release = held == "release"
        releases.begin(ws, PIPELINE, held, queues[:1] if is_release else queues, command.source, given.executions)
        return f"what was held among the listed executions is {'released' if is_release else 'discarded'}"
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
RELEASE: Final = Command(Chosen, lambda ws, given, command, at: _on_chosen("release", ws, given, command))
DISCARD: Final = Command(Chosen, lambda ws, given, command, at: _on_chosen("discard", ws, given, command))
