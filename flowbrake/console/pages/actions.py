"""Each button's form, turned into one command."""

import asyncio
from typing import Annotated, Literal

import orjson
from fastapi import APIRouter, Form, Response
from pydantic import BaseModel

from flowbrake.console.errors import Refused
from flowbrake.console.pages.presets import OFFERED
from flowbrake.console.pages.rendering import Visit, VisitDep, redirect
from flowbrake.processors.definitions.settings import PRESET
from flowbrake.processors.model.limits import MAX_BULK_SUBJECTS
from flowbrake.processors.model.port import Json

router = APIRouter(prefix="/actions")

Held = Literal["release", "latest", "discard"]


class Action(BaseModel):
    id: str | None = None
    """The command's id, drawn with the form, so that a double click or a resent form acts once."""
    back: str = "/"


class OnWorkflow(Action):
    workflow: str


class Resume(OnWorkflow):
    held: Held = "release"
    cap_email: str = ""
    cap_notification: str = ""
    cap_webhook: str = ""
    cap_update: str = ""
    cap_message: str = ""


class Retime(OnWorkflow):
    version: int


class Reset(Action):
    held: Held = "release"
    to: Literal["closed"] | None = None


class OnHeldWork(Action):
    held: Literal["release", "discard"]
    only: str
    """The command's arguments as JSON, since a form's own fields don't keep a line break in an id as it is."""


class OnExecutions(Action):
    execution: str = ""
    workflow: str = ""
    subject: str = ""


class Start(OnWorkflow):
    subjects: str = ""
    conversation: str = ""
    data: str = ""


@router.post("/resume")
async def resume(visit: VisitDep, form: Annotated[Resume, Form()]) -> Response:
    arguments: Json = {"workflow": form.workflow, "held": form.held}
    typed = {name.removeprefix("cap_"): text.strip() for name, text in form if name.startswith("cap_")}
    if caps := {kind: _read_cap(kind, text) for kind, text in typed.items() if text}:
        arguments["hourly_caps"] = caps
    return await _send(visit, form, "workflow.resume", arguments)


@router.post("/reset")
async def reset(visit: VisitDep, form: Annotated[Reset, Form()]) -> Response:
    return await _send(visit, form, "breaker.reset", _given(form, "held", "to"))


@router.post("/held")
async def held(visit: VisitDep, form: Annotated[OnHeldWork, Form()]) -> Response:
    try:
        only = orjson.loads(form.only)
    except orjson.JSONDecodeError:
        only = None
    # With less, the command would cover work that no button showed.
    if not (isinstance(only, dict) and only.get("workflow") and only.get("reason")):
        raise Refused(422, "`only` must be a JSON object that names a workflow and a reason.", "only")
    return await _send(visit, form, f"held.{form.held}", only)


@router.post("/preset")
async def preset(visit: VisitDep, form: Annotated[Action, Form()]) -> Response:
    """On the policy as it is now, which may have changed since the page was drawn."""
    policy = await asyncio.to_thread(visit.workspace.policy)
    return await _send(visit, form, "policy.set", {"policy": {**policy, PRESET.name: OFFERED}})


@router.post("/retime")
async def retime(visit: VisitDep, form: Annotated[Retime, Form()]) -> Response:
    """Publishes the definition as it is. With the version, that can't undo an edit which gets in between."""
    state = await asyncio.to_thread(visit.workspace.workflow, form.workflow)
    if state is None:
        raise Refused(404, "This workspace has no such workflow. It may have been deleted.", "workflow")
    arguments = {"definition": state.definition, "expected_version": min(form.version, state.version), "retime": True}
    return await _send(visit, form, "workflow.publish", arguments)


@router.post("/pause")
async def pause(visit: VisitDep, form: Annotated[OnWorkflow, Form()]) -> Response:
    return await _send(visit, form, "workflow.pause", _given(form, "workflow"))


@router.post("/cancel")
async def cancel(visit: VisitDep, form: Annotated[OnExecutions, Form()]) -> Response:
    return await _send(visit, form, "execution.cancel", _given(form, "execution", "workflow", "subject"))


@router.post("/restart")
async def restart(visit: VisitDep, form: Annotated[OnExecutions, Form()]) -> Response:
    return await _send(visit, form, "execution.restart", _given(form, "execution", "workflow", "subject"))


@router.post("/start")
async def start(visit: VisitDep, form: Annotated[Start, Form()]) -> Response:
    try:
        return await _send(visit, form, "workflow.start", _start_arguments(form))
    except Refused as refusal:
        if refusal.status not in (413, 422):
            raise
        # The form comes back as it was typed: a pasted list is too long to lose.
        return visit.render("start.html", refusal.status, form=form, problem=refusal.detail)


def _start_arguments(form: Start) -> Json:
    lines = (line.strip() for line in form.subjects.removeprefix("\ufeff").splitlines())
    subjects = list(dict.fromkeys(filter(None, lines)))
    if not 0 < len(subjects) <= MAX_BULK_SUBJECTS:
        problem = f"`subjects` needs 1 to {MAX_BULK_SUBJECTS:,} records, one on each line, and has {len(subjects):,}."
        raise Refused(422, problem, "subjects")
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


def _read_cap(kind: str, text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 16):
        raise Refused(422, f"`cap_{kind}` must be a whole number of steps an hour.", f"cap_{kind}")
    return int(text)


def _given(form: Action, *names: str) -> Json:
    return {name: value for name in names if (value := getattr(form, name))}


async def _send(visit: Visit, form: Action, command_type: str, arguments: Json) -> Response:
    answer = await visit.console.command(visit.principal, {"id": form.id, "type": command_type, "data": arguments})
    return redirect(form.back, answer=answer["data"]["command"])
