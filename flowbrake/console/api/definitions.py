"""Reading and changing a whole workspace's definitions in one request, as `flowbrake apply` does for hundreds."""

import asyncio
import uuid
from typing import Annotated, Any, Final

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from flowbrake.console.access import COMMAND_PERMISSIONS, Permission, Principal
from flowbrake.console.api.shapes import Command, Output, json_body, problems, reply
from flowbrake.console.context import ANSWER_SECONDS, ConsoleDep, allowed_to
from flowbrake.console.errors import Refused
from flowbrake.console.history import Workspace
from flowbrake.console.inputs import command_input, read_id, read_json
from flowbrake.processors.definitions.platform import Platform
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.port import Json

DEFINING: Final = ("policy.set", "workflow.publish", "workflow.delete")
MAX_COMMANDS: Final = 100

router = APIRouter(tags=["define"])


class Written(BaseModel):
    id: str
    version: int
    definition: Json


class Definitions(BaseModel):
    workspace: str
    policy: Json = Field(description="The workspace's own, without the platform's defaults.")
    terms: Json = Field(description="The platform's `defaults` and `ceilings` for this workspace.")
    workflows: list[Written]


class DefinitionsList(BaseModel):
    items: list[Definitions]


class Answers(BaseModel):
    items: list[Output] = Field(description="In the order of the commands.")


@router.get("/definitions", response_model=DefinitionsList)
def read_definitions(
    console: ConsoleDep, reader: Annotated[Principal, allowed_to(Permission.READ, across=True)]
) -> Response:
    """What a plan or an export begins with. An operator who names no workspace gets all that have definitions."""
    history = console.history
    platform = Platform(LANGUAGE, history.platform(), is_stored=True)
    names = history.defined_workspaces() if reader.is_across else [reader.workspace]
    return reply({"items": [_definitions(history.of(name), platform) for name in names]})


def _definitions(workspace: Workspace, platform: Platform) -> Json:
    workflows = workspace.workflows().values()
    return {
        "workspace": workspace.name,
        "policy": workspace.policy(),
        "terms": platform.terms_for(workspace.name).written(),
        "workflows": [{"id": each.id, "version": each.version, "definition": each.definition} for each in workflows],
    }


_COMMANDS = {"type": "array", "items": Command.model_json_schema(), "maxItems": MAX_COMMANDS}


@router.post(
    "/definitions",
    response_model=Answers,
    responses=problems(400, 413, 503, 504),
    openapi_extra=json_body({"type": "object", "properties": {"commands": _COMMANDS}, "required": ["commands"]}),
)
async def change_definitions(
    request: Request, console: ConsoleDep, principal: Annotated[Principal, allowed_to(Permission.PUBLISH)]
) -> Response:
    """Several of `policy.set`, `workflow.publish` and `workflow.delete`, for one workspace, in order.

    If one isn't allowed, none is sent. The engine answers each on its own, and a repeated id gets its first answer.
    """
    commands = _read_commands(principal, read_json(await request.body()))
    inputs = {command["id"]: command_input(command) for command in commands}
    if len(inputs) < len(commands):
        raise Refused(422, "Each command needs an `id` of its own.", "commands")
    workspace, answers = console.history.of(principal.workspace), dict[str, Json]()

    def are_all_answered() -> bool:
        for id in inputs.keys() - answers.keys():
            if answer := workspace.answer(id, principal.source):
                answers[id] = answer
        return len(answers) == len(inputs)

    if not await asyncio.to_thread(are_all_answered):
        await console.link.send(principal.workspace, [each for id, each in inputs.items() if id not in answers])
        if not await console.news.wait(principal.workspace, are_all_answered, ANSWER_SECONDS):
            raise Refused(504, "The commands are stored, and take effect once a worker reads them.")
    return reply({"items": [answers[id] for id in inputs]})


def _read_commands(principal: Principal, body: Any) -> list[Json]:
    given = body.get("commands") if isinstance(body, dict) else None
    if not isinstance(given, list) or not all(isinstance(each, dict) for each in given):
        raise Refused(422, "`commands` must be a list of commands.", "commands")
    if len(given) > MAX_COMMANDS:
        raise Refused(413, f"`commands` may hold {MAX_COMMANDS}, and this one has {len(given):,}.", "commands")
    for each in (body, *given):
        principal.naming(each.get("workspace"))
    return [_read_command(principal, each, f"commands[{n}]") for n, each in enumerate(given)]


def _read_command(principal: Principal, given: Json, field: str) -> Json:
    if (kind := given.get("type")) not in DEFINING:
        raise Refused(422, f"`type` must be one of {', '.join(DEFINING)}.", f"{field}.type")
    principal.require(COMMAND_PERMISSIONS[str(kind)])
    if not isinstance(given.get("data"), dict):
        raise Refused(422, "`data` must be an object that holds the command's arguments.", f"{field}.data")
    id = str(uuid.uuid4()) if given.get("id") is None else read_id(given["id"], f"{field}.id")
    return {"id": id, "workspace": principal.workspace, "type": kind, "source": principal.source, "data": given["data"]}
