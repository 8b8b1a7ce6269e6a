"""Starting, canceling and restarting executions."""

from typing import Annotated, Any, Final, Self

from pydantic import Field, model_validator

from flowbrake.processors.commands.command import Command, OneWorkflow, Rejection, workflow_named
from flowbrake.processors.definitions.problems import Id, Strict
from flowbrake.processors.definitions.templates import is_too_large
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
    workflow: Id | None = None
    subject: Id | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.execution is None) == (self.workflow is None) or (self.execution and self.subject):
            raise ValueError("give either `execution`, or `workflow` with an optional `subject`")
        if self.subject is None and "subject" in self.model_fields_set:
            raise ValueError("`subject` is empty: leave it out to cover every record")
        return self

    def __str__(self) -> str:
        return f"`{self.workflow}`" + (f" on {self.subject}" if self.subject else "")


def _start(ws: Workspace, given: Start, command: Event, at: int) -> str:
    workflow = workflow_named(ws, given.workflow)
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


def _cancel(ws: Workspace, given: Selection, command: Event, at: int) -> str:
    detail = f"{command.source} canceled it"
    if given.execution is not None:
        lifecycle.finish(ws, _execution(ws, given.execution), MANUAL.verdict(detail))
        return "the execution is canceled"
    workflow = _selected_workflow(ws, given, command)
    bulk.cancel_pending(ws, workflow, given.subject, MANUAL, detail)
    selections.cancel(ws, selections.of_workflow(ws, workflow, given.subject), MANUAL, detail)
    return f"any unfinished executions of {given} are canceled"


def _restart(ws: Workspace, given: Selection, command: Event, at: int) -> str:
    if given.execution is not None:
        ex = _execution(ws, given.execution)
        if ex.status != PAUSED:
            raise Rejection("execution_not_paused", f"the execution is {ex.status}, and needs no restart")
        admission.restart(ws, ex)
        return "the execution is restarted"
    selections.restart(ws, selections.of_workflow(ws, _selected_workflow(ws, given, command), given.subject))
    return f"any paused executions of {given} are restarted"


START: Final = Command(Start, _start)
CANCEL: Final = Command(Selection, _cancel)
RESTART: Final = Command(Selection, _restart)
