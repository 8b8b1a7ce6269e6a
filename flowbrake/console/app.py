"""The web application: its routes, and how a refusal looks to a program and to a person."""

from collections.abc import Mapping
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from flowbrake.console import api, pages
from flowbrake.console.api.shapes import problems, reply
from flowbrake.console.bodies import LargeBodies
from flowbrake.console.context import Console
from flowbrake.console.errors import Elsewhere, Refused
from flowbrake.console.middleware import BodyLimit, SecurityHeaders
from flowbrake.console.shares import Shares


def create_app(console: Console, client_timeout: float, max_connections: int) -> ASGIApp:
    app = FastAPI(
        title="Flowbrake",
        summary="Post events, send commands, and read step executions and the reason for each decision.",
        version=version("flowbrake"),
        # FastAPI's own documentation pages load scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={
            Refused: _refused,
            Elsewhere: _elsewhere,
            RequestValidationError: _invalid,
            HTTPException: _http_error,
            ClientDisconnect: _cut_short,
        },
    )
    app.state.console = console
    app.state.long_polls = Shares(max_connections * 9 // 10)  # the rest stay free for requests that end at once

    @app.get("/healthz", tags=["health"])
    async def health() -> dict[str, str]:
        """Needs no token. The process exits if it can no longer keep its history, so it need not be restarted."""
        return {"status": "ok"}

    @app.get("/readyz", tags=["health"], response_model=dict[str, str], responses=problems(503))
    async def readiness() -> Response:
        """Needs no token. 503, with the reason, while events can't be taken or the history can't keep up to date."""
        reason = console.link.why_unready()
        return reply({"detail": reason, "field": None}, 503) if reason else reply({"status": "ok"})

    app.include_router(api.router)
    app.include_router(pages.router, include_in_schema=False)
    return SecurityHeaders(BodyLimit(LargeBodies(app, console.tokens, client_timeout)))


async def _refused(request: Request, refusal: Refused, headers: Mapping[str, str] | None = None) -> Response:
    if request.url.path.startswith("/v1/"):
        response = reply({"detail": refusal.detail, "field": refusal.field}, refusal.status)
    else:
        response = pages.error_page(request, refusal.status, refusal.detail)
    response.headers.update(headers or {})
    if response.status_code == 401:
        response.headers["www-authenticate"] = "Bearer"
    return response


async def _elsewhere(_request: Request, elsewhere: Elsewhere) -> Response:
    return RedirectResponse(elsewhere.address, 307)  # a form is sent again as it was


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return await _refused(request, Refused(400, f"The body is not JSON: {first['ctx']['error']}.", "body"))
    field = ".".join(map(str, first["loc"][1:])) or "body"
    return await _refused(request, Refused(422, f"`{field}`: {first['msg']}.", field))


async def _http_error(request: Request, error: HTTPException) -> Response:
    field = "body" if error.status_code == 413 else None
    return await _refused(request, Refused(error.status_code, error.detail, field), error.headers)


async def _cut_short(request: Request, _error: ClientDisconnect) -> Response:
    return await _refused(request, Refused(400, "The body was cut short.", "body"))
