"""Notifications, each with the buttons that mend its matter while that still stands."""

from typing import Annotated, Final

from fastapi import APIRouter, Form, Response

from flowbrake.console.pages.notices import Notice
from flowbrake.console.pages.rendering import VisitDep, cursor, redirect
from flowbrake.console.pages.situation import Situation

PAGE_SIZE: Final = 30

router = APIRouter()


@router.get("/notifications")
def notifications(visit: VisitDep, before: str = "") -> Response:
    items = visit.workspace.latest_notifications(before=cursor(before, "before"), limit=PAGE_SIZE + 1).items
    situation = Situation(visit.workspace, visit.now)
    notices = [Notice(item, situation) for item in items[:PAGE_SIZE]]
    return visit.render(
        "notifications.html",
        notices=notices,
        newest_of={notice.matter: notice.id for notice in reversed(notices)},
        situation=situation,
        newest=items[0].cursor if items else 0,
        older=items[PAGE_SIZE - 1].cursor if len(items) > PAGE_SIZE else None,
    )


@router.post("/notifications/read")
def mark_read(visit: VisitDep, through: Annotated[str, Form()]) -> Response:
    """Only as far as the page showed, so that one that has come since stays unread."""
    seen = visit.workspace.latest_notifications(before=cursor(through, "through") + 1).items
    visit.console.receipts.mark_read(visit.workspace.name, [item.event["id"] for item in seen])
    return redirect("/notifications")
