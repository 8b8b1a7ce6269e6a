"""Sends a button's commands, and leads back to its page. They list what the page showed, so they cover nothing else."""

import asyncio
import uuid
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Final, NamedTuple

from fastapi import Response
from pydantic import BaseModel, Field

from flowbrake.console.access import COMMAND_PERMISSIONS
from flowbrake.console.history.log import MAX_CURSOR
from flowbrake.console.inputs import command_input, read_id
from flowbrake.console.pages.outcomes import CHANGED, UNANSWERED, Outcome
from flowbrake.console.pages.rendering import Visit, own_address, redirect
from flowbrake.processors.model.port import Json

LISTED_AT_ONCE: Final = 2500  # the engine stores what is left of a list after each slice
PATIENCE_SECONDS: Final = 10


class Action(BaseModel):
    id: str | None = None
    """The command's id, drawn with the form, so that a double click or a resent form acts once."""
    back: str = "/"
    shown: Annotated[int, Field(ge=0, lt=MAX_CURSOR)] = MAX_CURSOR - 1
    """How far the history reached when the page was drawn."""


class Order(NamedTuple):
    type: str
    arguments: Json


def in_lists(command: str, names: Sequence[str], **more: object) -> list[Order]:
    starts = range(0, len(names), LISTED_AT_ONCE)
    return [Order(command, {"executions": names[start : start + LISTED_AT_ONCE], **more}) for start in starts]


async def press(
    visit: Visit, form: Action, orders: Sequence[Order], *, main: int = 0, about: str = "", covered: int = 0
) -> Response:
    """With no orders, things have changed. The page gets the answer to the one at `main`, which has the form's id."""
    principal, console = visit.principal, visit.console
    for order in orders:
        principal.require(COMMAND_PERMISSIONS[order.type])
    id = read_id(form.id or uuid.uuid4().hex, "id")
    answer = partial(console.history.of(principal.workspace).answer, id, principal.source)
    if await asyncio.to_thread(answer):
        return redirect(form.back, **Outcome(id, about).query())
    if not orders:
        return redirect(form.back, outcome=CHANGED)

    envelope = {"workspace": principal.workspace, "source": principal.source}
    commands = [
        command_input({"id": id if n == main else f"{id}.{n}", **envelope, "type": type, "data": arguments})
        for n, (type, arguments) in enumerate(orders)
    ]
    for command in commands:
        await console.link.send(principal.workspace, [command])
    outcome = Outcome(id, about, str(covered or ""))
    if await console.news.wait(principal.workspace, answer, PATIENCE_SECONDS):
        return redirect(form.back, **outcome.query())
    visit.outcome = outcome._replace(outcome=UNANSWERED)
    return await asyncio.to_thread(visit.render, "unanswered.html", 504, here=own_address(form.back))
