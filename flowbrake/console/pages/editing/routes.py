"""The editor's addresses. Its form works as it is, and `editor.js` sends the same form without leaving the page."""

from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Final, TypeVar

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError

from flowbrake.console.context import Reader, open_session, require_same_origin
from flowbrake.console.errors import Refused
from flowbrake.console.pages.editing.choices import Choice
from flowbrake.console.pages.editing.desk import Desk, Filled
from flowbrake.console.pages.editing.sheets import Address, Base, open_sheet
from flowbrake.console.pages.editing.typed import Mistaken
from flowbrake.console.pages.rendering import Visit, VisitDep, redirect, templates
from flowbrake.processors.language import workspace_schema

NO_ANSWER: Final = (
    "No worker has answered. A save is stored, and takes effect once one reads it; a review changes nothing."
)

AddressDep = Annotated[Address, Query()]
FilledDep = Annotated[Filled, Form()]
Hidden = TypeVar("Hidden", bound=BaseModel)


class _KeepsTheText(APIRoute):
    """A refused form, as after an ended sign-in, comes back with all that was typed."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def keep(request: Request) -> Response:
            try:
                return await handle(request)
            except Refused as refusal:
                if request.method != "POST" or not _is_from_our_page(request):
                    raise
                values = {"refusal": refusal, "form": await request.form(), "query": request.url.query}
                return HTMLResponse(templates.get_template("editing/kept.html").render(values), refusal.status)

        return keep


def _is_from_our_page(request: Request) -> bool:
    """Or another site could have its own text shown, above a field for a token."""
    with suppress(Refused):
        require_same_origin(request)
        return True
    return False


router = APIRouter(route_class=_KeepsTheText)


@router.get("/edit")
async def editor(visit: VisitDep, address: AddressDep) -> Response:
    return await (await _desk(visit, address, Filled())).page()


@router.post("/edit")
async def press(visit: VisitDep, address: AddressDep, form: FilledDep) -> Response:
    desk = await _desk(visit, address, form)
    try:
        return await (_save(visit, desk, _hidden(Choice, form.choice, "choice")) if form.choice else _do(desk, form))
    except Mistaken as error:
        return await desk.page(422, mistakes=error.mistakes)
    except Refused as refusal:
        return await desk.page(refusal.status, remark=NO_ANSWER if refusal.status == 504 else refusal.detail)


@router.post("/edit/check")
async def check(visit: VisitDep, address: AddressDep, form: FilledDep) -> Response:
    try:
        await (await _desk(visit, address, form)).read()
    except Mistaken as error:
        return JSONResponse([mistake._asdict() for mistake in error.mistakes])
    return JSONResponse([])


@router.post("/edit/sign-in")
def sign_in_again(request: Request, token: Annotated[str, Form()] = "") -> Response:
    """The browser then sends the same form to the editor."""
    require_same_origin(request)
    response = RedirectResponse(f"/edit?{request.url.query}", 307)
    open_session(request, response, token)
    return response


@router.get("/edit/schema")
def schema(_reader: Reader) -> Response:
    return Response(_schema(), media_type="application/json")


@cache
def _schema() -> bytes:
    return bytes(JSONResponse(workspace_schema()).body)


async def _desk(visit: Visit, address: Address, form: Filled) -> Desk:
    sheet = await run_in_threadpool(open_sheet, visit.workspace, address)
    if form.base:
        return Desk(visit, sheet, form.text, _hidden(Base, form.base, "base"), form.event)
    return Desk(visit, sheet, *await run_in_threadpool(sheet.opening))


def _hidden(model: type[Hidden], text: str, field: str) -> Hidden:
    try:
        return model.model_validate_json(text)
    except ValidationError as error:
        raise Refused(422, f"`{field}` is not as the page wrote it.", field) from error


async def _do(desk: Desk, form: Filled) -> Response:
    match form.do:
        case "review":
            return await desk.review()
        case "try" | "try_recent":
            desk.event = form.recent if form.do == "try_recent" else form.event
            return await desk.try_out()
        case "merge" | "overrule":
            return await desk.catch_up(merging=form.do == "merge")
        case "delete":
            return await desk.review_deletion()
    return await desk.page()


async def _save(visit: Visit, desk: Desk, choice: Choice) -> Response:
    answer = await desk.save(choice)
    if answer is None:
        return await desk.review("Nothing was saved, since the text has changed. This is its review.", 409)
    if answer["type"] == "command.accepted":
        response = redirect(desk.address_after(choice), answer=choice.id)
        if "x-editor" in visit.request.headers:  # a script can't see where a redirect leads without following it
            response.status_code = 200
        return response
    desk.sheet = await run_in_threadpool(desk.sheet.afresh)
    again = desk.review_deletion if choice.kind == "deleted" else desk.review
    return await again(f"Nothing was changed: {answer['data']['detail']}.", 409)
