"""Notifications, each with the buttons that mend its matter while that still stands."""

from typing import Annotated, Final

from fastapi import APIRouter, Form, Response

from flowbrake.console.history import Item, Workspace
from flowbrake.console.pages.alarms import Alarms
from flowbrake.console.pages.notices import Notice
from flowbrake.console.pages.rendering import VisitDep, cursor, redirect
from flowbrake.console.pages.situation import Situation

PAGE_SIZE: Final = 30
MAX_SEARCHED: Final = 5000
MARKED_AT_ONCE: Final = 1000

router = APIRouter()


@router.get("/notifications")
def notifications(visit: VisitDep, before: str = "", id: str = "") -> Response:
    """An email's link gives an `id`, since later notifications may have pushed that one off the first page."""
    linked = _linked(visit.workspace, id) if id else []
    items = linked or visit.workspace.latest_notifications(before=cursor(before, "before"), limit=PAGE_SIZE + 1).items
    situation = Situation(visit.workspace, visit.now)
    notices = [Notice(item, situation) for item in items[:PAGE_SIZE]]
    on_earlier_pages = Alarms(situation).newest if before else {}
    newest = {notice.matter: notice for notice in reversed(notices)} | on_earlier_pages
    return visit.render(
        "notifications.html",
        notices=notices,
        newest_of={matter: notice.id for matter, notice in newest.items()},
        new=visit.console.receipts.unread(visit.principal, [notice.id for notice in notices]),
        situation=situation,
        is_linked=bool(linked),
        older=items[PAGE_SIZE - 1].cursor if len(items) > PAGE_SIZE else None,
    )


def _linked(workspace: Workspace, id: str) -> list[Item]:
    items = workspace.latest_notifications(limit=MAX_SEARCHED).items
    return [item for item in items if id in item.body.decode() and item.event["id"] == id]


@router.post("/notifications/read")
def mark_read(visit: VisitDep, through: Annotated[str, Form()]) -> Response:
    """On every page, but only as far as there were any when it was drawn: one that has come since stays unread."""
    before = cursor(through, "through") + 1
    while (page := visit.workspace.latest_notifications(before=before, limit=MARKED_AT_ONCE)).items:
        visit.console.receipts.mark_read(visit.principal, [item.event["id"] for item in page.items])
        before = page.next
    return redirect("/notifications")
