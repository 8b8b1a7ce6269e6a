"""The button that erases a record or a party."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel, Json

from flowbrake.console.eraser import RECORD_ERASE
from flowbrake.console.pages.rendering import VisitDep, redirect

router = APIRouter()


class Erase(BaseModel):
    id: str | None = None
    by: Literal["subject", "party"]
    name: Json[str]
    """As JSON, since a form's own fields don't keep a line break in an id as it is."""


@router.post("/actions/erase")
async def erase(visit: VisitDep, form: Annotated[Erase, Form()]) -> Response:
    """It leads to the log, since the page that it came from has the name in its address."""
    command = {"id": form.id, "type": RECORD_ERASE, "data": {form.by: form.name}}
    answer = await visit.console.command(visit.principal, command)
    return redirect("/log", answer=answer["data"]["command"])
