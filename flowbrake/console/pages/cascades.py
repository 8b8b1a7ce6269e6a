"""A cascade as a tree. One that is too large for a page still shows what the reader came for."""

from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

from fastapi import APIRouter, Response

from flowbrake.console.errors import Refused
from flowbrake.console.history import Item, LogFilter, Workspace
from flowbrake.console.history.failures import with_failures
from flowbrake.console.history.loops import LOOPS
from flowbrake.console.pages.rendering import VisitDep, cursor
from flowbrake.processors.model.port import Json

MAX_ENTRIES: Final = 1000
MAX_CAUSES: Final = 60

router = APIRouter()


class Branch(NamedTuple):
    entry: Json
    children: list["Branch"]


@router.get("/cascade")
def cascade(visit: VisitDep, id: str, execution: str = "", after: str = "") -> Response:
    workspace, wanted = visit.workspace, LogFilter(cascade=id, shadow=None)
    page = workspace.log(wanted, after=cursor(after, "after"), limit=MAX_ENTRIES) if id else None
    if not (page and page.items):
        raise Refused(404, "The log has no such cascade. It may be older than the log is kept.")
    has_more = bool(workspace.log(wanted, after=page.next, limit=1).items)
    is_partial = has_more or bool(after)
    chain = _chain(workspace, id, execution or _first_refusal(workspace, id)) if is_partial else []

    def rows(items: list[Item]) -> list[Branch | None]:
        return list(_walk(_tree(with_failures(workspace, [item.event for item in items]))))

    return visit.render(
        "cascade.html",
        id=id,
        chosen=execution,
        rows=rows(page.items),
        chain=rows(chain),
        is_partial=is_partial,
        paged=bool(after),
        later=page.next if has_more else None,
    )


def _first_refusal(workspace: Workspace, cascade: str) -> str:
    items = workspace.log(LogFilter(cascade=cascade, reason=LOOPS, shadow=None), limit=1).items
    return items[0].event["data"]["execution"] if items else ""


def _chain(workspace: Workspace, cascade: str, execution: str | None) -> list[Item]:
    """The last entry of each of its causes, and then its own."""
    chain: list[Item] = []
    while execution and len(chain) <= MAX_CAUSES:
        wanted = LogFilter(execution=execution, cascade=cascade, shadow=None)
        if not (items := workspace.latest_log(wanted, limit=1).items):
            break
        chain.insert(0, items[0])
        execution = items[0].event["data"].get("parent")
    return chain


def _tree(entries: Iterable[Json]) -> list[Branch]:
    """Each execution as it last stood, under the one that caused it."""
    latest = {entry["data"]["execution"]: entry for entry in entries}
    branches = {execution: Branch(entry, []) for execution, entry in latest.items()}
    roots: list[Branch] = []
    for branch in branches.values():
        parent = branches.get(branch.entry["data"].get("parent"))
        (parent.children if parent else roots).append(branch)
    return roots


def _walk(roots: list[Branch]) -> Iterator[Branch | None]:
    """Each branch as it opens, and None as it closes. No recursion: with `max_depth` off, a chain can be any length."""
    ahead: list[Branch | None] = list(reversed(roots))
    while ahead:
        branch = ahead.pop()
        yield branch
        if branch:
            ahead += [None, *reversed(branch.children)]
