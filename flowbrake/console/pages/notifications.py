"""Notifications, each with the buttons that mend its matter while that still stands."""

from typing import Annotated, Final, NamedTuple

from fastapi import APIRouter, Form, Response

from flowbrake.console.pages.rendering import VisitDep, cursor, redirect
from flowbrake.console.pages.situation import Situation
from flowbrake.processors.model.port import Json

PAGE_SIZE: Final = 30

router = APIRouter()


class Notice(NamedTuple):
    id: str
    kind: str
    time: str
    data: Json
    repeated: bool
    """A newer notification on this page is about the same matter, and has the buttons."""


@router.get("/notifications")
def notifications(visit: VisitDep, before: str = "") -> Response:
    items = visit.workspace.latest_notifications(before=cursor(before, "before"), limit=PAGE_SIZE + 1).items
    notices = []
    matters: set[tuple[str, str | None]] = set()
    for item in items[:PAGE_SIZE]:
        event = item.event
        kind = event["type"].removeprefix("notification.")
        matter = (kind, event["data"].get("workflow"))
        notices.append(Notice(event["id"], kind, event["time"], event["data"], matter in matters))
        matters.add(matter)
    return visit.render(
        "notifications.html",
        notices=notices,
        situation=Situation(visit.workspace, visit.now),
        newest=items[0].cursor if items else 0,
        older=items[PAGE_SIZE - 1].cursor if len(items) > PAGE_SIZE else None,
    )


@router.post("/notifications/read")
def mark_read(visit: VisitDep, through: Annotated[str, Form()]) -> Response:
    """Only as far as the page showed, so that one that has come since stays unread."""
    seen = visit.workspace.latest_notifications(before=cursor(through, "through") + 1).items
    visit.console.receipts.mark_read(visit.workspace.name, [item.event["id"] for item in seen])
    return redirect("/notifications")
