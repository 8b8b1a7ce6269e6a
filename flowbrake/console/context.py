"""What a route is handed: the console, and who is asking."""

import asyncio
import uuid
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Final
from urllib.parse import parse_qs, urlencode, urlsplit

from fastapi import Depends, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from flowbrake.console.access import (
    COMMAND_PERMISSIONS,
    NO_WORKSPACE,
    PLATFORM_SET,
    WORKSPACE_DELETE,
    Permission,
    Principal,
)
from flowbrake.console.database import now
from flowbrake.console.eraser import Eraser
from flowbrake.console.errors import Elsewhere, Refused
from flowbrake.console.history import History
from flowbrake.console.history.tenants import Tenant
from flowbrake.console.inputs import check_platform, command_input, read_id
from flowbrake.console.links import Link
from flowbrake.console.news import News
from flowbrake.console.receipts import Receipts
from flowbrake.console.tokens import SESSION_SECONDS, Tokens
from flowbrake.processors.model.port import Json

ANSWER_SECONDS: Final = 30
SESSION_COOKIE: Final = "flowbrake_session"
TENANTS_PAGE: Final = "/tenants"


@dataclass(frozen=True)
class Console:
    history: History
    news: News
    tokens: Tokens
    receipts: Receipts
    link: Link
    eraser: Eraser
    public_url: str | None = None

    async def command(self, principal: Principal, document: Json) -> Json:
        """Authorises a command and sends it. Returns its `command.accepted` or `command.rejected`."""
        principal = principal.naming(document.get("workspace"))
        with self.eraser.expecting(principal.workspace, document):
            answer = await self._answer_to(principal, document)
            await self.eraser.wait_out(answer)
        return answer

    async def _answer_to(self, principal: Principal, document: Json) -> Json:
        command_type = document.get("type")
        if not isinstance(command_type, str) or command_type not in COMMAND_PERMISSIONS:
            raise Refused(422, f"`type` must be one of {', '.join(COMMAND_PERMISSIONS)}.", "type")
        principal.require(COMMAND_PERMISSIONS[command_type])
        arguments = document.get("data")
        if not isinstance(arguments, dict | None):
            raise Refused(422, "`data` must be an object that holds the command's arguments.", "data")
        command_id = str(uuid.uuid4()) if document.get("id") is None else read_id(document["id"], "id")
        if command_type == PLATFORM_SET:
            return await self.set_platform(principal, (arguments or {}).get("platform"))

        workspace, source = principal.within().workspace, principal.source
        first_answer = partial(self.history.of(workspace).answer, command_id, source)
        if answer := await asyncio.to_thread(first_answer):
            return answer
        arguments = arguments or {}
        if command_type == "workflow.publish" and not principal.may(Permission.PUBLISH):
            arguments = await self._as_draft(principal, arguments)
        command = {"id": command_id, "workspace": workspace, "type": command_type, "source": source, "data": arguments}
        await self.link.send(workspace, [command_input(command)])
        answer = await self.news.wait(workspace, first_answer, ANSWER_SECONDS)
        if answer and command_type == WORKSPACE_DELETE and answer["type"] == "command.accepted":
            await asyncio.to_thread(self.tokens.revoke_all, workspace, now())
        if answer:
            return answer
        raise Refused(
            504,
            "The command is stored, and takes effect once a worker reads it. "
            f"For its answer, send it again with the id {command_id}.",
        )

    async def set_platform(self, operator: Principal, platform: object) -> Json:
        """Returns once every partition has answered: with a rejection if there is one, or else the first answer."""
        operator.require(Permission.RUN_PLATFORM)
        sent = await self.link.send_platform(check_platform(platform), operator.source)
        entries = self.history.of(NO_WORKSPACE)
        answers = await self.news.wait(
            NO_WORKSPACE, lambda: [entries.answer(each, operator.source) for each in sent], ANSWER_SECONDS, all
        )
        given = [answer for answer in answers if answer]
        if len(given) < len(sent):
            raise Refused(
                504,
                f"The platform is stored, and {len(given)} of {len(sent)} partitions have it. "
                "Each of the others takes it once a worker reads it.",
            )
        return min(given, key=lambda answer: answer["type"] == "command.accepted")

    def tenants(self) -> list[Tenant]:
        """One that has no more than a token is listed too, so that a new tenant can be found."""
        return self.history.tenants.figures(now(), {token.workspace for token in self.tokens.live()})

    async def _as_draft(self, principal: Principal, arguments: Json) -> Json:
        """Pins the command to the version judged here, so that the engine rejects it if a publish gets in between."""
        definition = arguments.get("definition")
        if not isinstance(definition, dict):
            raise Refused(422, "`data.definition` must be an object.", "data.definition")
        if definition.get("status") != "draft":
            raise Refused(403, "This token may only save drafts: set `status` to `draft`.", "data.definition.status")
        workflow_id = read_id(definition.get("id"), "data.definition.id")
        current = await asyncio.to_thread(self.history.of(principal.workspace).workflow, workflow_id)
        if current and current.status != "draft":
            how = "published" if current.published else "in shadow"
            raise Refused(403, f"That workflow is {how}, so this token may not change it.", "data.definition.id")
        version = current.version if current else 0
        expected = arguments.get("expected_version")
        if expected is None:
            return {**arguments, "expected_version": version}
        # An older version is the engine's to reject. A later one could be published by the time this arrives.
        if type(expected) is not int or expected > version:
            raise Refused(409, f"`expected_version` is not the current version, {version}.", "data.expected_version")
        return arguments


async def console_of(request: Request) -> Console:
    console: Console = request.app.state.console
    return console


ConsoleDep = Annotated[Console, Depends(console_of)]

_bearer = HTTPBearer(auto_error=False, description="A token made by `flowbrake token create`.")


def require_same_origin(request: Request) -> None:
    """A browser sends our cookie with another site's request too, but it says where the request came from."""
    if site := request.headers.get("sec-fetch-site"):
        ours = site == "same-origin"
    else:
        # Browsers leave that header out over plain HTTP, unless the host is loopback.
        origin = request.headers.get("origin", "").partition("://")[2]
        public = urlsplit(request.app.state.console.public_url or "").netloc
        ours = bool(origin) and origin in (request.headers.get("host"), public)
    if not ours:
        raise Refused(403, "This request did not come from one of the console's own pages.")


async def signed_in(
    request: Request, console: ConsoleDep, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Principal:
    if bearer:
        principal = console.tokens.find(bearer.credentials)
    elif session := request.cookies.get(SESSION_COOKIE):
        principal = console.tokens.find_session(session)
    else:
        raise Refused(401, "This needs a token: sign in, or send `Authorization: Bearer TOKEN`.")
    if principal is None:
        raise Refused(401, "That token is unknown or revoked." if bearer else "Your session has ended: sign in again.")
    if not bearer and request.method not in ("GET", "HEAD"):
        require_same_origin(request)
    for named in request.query_params.getlist("workspace"):
        principal = principal.naming(named)
    if principal.is_across and not bearer:
        principal = principal.naming(_workspace_of_referrer(request))
    return principal


def _workspace_of_referrer(request: Request) -> str | None:
    """An operator's links and forms stay with the tenant of their page. A cookie would mix up two tabs' tenants."""
    query = request.headers.get("referer", "").partition("?")[2]
    return next(iter(parse_qs(query).get("workspace", ())), None)


def _name_workspace_in_address(request: Request, principal: Principal) -> None:
    """So that each of an operator's pages can be reloaded, shared, and be the referrer of the next."""
    if not principal.all_workspaces or "workspace" in request.query_params or request.url.path.startswith("/v1/"):
        return
    if not principal.is_across:
        query = urlencode([*request.query_params.multi_items(), ("workspace", principal.workspace)])
        raise Elsewhere(f"{request.url.path}?{query}")
    if request.method == "GET":
        raise Elsewhere(TENANTS_PAGE)


SignedIn = Annotated[Principal, Depends(signed_in)]


def allowed_to(permission: Permission, *, across: bool = False) -> object:
    """The principal is in one workspace. Only a route that says `across` may be handed one that `is_across`."""

    async def check(request: Request, principal: SignedIn) -> Principal:
        principal.require(permission)
        if across:
            return principal
        _name_workspace_in_address(request, principal)
        return principal.within()

    return Depends(check)


Reader = Annotated[Principal, allowed_to(Permission.READ)]
Owner = Annotated[Principal, allowed_to(Permission.MANAGE_TOKENS)]
Operator = Annotated[Principal, allowed_to(Permission.RUN_PLATFORM, across=True)]


def open_session(request: Request, response: Response, secret: str) -> Principal:
    """Trades a token for a session cookie on `response`."""
    console: Console = request.app.state.console
    principal = console.tokens.find(secret.strip())
    if principal is None:
        raise Refused(401, "That token is unknown or revoked.", "token")
    principal.require(Permission.READ)
    response.set_cookie(
        SESSION_COOKIE,
        console.tokens.open_session(principal),
        max_age=SESSION_SECONDS,
        httponly=True,
        samesite="lax",  # not strict, so that a link in an email opens signed in
        secure=request.url.scheme == "https" or (console.public_url or "").startswith("https:"),
    )
    return principal


def close_session(request: Request, response: Response) -> None:
    request.app.state.console.tokens.close_session(request.cookies.get(SESSION_COOKIE, ""))
    response.delete_cookie(SESSION_COOKIE)
