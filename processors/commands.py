"""Carries out a command once, and answers it in the log."""

from collections.abc import Callable
from typing import Any, Final

from flowbrake.processors import (
    admission,
    arguments,
    bulk,
    execution,
    holding,
    jobs,
    keys,
    lifecycle,
    outputs,
    publishing,
    releases,
    selections,
    starts,
)
from flowbrake.processors.definitions.problems import InvalidDefinition, Strict, unknown, validate
from flowbrake.processors.definitions.program import CAP_KINDS
from flowbrake.processors.definitions.setting_models import written
from flowbrake.processors.definitions.templates import is_too_large
from flowbrake.processors.execution import Execution, new_cascade
from flowbrake.processors.guards import breaker, caps
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import COMMAND_MEMORY
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.publishing import Rejection
from flowbrake.processors.workspace import Deployed, Workspace


def obey(ws: Workspace, command: Event, at: int) -> None:
    key = keys.SEEN_COMMAND + ws.scope + keys.part(command.source) + command.id
    seen = ws.state.get(key) or {}
    if at < seen.get("x", at):
        outputs.answer(ws, command, "duplicate", f"this command came before, and was {seen['answer']} then")
    else:
        try:
            reason, detail = None, _carry_out(ws, command, at)
        except Rejection as rejection:
            reason, detail = rejection.reason, rejection.detail
        outputs.answer(ws, command, reason, detail)
        seen["answer"] = "accepted" if reason is None else f"rejected as {reason}"
        ws.expiry.keep(key, seen, max(at, ws.now) + COMMAND_MEMORY)
    ws.save_ledger()


def _carry_out(ws: Workspace, command: Event, at: int) -> str:
    if command.type not in COMMANDS:
        raise Rejection("unknown_command", unknown("command", command.type, COMMANDS))
    model, handler = COMMANDS[command.type]
    try:
        given = validate(model, command.data)
    except InvalidDefinition as error:
        raise Rejection("bad_arguments", str(error)) from None
    if isinstance(given, arguments.Selection) and command.subject and not (given.subject or given.execution):
        raise Rejection("bad_arguments", "a command has no `subject` of its own: put it in `data`")
    return handler(ws, given, command, at)


def _workflow(ws: Workspace, id: str) -> Deployed:
    if id not in ws.workflows:
        raise Rejection("workflow_not_found", unknown("workflow", id, ws.workflows))
    return ws.workflows[id]


def _execution(ws: Workspace, id: str) -> Execution:
    ex = execution.load(ws, id)
    if ex is None:
        raise Rejection("execution_not_found", f"there is no unfinished execution `{id}`")
    return ex


def _publish(ws: Workspace, given: arguments.Publish, command: Event, at: int) -> str:
    return publishing.publish(ws, given.definition, given.expected_version, command.source)


def _delete(ws: Workspace, given: arguments.OneWorkflow, command: Event, at: int) -> str:
    publishing.delete(ws, _workflow(ws, given.workflow), command.source)
    return f"`{given.workflow}` is deleted"


def _set_policy(ws: Workspace, given: arguments.SetPolicy, command: Event, at: int) -> str:
    return publishing.set_policy(ws, given.policy, command.source)


def _pause(ws: Workspace, given: arguments.OneWorkflow, command: Event, at: int) -> str:
    workflow = _workflow(ws, given.workflow)
    if workflow.paused:
        return f"`{workflow.id}` was paused already"
    caps.pause(ws, workflow, "paused", f"`{workflow.id}` was paused by {command.source}", command.source)
    return f"`{workflow.id}` is paused"


def _resume(ws: Workspace, given: arguments.Resume, command: Event, at: int) -> str:
    workflow, raised = _workflow(ws, given.workflow), written(given.hourly_caps)
    if isinstance(raised, bool):
        workflow.raised_caps = {} if raised else dict.fromkeys(sorted(set(CAP_KINDS.values())), False)
    elif raised:
        workflow.raised_caps = dict(sorted({**workflow.raised_caps, **raised}.items()))
    workflow.paused = None
    workflow.apply(ws.policy)
    ws.save_workflow(workflow)
    caps.clear(ws, workflow)
    data = {"workflow": workflow.id, "hourly_caps": workflow.raised_caps, "held": given.held}
    outputs.change(ws, "workflow.resumed", {**data, "initiated_by": command.source}, f"pause/{workflow.id}")
    return f"`{workflow.id}` is resumed; " + _let_go(
        ws, [holding.workflow_queue(ws, workflow.code)], given.held, command
    )


def _reset(ws: Workspace, given: arguments.Reset, command: Event, at: int) -> str:
    breaker.happen(ws, "reset_to_closed" if given.to == "closed" else "reset")
    queues = [holding.workspace_queue(ws, reason) for reason in ("breaker", "paced")]
    return f"the breaker is {ws.ledger.breaker}; " + _let_go(ws, queues, given.held, command)


def _let_go(ws: Workspace, queues: list[str], held: str, command: Event) -> str:
    """Only the first queue is released: what is paced goes on by itself."""
    if held == "discard":
        jobs.begin(ws, releases.job(ws, "discard", queues, command.source), releases.work)
        return "what was held is discarded"
    if held == "latest":
        jobs.begin(ws, releases.job(ws, "thin", queues, command.source), releases.work)
    jobs.begin(ws, releases.job(ws, "release", queues[:1]), releases.work)
    return "the latest that was held on each record is released" if held == "latest" else "what was held is released"


def _start(ws: Workspace, given: arguments.Start, command: Event, at: int) -> str:
    workflow = _workflow(ws, given.workflow)
    if not workflow.published:
        raise Rejection("workflow_not_published", f"`{workflow.id}` is a draft")
    if is_too_large(command.data):
        raise Rejection("too_large", "`data` is too large to be stored")
    event = Event(*command.to_row())
    event.subject, event.conversation = given.subject or given.conversation or "", given.conversation
    event.data = given.data or {}
    if given.subjects is not None:
        event.low = True
        bulk.begin(ws, workflow, event, given.subjects, at)
        return f"`{workflow.id}` starts on {len(given.subjects):,} records, at low priority"
    ws.ledger.serial += 1
    start = starts.new_start(workflow, event, new_cascade(ws.ledger.serial, f"{event.source}:{event.id}"), at)
    starts.by_command(ws, start)
    return f"`{workflow.id}` is started on {event.subject}, as execution {start.id}"


def _cancel(ws: Workspace, given: arguments.Selection, command: Event, at: int) -> str:
    detail = f"{command.source} canceled it"
    if given.execution is not None:
        lifecycle.finish(ws, _execution(ws, given.execution), Verdict("canceled", "manual", detail))
        return "the execution is canceled"
    workflow = _workflow(ws, given.workflow or "")
    bulk.cancel_pending(ws, workflow, given.subject, "manual", detail)
    among = selections.of_workflow(ws, workflow, given.subject)
    jobs.begin(ws, {"do": "cancel", "among": among, "reason": "manual", "detail": detail}, selections.work)
    return f"any unfinished executions of {_describe(given)} are canceled"


def _restart(ws: Workspace, given: arguments.Selection, command: Event, at: int) -> str:
    if given.execution is not None:
        ex = _execution(ws, given.execution)
        if ex.status != "paused_by_failure":
            raise Rejection("execution_not_paused", f"the execution is {ex.status}, and needs no restart")
        admission.restart(ws, ex)
        return "the execution is restarted"
    among = selections.of_workflow(ws, _workflow(ws, given.workflow or ""), given.subject)
    jobs.begin(ws, {"do": "restart", "among": among}, selections.work)
    return f"any paused executions of {_describe(given)} are restarted"


def _describe(selection: arguments.Selection) -> str:
    return f"`{selection.workflow}`" + (f" on {selection.subject}" if selection.subject else "")


Handler = Callable[[Workspace, Any, Event, int], str]
"""Returns the answer's detail, or raises `Rejection`."""

COMMANDS: Final[dict[str, tuple[type[Strict], Handler]]] = {
    "workflow.publish": (arguments.Publish, _publish),
    "workflow.delete": (arguments.OneWorkflow, _delete),
    "workflow.pause": (arguments.OneWorkflow, _pause),
    "workflow.resume": (arguments.Resume, _resume),
    "workflow.start": (arguments.Start, _start),
    "execution.cancel": (arguments.Selection, _cancel),
    "execution.restart": (arguments.Selection, _restart),
    "breaker.reset": (arguments.Reset, _reset),
    "policy.set": (arguments.SetPolicy, _set_policy),
}
COMMAND_TYPES: Final = frozenset(COMMANDS)
