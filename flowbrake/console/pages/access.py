"""Signing in and out, and an owner's tokens."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel

from flowbrake.console.access import Grant, Role
from flowbrake.console.context import Owner, close_session, open_session, require_same_origin
from flowbrake.console.errors import Refused
from flowbrake.console.pages.rendering import Visit, VisitDep, redirect, sign_in_page

router = APIRouter()


@router.get("/sign-in")
def sign_in_by_link(request: Request, token: str = "", back: str = "/") -> Response:
    return _sign_in(request, token, back) if token else sign_in_page(back)


@router.post("/sign-in")
def sign_in(request: Request, token: Annotated[str, Form()] = "", back: Annotated[str, Form()] = "/") -> Response:
    require_same_origin(request)
    return _sign_in(request, token, back)


def _sign_in(request: Request, token: str, back: str) -> Response:
    response = redirect(back)
    try:
        open_session(request, response, token)
    except Refused as refusal:
        return sign_in_page(back, refusal.detail, refusal.status)
    return response


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    require_same_origin(request)
    response = redirect("/sign-in")
    close_session(request, response)
    return response


class NewToken(BaseModel):
    role: Role
    name: str = ""
    grants: list[Grant] = []
    request: str = ""
    """Drawn with the form, so that a double click or a reload makes no second token."""


@router.get("/tokens")
def tokens(visit: VisitDep, _owner: Owner) -> Response:
    return _tokens_page(visit)


@router.post("/tokens")
def create_token(visit: VisitDep, owner: Owner, form: Annotated[NewToken, Form()]) -> Response:
    try:
        _, secret = visit.console.tokens.create(owner.workspace, form.role, form.grants, form.name, form.request)
    except Refused as refusal:
        if refusal.field == "request":
            return _tokens_page(visit, refusal.status, notice=refusal.detail)
        return _tokens_page(visit, refusal.status, form=form, problem=refusal.detail)
    return _tokens_page(visit, secret=secret)


@router.post("/tokens/revoke")
def revoke_token(visit: VisitDep, owner: Owner, token: Annotated[str, Form()]) -> Response:
    try:
        if visit.console.tokens.revoke_for(owner, token):
            return redirect("/tokens")
    except Refused as refusal:
        return _tokens_page(visit, refusal.status, notice=refusal.detail)
    return _tokens_page(visit, 404, notice="This workspace has no such token. It may have been revoked already.")


def _tokens_page(visit: Visit, status: int = 200, **values: object) -> Response:
    live = visit.console.tokens.live(visit.workspace.name)
    blank = {"form": NewToken(role=Role.AGENT), "secret": None, "problem": None, "notice": None}
    return visit.render("tokens.html", status, tokens=live, grants=list(Grant), **blank | values)
