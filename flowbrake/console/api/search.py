"""The route that finds things by any part of their names."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from flowbrake.console import history
from flowbrake.console.api.shapes import reply
from flowbrake.console.context import ConsoleDep, Reader
from flowbrake.console.errors import Refused
from flowbrake.processors.model.limits import MAX_ID_LENGTH

router = APIRouter(tags=["read"])

Kind = Literal["record", "party", "recipient", "event", "execution"]


class Match(BaseModel):
    kind: Kind
    id: str


class Matches(BaseModel):
    items: list[Match] = Field(description="By kind. In each, whole matches come first, and then the latest.")
    too_many: list[Kind] = Field(description="The kinds that have more than `limit`: give more of the name.")
    next: str | None = Field(description="Set if time ran out before the oldest entries. Pass it as `after` to go on.")


@router.get("/search", response_model=Matches)
def search(
    console: ConsoleDep,
    reader: Reader,
    q: Annotated[str, Query(min_length=1, max_length=MAX_ID_LENGTH, description="Any part, in any letter case.")],
    limit: Annotated[int, Query(ge=1, le=1000, description="For each kind.")] = 20,
    after: Annotated[str | None, Query(description="The `next` of an earlier reply.")] = None,
) -> Response:
    """The records, parties, recipients, events and executions in the history whose names have this text."""
    try:
        found = console.history.of(reader.workspace).search.find(q, after=history.parse_cursor(after), limit=limit)
    except history.BadCursor as error:
        raise Refused(422, f"`after` {error}.", "after") from None
    items = [{"kind": kind, "id": name} for kind, names in found.names.items() for name in names]
    return reply({"items": items, "too_many": found.too_many, "next": found.next and str(found.next)})
