"""Routes that carry input to the engine. They read the body themselves, after the token has been checked."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Request, Response

from flowbrake.console.access import Permission, Principal
from flowbrake.console.api.shapes import Accepted, Command, Event, Output, json_body, problems, reply
from flowbrake.console.context import ConsoleDep, SignedIn, allowed_to
from flowbrake.console.errors import Refused
from flowbrake.console.inputs import MAX_EVENTS, event_inputs, read_events, read_json

router = APIRouter(tags=["send"])

_EVENT = Event.model_json_schema()


@router.post(
    "/events",
    status_code=202,
    response_model=Accepted,
    responses=problems(400, 413, 503),
    openapi_extra=json_body({"oneOf": [_EVENT, {"type": "array", "items": _EVENT, "maxItems": MAX_EVENTS}]}),
)
async def post_events(
    request: Request,
    console: ConsoleDep,
    principal: Annotated[Principal, allowed_to(Permission.POST_EVENTS, across=True)],
) -> Response:
    """One event or a list. The reply comes once they are durable. If one is bad, none is taken.

    With `ce-*` headers, it is one CloudEvent in binary mode, and the body is its `data`. With a token for all
    workspaces each event names its own, and a list may mix them.
    """
    inputs = event_inputs(principal, read_events(request.headers.raw, await request.body()))
    await asyncio.gather(*(console.link.send(workspace, own) for workspace, own in inputs.items()))
    return reply({"accepted": sum(map(len, inputs.values()))}, 202)


@router.post(
    "/commands",
    response_model=Output,
    responses=problems(400, 409, 413, 503, 504),
    openapi_extra=json_body(Command.model_json_schema()),
)
async def post_command(request: Request, console: ConsoleDep, principal: SignedIn) -> Response:
    """One command. The reply is its answer from the log: `command.accepted` or `command.rejected`."""
    if not principal.may_command:
        raise Refused(403, f"This {principal.role} token may not send commands.")
    document = read_json(await request.body())
    if not isinstance(document, dict):
        raise Refused(422, "The body must be one command, as a JSON object.", "body")
    return reply(await console.command(principal, document))
