"""What every page shares: the templates, the static files, and the visit that a page is drawn for."""

import uuid
from collections.abc import AsyncIterator
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Final
from urllib.parse import urlencode, urlsplit

from fastapi import APIRouter, Depends, Request
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from flowbrake.console.access import Permission
from flowbrake.console.context import ConsoleDep, Reader
from flowbrake.console.database import now
from flowbrake.console.errors import Refused
from flowbrake.console.history import BadCursor, parse_cursor
from flowbrake.console.history.describing import describe_condition, describe_trigger, name_trigger
from flowbrake.console.history.holds import BY_ITSELF
from flowbrake.console.pages import times, wording
from flowbrake.console.pages.outcomes import Outcome, obstacle_in
from flowbrake.processors.model.clock import format_duration

MAX_UNREAD_COUNTED: Final = 100
STATIC_FILES: Final = {path.name: path for path in (Path(__file__).parent / "static").iterdir()}

router = APIRouter()


def link(path: str, **query: object) -> str:
    """Ids travel in the query, where a slash or a dot has no meaning."""
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals.update(
    link=link,
    obstacle_in=obstacle_in,
    Permission=Permission,
    REASONS=wording.REASONS,
    HEADINGS=wording.HEADINGS,
    MODES=wording.MODES,
    NEVER_FOR_AN_ADMIN=BY_ITSELF,
    new_id=lambda: uuid.uuid4().hex,
)
templates.filters.update(
    number="{:,}".format,
    counted=wording.counted,
    moment=times.moment,
    prose=wording.prose,
    value=wording.value,
    setting=wording.setting,
    duration=format_duration,
    condition=describe_condition,
    trigger=describe_trigger,
    trigger_name=name_trigger,
)


def compile_templates() -> None:
    """Ahead of the first visit, which would otherwise wait for it."""
    for name in templates.list_templates():
        templates.get_template(name)


class Visit:
    """One signed-in request for a page, which sees only its token's workspace."""

    def __init__(self, request: Request, console: ConsoleDep, principal: Reader) -> None:
        self.request = request
        self.console = console
        self.principal = principal
        self.workspace = console.history.of(principal.workspace)
        self.now = now()
        self.outcome = Outcome.of(request.query_params)

    def unread(self) -> set[str]:
        newest = self.workspace.latest_notifications(limit=MAX_UNREAD_COUNTED).items
        return self.console.receipts.unread(self.principal, [item.event["id"] for item in newest])

    def render(self, template: str, status: int = 200, /, **values: object) -> HTMLResponse:
        # A button leads back here with its command's id, and the answer is read from the history.
        shared = {
            "principal": self.principal,
            "workspace": self.workspace,
            "now": self.now,
            "here": _address(self.request),
            "position": self.workspace.holds.position(),
            "behind": self.console.link.why_unready(),
            "unread": self.unread(),
            "breaker": self.workspace.breaker(),
            "answer": self.outcome.banner(self.workspace, self.principal.source),
            "answer_query": urlencode(self.outcome.query()),
        }
        return HTMLResponse(templates.get_template(template).render(shared | values), status)


async def _visiting(visit: Annotated[Visit, Depends()]) -> AsyncIterator[Visit]:
    """A page is drawn from one moment of the history, so that its buttons cover just what their counts say."""
    if visit.request.method != "GET":
        yield visit
        return
    with visit.workspace.snapshot() as visit.workspace:
        yield visit


VisitDep = Annotated[Visit, Depends(_visiting)]


def _address(request: Request) -> str:
    query = [each for each in request.query_params.multi_items() if each[0] not in (*Outcome._fields, "token")]
    return f"{request.url.path}?{urlencode(query)}" if query else request.url.path


def cursor(text: str, field: str) -> int:
    try:
        return parse_cursor(text)
    except BadCursor as error:
        raise Refused(422, f"`{field}` is not a place in this list: go back to its first page.", field) from error


def own_address(back: str) -> str:
    """Anything that could lead out of the console leads home."""
    ours = back.startswith("/") and not back.startswith("//") and "\\" not in back and back.isprintable()
    return back if ours else "/"


def redirect(back: str, **query: str) -> RedirectResponse:
    target = urlsplit(own_address(back))
    joined = "&".join(filter(None, (target.query, urlencode(query))))
    return RedirectResponse(f"{target.path}?{joined}" if joined else target.path, 303)


def sign_in_page(back: str, problem: str | None = None, status: int = 200) -> HTMLResponse:
    return HTMLResponse(templates.get_template("sign_in.html").render(back=back, problem=problem), status)


def _page_of_form(request: Request) -> str:
    """The referrer, unless that was itself the reply to a form."""
    page = "/" + request.headers.get("referer", "").partition("://")[2].partition("/")[2]
    return "/" if page.startswith(("/actions/", "/tokens/")) else page


def error_page(request: Request, status: int, detail: str) -> HTMLResponse:
    if status == 401:
        brought_something = request.cookies or "authorization" in request.headers
        back = _address(request) if request.method == "GET" else _page_of_form(request)
        return sign_in_page(back, detail if brought_something else None, status)
    page = templates.get_template("error.html").render(heading=HTTPStatus(status).phrase, detail=detail)
    return HTMLResponse(page, status)


@router.get("/banners")
def banners(visit: VisitDep, section: str = "", on: str = "/") -> HTMLResponse:
    return visit.render("banners.html", section=section, here=on)


@router.get("/static/{name}")
def static_file(name: str) -> FileResponse:
    if name not in STATIC_FILES:
        raise Refused(404, "There is no such file.")
    return FileResponse(STATIC_FILES[name], headers={"cache-control": "max-age=600"})
