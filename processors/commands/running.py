"""Starting, canceling and restarting executions."""

from typing import Annotated, Any, Final, Self

from pydantic import Field, model_validator

from flowbrake.processors.commands.command import Answer, Command, OneWorkflow, Rejection, workflow_named
from flowbrake.processors.commands.listing import Listed, require_any
from flowbrake.processors.definitions.problems import Id, Strict
from flowbrake.processors.definitions.templates import is_too_large
from flowbrake.processors.definitions.written import UNSET
from flowbrake.processors.executions import execution, lifecycle
from flowbrake.processors.executions.execution import Execution, new_cascade
from flowbrake.processors.executions.reasons import MANUAL
from flowbrake.processors.executions.states import PAUSED
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import MAX_BULK_SUBJECTS
from flowbrake.processors.pipeline import admission, bulk, selections, starts
from flowbrake.processors.workspaces.workspace import Deployed, Workspace


class Start(OneWorkflow):
    subject: Id | None = None
    subjects: Annotated[list[Id], Field(min_length=1, max_length=MAX_BULK_SUBJECTS)] | None = None
    conversation: Id | None = None
    data: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _names_its_records(self) -> Self:
        if (self.subject and self.subjects) or not (self.subject or self.subjects or self.conversation):
            raise ValueError("give either `subject` or `subjects`")
        return self


class Selection(Strict):
    execution: Id | None = None
    executions: Listed = UNSET
    workflow: Id | None = None
    subject: Id | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        ways = [way for way in (self.execution, self.executions, self.workflow) if way is not None]
        if len(ways) != 1 or (self.subject and not self.workflow):
            raise ValueError("give either `execution`, or `workflow` with an optional `subject`, or `executions`")
        if self.subject is None and "subject" in self.model_fields_set:
            raise ValueError("`subject` is empty: leave it out to cover every record")
        return self

    def __str__(self) -> str:
        return f"`{self.workflow}`" + (f" on {self.subject}" if self.subject else "")


class Cancel(Selection):
    event: Id = UNSET
    event_source: Annotated[str, Field(min_length=1)] = UNSET

    @model_validator(mode="after")
    def _names_its_event_whole(self) -> Self:
        if (self.event or self.event_source) and not (self.event and self.event_source and self.workflow):
            raise ValueError("`event` and `event_source` go together, and with `workflow`")
        return self


def _start(ws: Workspace, given: Start, command: Event, at: int) -> str | Answer:
    workflow = workflow_named(ws, given.workflow)
    if workflow.status == "draft":
        raise Rejection("workflow_not_published", f"`{workflow.id}` is a draft")
    if is_too_large(command.data):
        raise Rejection("too_large", "`data` is too large to be stored")
    if not workflow.listens:
        return f"`{workflow.id}` is in shadow, so it is started there and sends nothing"
    event = Event(*command.to_row())
    event.subject, event.conversation = given.subject or given.conversation or "", given.conversation
    event.data = given.data or {}
    if given.subjects is not None:
        event.low = True
        first, records = bulk.begin(ws, workflow, event, given.subjects, at), len(given.subjects)
        detail = f"`{workflow.id}` starts on {records:,} records, at low priority"
        return Answer(detail, bulk={"workflow": workflow.id, "records": records, "first_execution": first})
    ws.ledger.serial += 1
    start = starts.new_start(workflow, event, new_cascade(ws.ledger.serial, f"{ws.salt}{event.source}:{event.id}"), at)
    starts.OF_A_COMMAND.take(ws, start)
    return f"`{workflow.id}` is started on {event.subject}, as execution {start.id}"


def _execution(ws: Workspace, id: str) -> Execution:
    ex = execution.load(ws, id)
    if ex is None:
        raise Rejection("execution_not_found", f"there is no unfinished execution `{id}`")
    return ex


def _selected_workflow(ws: Workspace, given: Selection, command: Event) -> Deployed:
    if command.subject and not given.subject:
        raise Rejection("bad_arguments", "a command has no `subject` of its own: put it in `data`")
    return workflow_named(ws, given.workflow or "")


def _cancel(ws: Workspace, given: Cancel, command: Event, at: int) -> str:
    detail = f"{command.source} canceled it"
    if given.execution is not None:
        lifecycle.finish(ws, _execution(ws, given.execution), MANUAL.verdict(detail))
        return "the execution is canceled"
    if given.executions is not None:
        require_any(ws, given.executions)
        selections.cancel_listed(ws, given.executions, MANUAL, detail)
        return "any unfinished executions among those listed are canceled"
    workflow = _selected_workflow(ws, given, command)
    origin: selections.Origin | None = {"id": given.event, "source": given.event_source} if given.event else None
    bulk.cancel_pending(ws, workflow, given.subject, MANUAL, detail, origin)
    selections.cancel(ws, selections.of_workflow(ws, workflow, given.subject), MANUAL, detail, origin)
    return f"any unfinished executions of {given}{f' that {given.event} started' if origin else ''} are canceled"


def _restart(ws: Workspace, given: Selection, command: Event, at: int) -> str:
    if given.execution is not None:
        ex = _execution(ws, given.execution)
        if ex.status != PAUSED:
            raise Rejection("execution_not_paused", f"the execution is {ex.status}, and needs no restart")
        admission.restart(ws, ex)
        return "the execution is restarted"
    if given.executions is not None:
        require_any(ws, given.executions)
        selections.restart_listed(ws, given.executions)
        return "any paused executions among those listed are restarted"
    selections.restart(ws, selections.of_workflow(ws, _selected_workflow(ws, given, command), given.subject))
    return f"any paused executions of {given} are restarted"


START: Final = Command(Start, _start)
CANCEL: Final = Command(Cancel, _cancel)
RESTART: Final = Command(Selection, _restart)
