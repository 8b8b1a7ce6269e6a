"""The log, and the ways into it: by execution, by cascade, by record, and by asking why."""

from typing import Final, Literal

from fastapi import APIRouter, Response

from flowbrake.console.errors import Refused
from flowbrake.console.history import LogFilter, explain
from flowbrake.console.history.failures import with_failures
from flowbrake.console.history.loops import LOOPS
from flowbrake.console.history.rollups import RESULT_FAILED
from flowbrake.console.pages import cascades
from flowbrake.console.pages.aimed import aimed_at
from flowbrake.console.pages.rendering import Visit, VisitDep, cursor
from flowbrake.console.pages.story import Story
from flowbrake.processors.executions.states import PARKED
from flowbrake.processors.model.port import Json

PAGE_SIZE: Final = 50
MAX_EXECUTION_ENTRIES: Final = 200
MAX_REVIEWED: Final = 2000

router = APIRouter()
router.include_router(cascades.router)


@router.get("/log")
def log(
    visit: VisitDep,
    workflow: str = "",
    subject: str = "",
    status: str = "",
    reason: str = "",
    unfinished: bool = False,
    failed_steps: bool = False,
    shadow: bool | Literal[""] = "",
    before: str = "",
) -> Response:
    type = RESULT_FAILED if failed_steps else None
    wanted = LogFilter(
        workflow, subject.strip(), status, reason, type, unfinished=unfinished, shadow=None if shadow == "" else shadow
    )
    choices = {column: visit.workspace.seen(column) for column in ("workflow", "status", "reason")}
    return visit.render("log.html", wanted=wanted, choices=choices, **_page(visit, wanted, before))


@router.get("/record")
def record(visit: VisitDep, subject: str, before: str = "", aimed_before: str = "") -> Response:
    if not subject:
        raise Refused(422, "`subject` must name a record, such as deal:42.", "subject")
    aimed = aimed_at(visit.workspace, subject, cursor(aimed_before, "aimed_before"))
    return visit.render(
        "record.html", subject=subject, **aimed, **_page(visit, LogFilter(subject=subject, timeline=True), before)
    )


def _page(visit: Visit, wanted: LogFilter, before: str) -> Json:
    items = visit.workspace.latest_log(wanted, before=cursor(before, "before"), limit=PAGE_SIZE).items
    more = bool(items) and visit.workspace.latest_log(wanted, before=items[-1].cursor, limit=1).items
    subjects = visit.workspace.filed_under(items)
    events = [item.event | {"subject": subject} for item, subject in zip(items, subjects, strict=True)]
    entries = with_failures(visit.workspace, events)
    return {"entries": entries, "older": items[-1].cursor if more else None, "paged": before}


@router.get("/execution")
def execution(visit: VisitDep, id: str) -> Response:
    wanted = LogFilter(execution=id, executions_only=True, shadow=None)
    items = visit.workspace.latest_log(wanted, limit=MAX_EXECUTION_ENTRIES).items if id else []
    if not items:
        raise Refused(404, "The log has no such execution. It may be older than the log is kept.")
    entries = with_failures(visit.workspace, [item.event for item in reversed(items)])
    story, last = Story(visit.workspace, entries), entries[-1]["data"]
    return visit.render(
        "execution.html",
        entries=entries,
        story=story,
        first=entries[0] if story.is_whole else visit.workspace.log(wanted, limit=1).items[0].event,
        unfinished=last["status"] in PARKED and not last.get("shadow"),
    )


@router.get("/review")
def review(visit: VisitDep) -> Response:
    """Gathered by workflow, since one loop stops the same start on record after record."""
    items = visit.workspace.latest_log(LogFilter(reason=LOOPS), limit=MAX_REVIEWED).items
    groups: dict[tuple[str, str], list[Json]] = {}
    for entry in (item.event for item in items):
        groups.setdefault((entry["data"]["workflow"], entry["data"]["reason"]), []).append(entry)
    return visit.render("review.html", groups=groups, reviewed=len(items), truncated=len(items) == MAX_REVIEWED)


@router.get("/explain")
def why(visit: VisitDep, workflow: str = "", subject: str = "") -> Response:
    subject = subject.strip()
    return visit.render(
        "explain.html",
        workflow=workflow,
        subject=subject,
        choices=visit.workspace.seen("workflow"),
        state=visit.workspace.workflow(workflow),
        unfinished=visit.workspace.count_unfinished(workflow, subject),
        explanation=explain(visit.workspace, workflow, subject) if workflow and subject else None,
    )
