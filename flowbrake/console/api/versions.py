"""Routes that give definitions as they were written: a workflow's earlier versions, and whole workspaces."""

from contextlib import suppress
from typing import Annotated, Final

from fastapi import APIRouter, Path, Response
from pydantic import BaseModel, Field

from flowbrake.console.access import Permission, Principal
from flowbrake.console.api import reading
from flowbrake.console.api.shapes import problems, reply
from flowbrake.console.context import ConsoleDep, Reader, allowed_to
from flowbrake.console.errors import Refused
from flowbrake.console.history import Workspace
from flowbrake.processors.definitions.platform import Platform
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.clock import format_time
from flowbrake.processors.model.port import Json

LATEST: Final = "latest"
MAX_DIGITS: Final = 18  # what SQLite's integers hold

router = APIRouter(tags=["read"])


class Written(BaseModel):
    id: str
    version: int
    definition: Json


class Version(Written):
    changed: str
    initiated_by: str | None


class Definitions(BaseModel):
    workspace: str
    policy: Json = Field(description="The workspace's own, without the platform's defaults.")
    terms: Json = Field(description="The platform's `defaults` and `ceilings` for this workspace.")
    workflows: list[Written]


class DefinitionsList(BaseModel):
    items: list[Definitions]


@router.get("/workflows/{workflow:path}/versions/{version}", response_model=Version, responses=problems(404))
def read_version(
    console: ConsoleDep, reader: Reader, workflow: str, version: Annotated[str, Path(description="Or `latest`.")]
) -> Response:
    """One version of a workflow, also of a deleted one. The last ten are kept, and older ones as long as the log."""
    with suppress(Refused):  # an id may itself look like this address, and then the address is that workflow's
        return reading.read_workflow(console, reader, f"{workflow}/versions/{version}")
    workspace, found = console.history.of(reader.workspace), None
    if version == LATEST:
        found = next(iter(workspace.versions(workflow, 1)), None)
    elif version.isdecimal() and len(version) <= MAX_DIGITS:
        found = workspace.version(workflow, int(version))
    if found is None:
        raise Refused(404, "This workspace keeps no such version of a workflow with that id.", "version")
    said = {"changed": format_time(found.time), "initiated_by": found.author}
    return reply({"id": workflow, "version": found.version, **said, "definition": found.definition})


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
