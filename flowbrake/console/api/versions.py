"""A workflow's earlier versions."""

from contextlib import suppress
from typing import Annotated, Final

from fastapi import APIRouter, Path, Response
from pydantic import BaseModel

from flowbrake.console.api import reading
from flowbrake.console.api.shapes import problems, reply
from flowbrake.console.context import ConsoleDep, Reader
from flowbrake.console.errors import Refused
from flowbrake.processors.model.clock import format_time
from flowbrake.processors.model.port import Json

LATEST: Final = "latest"
MAX_DIGITS: Final = 18  # what SQLite's integers hold

router = APIRouter(tags=["read"])


class Version(BaseModel):
    id: str
    version: int
    changed: str
    initiated_by: str | None
    definition: Json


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
