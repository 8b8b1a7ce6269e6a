"""Starting a workflow on a pasted list. It starts only once the page has shown what it read."""

import asyncio
import hashlib
from typing import Annotated

import orjson
from fastapi import APIRouter, Form, Response

from flowbrake.console.access import Permission
from flowbrake.console.errors import Refused
from flowbrake.console.history import WorkflowState
from flowbrake.console.pages.actions import OnWorkflow
from flowbrake.console.pages.outcomes import obstacle_in
from flowbrake.console.pages.pasted import LINES, Reading, read_records
from flowbrake.console.pages.pressing import Order, press
from flowbrake.console.pages.rendering import Visit, VisitDep, link
from flowbrake.processors.model.port import Json

router = APIRouter()


class Start(OnWorkflow):
    subjects: str = ""
    way: str = ""
    conversation: str = ""
    data: str = ""
    reviewed: str = ""
    """The digest of the records that the page showed."""
    chosen_for: str = ""
    """And of the text for which it offered `way`. Only the page sends it: a program's lines start with no review."""


@router.get("/start")
def start_form(visit: VisitDep, workflow: str, subject: str = "") -> Response:
    form = Start(workflow=workflow, subjects=subject, back=link("/log", workflow=workflow))
    if not subject:
        return _page(visit, form, None)
    try:
        return _page(visit, form, read_records(subject, LINES))
    except Refused as refusal:
        return _page(visit, form, None, refusal)


@router.post("/actions/start")
async def start(visit: VisitDep, form: Annotated[Start, Form()]) -> Response:
    visit.principal.require(Permission.START)
    state = await asyncio.to_thread(visit.workspace.workflow, form.workflow)
    reading, refusal = None, None
    try:
        way = form.way if form.chosen_for == _digest(form.subjects.splitlines()) else ""
        reading = await asyncio.to_thread(read_records, form.subjects, way if form.chosen_for else LINES)
        order = Order("workflow.start", _arguments(form, reading.subjects))
        if not form.chosen_for or (form.reviewed == _digest(reading.subjects) and not _why_not(state)):
            return await press(visit, form, [order], about=form.workflow)
    except Refused as refused:
        refusal = refused
    # The form comes back as it was typed: a pasted list is too long to lose.
    return await asyncio.to_thread(_page, visit, form, reading, refusal)


def _page(visit: Visit, form: Start, reading: Reading | None, refusal: Refused | None = None) -> Response:
    state = visit.workspace.workflow(form.workflow)
    return visit.render(
        "start.html",
        refusal.status if refusal else 200,
        here=link("/start", workflow=form.workflow, workspace=visit.principal.all_workspaces and visit.workspace.name),
        form=form,
        reading=reading,
        reviewed=reading and _digest(reading.subjects),
        chosen_for=_digest(form.subjects.splitlines()),
        problem=refusal and refusal.detail,
        why_not=_why_not(state),
        obstacle=obstacle_in(visit.workspace) or (state and _obstacle_of(state)),
    )


def _why_not(state: WorkflowState | None) -> str | None:
    if state is None:
        return "This workspace has no such workflow. It may have been deleted."
    if state.definition.get("status") == "draft":
        return "This workflow is a draft, so it can't be started until it is published."
    return None


def _obstacle_of(state: WorkflowState) -> str | None:
    if not state.published:
        return "the workflow is in shadow, so nothing is sent"
    return "the workflow is paused, so they will be held" if state.pause else None


def _digest(lines: list[str]) -> str:
    return hashlib.sha256(orjson.dumps(lines)).hexdigest()


def _arguments(form: Start, subjects: list[str]) -> Json:
    arguments: Json = {"workflow": form.workflow}
    arguments |= {"subject": subjects[0]} if len(subjects) == 1 else {"subjects": subjects}
    if conversation := form.conversation.strip():
        arguments["conversation"] = conversation
    if form.data.strip():
        try:
            arguments["data"] = orjson.loads(form.data)
        except orjson.JSONDecodeError as error:
            raise Refused(422, f"`data` is not JSON: {error}.", "data") from error
        if not isinstance(arguments["data"], dict):
            raise Refused(422, '`data` must be a JSON object, such as {"name": "Ann"}.', "data")
    return arguments
