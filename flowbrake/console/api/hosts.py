"""Routes that a host reads from. A token for all workspaces reads across them, unless it names one."""

import asyncio
import hashlib
from dataclasses import replace
from typing import Annotated, Final

import orjson
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field

from flowbrake.console.access import Permission, Principal
from flowbrake.console.api.reading import MAX_PAGE_ITEMS, MAX_WAIT_SECONDS, Paging, paging
from flowbrake.console.api.shapes import Page, reply
from flowbrake.console.context import ConsoleDep, allowed_to
from flowbrake.processors.model.port import Json

LATEST: Final = "latest"

router = APIRouter(tags=["read"])

Host = Annotated[Principal, allowed_to(Permission.READ_STEPS, across=True)]


class StepPage(Page):
    cursors: list[str] | None = Field(None, description="If asked for: the cursor after each item.")


class Pause(BaseModel):
    workspace: str
    workflow: str | None = Field(description="Null for the whole workspace.")
    paused: bool = Field(description="Whether its steps should wait.")
    discarded_before: str | None = Field(description="Its steps with an earlier `time` should not be carried out.")


class Pauses(BaseModel):
    items: list[Pause] = Field(description="All that hold now.")
    next: str = Field(description="Pass it as `after` to wait for a change.")


async def step_paging(
    request: Request,
    console: ConsoleDep,
    after: Annotated[
        str | None, Query(description="The `next` of an earlier reply, or `latest`; else from the oldest.")
    ] = None,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_ITEMS)] = 1000,
    wait: Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for a first item.")] = 0,
) -> Paging:
    if after != LATEST:
        return await paging(request, after, limit, wait)
    return replace(
        await paging(request, None, limit, wait), after=await asyncio.to_thread(console.history.hosts.latest)
    )


@router.get("/steps", response_model=StepPage)
async def read_steps(
    console: ConsoleDep,
    host: Host,
    paging: Annotated[Paging, Depends(step_paging)],
    cursors: Annotated[bool, Query(description="Also give each item's cursor.")] = False,
) -> Response:
    """The step executions that the host must carry out, of both priorities. Reading removes none."""
    read = console.history.hosts.all_steps if host.is_across else console.history.of(host.workspace).steps
    return await paging.page(console, host, read, cursors=cursors)


@router.get("/pauses", response_model=Pauses)
async def read_pauses(
    request: Request,
    console: ConsoleDep,
    host: Host,
    after: Annotated[str | None, Query(description="The `next` of an earlier reply.")] = None,
    wait: Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for a change.")] = 0,
) -> Response:
    """The workspaces and workflows whose steps a host should keep back, or drop."""

    def read() -> Json:
        items = console.history.hosts.pauses(None if host.is_across else host.workspace)
        return {"items": items, "next": hashlib.sha256(orjson.dumps(items)).hexdigest()[:32]}

    waiting = await paging(request, wait=wait)
    return reply(await waiting.poll(console, host, read, lambda state: state["next"] != after))
