"""The search box's results, and the pages of a party, a recipient and an event, to which only they lead."""

from typing import Annotated, Final

from fastapi import APIRouter, Query, Response

from flowbrake.console.history.failures import with_failures
from flowbrake.console.history.name_index import EVENT, PARTY
from flowbrake.console.pages.aimed import with_senders
from flowbrake.console.pages.rendering import Visit, VisitDep, cursor
from flowbrake.processors.model.limits import MAX_ID_LENGTH

PAGE_SIZE: Final = 25

router = APIRouter()

Id = Annotated[str, Query(min_length=1, max_length=MAX_ID_LENGTH)]


@router.get("/search")
def search(visit: VisitDep, q: Annotated[str, Query(max_length=MAX_ID_LENGTH)] = "", after: str = "") -> Response:
    found = visit.workspace.search.find(q, after=cursor(after, "after"))
    return visit.render("search.html", sought=q.strip(), found=found, paged=after)


@router.get("/party")
def party(visit: VisitDep, id: Id, before: str = "") -> Response:
    return _entries_naming(visit, PARTY, id, before)


@router.get("/recipient")
def recipient(visit: VisitDep, id: Id, before: str = "") -> Response:
    found = visit.workspace.search.steps_addressed_to(id, before=cursor(before, "before"), limit=PAGE_SIZE)
    steps = with_senders(visit.workspace, found.items)
    return visit.render("recipient.html", name=id, steps=steps, older=found.next, paged=before)


@router.get("/event")
def event(visit: VisitDep, id: Id, before: str = "") -> Response:
    return _entries_naming(visit, EVENT, id, before)


def _entries_naming(visit: Visit, role: str, name: str, before: str) -> Response:
    found = visit.workspace.search.entries_naming(role, name, before=cursor(before, "before"), limit=PAGE_SIZE)
    entries = with_failures(visit.workspace, [item.event for item in found.items])
    return visit.render("named.html", role=role, name=name, entries=entries, older=found.next, paged=before)
