"""Lets an hourly cap that is `auto` follow the workflow's own honest peaks.

Such a cap is three times the busiest hour of the last four weeks. Today's hours count for less, so that a runaway which
grows slowly can't lift its own cap far. Released work, a day with a flood or a loop, and one busy party teach nothing.
"""

from typing import Final, NotRequired, TypedDict

from flowbrake.processors.executions import outputs
from flowbrake.processors.model.limits import DAY, HOUR
from flowbrake.processors.workspaces.timers import Timer
from flowbrake.processors.workspaces.workspace import LEARNED, Deployed, Workspace

FLOORS: Final = {"email": 100, "notification": 200, "webhook": 500, "update": 1000, "message": 1000}
LOWEST_FLOOR: Final = min(FLOORS.values())
HEADROOM: Final = 3
HEADROOM_TODAY: Final = 2
DAYS: Final = 28
FEWEST_PARTIES: Final = 4  # that it takes to raise a cap


class Peaks(TypedDict):
    hour: int
    count: int
    """Of that hour."""
    days: dict[str, int]
    """The busiest hour of each day before it, where that could raise the cap."""
    distrusted: int
    """The last day that teaches nothing."""
    cap: int
    review_at: NotRequired[int]
    """When its oldest peak stops counting."""


REVIEW: Final = Timer[str]("review_caps")
"""About a workflow. It may have gone idle, and the log must still tell when its caps fall."""


def _cap(days: dict[str, int], today: int, floor: int) -> int:
    earlier = max([floor, *[HEADROOM * peak for day, peak in days.items() if int(day) < today]])
    return max(earlier, min(HEADROOM_TODAY * days.get(str(today), 0), HEADROOM * earlier))


def _row(ws: Workspace, workflow: Deployed) -> dict[str, Peaks]:
    if workflow.learned.has_run_out(ws, ws.now):
        workflow.learned.empty(ws)
    return workflow.learned.edit(ws)


def _bring_up_to_date(ws: Workspace, workflow: Deployed, row: dict[str, Peaks], kind: str) -> None:
    peaks, today, floor = row[kind], ws.now // DAY, FLOORS[kind]
    day, days = peaks["hour"] * HOUR // DAY, peaks["days"]
    if HEADROOM * peaks["count"] > floor and day > peaks["distrusted"]:
        days[str(day)] = max(days.get(str(day), 0), peaks["count"])
    peaks["days"] = {day: peak for day, peak in days.items() if today - int(day) <= DAYS}
    peaks["hour"], peaks["count"] = ws.now // HOUR, 0
    before, peaks["cap"] = peaks["cap"], _cap(peaks["days"], today, floor)
    if peaks["cap"] > floor and peaks.get("review_at", 0) <= ws.now:
        peaks["review_at"] = (min([int(day) for day in peaks["days"]]) + DAYS + 1) * DAY
        REVIEW.set(ws, peaks["review_at"], workflow.id)
    _keep(ws, workflow, peaks)
    if peaks["cap"] != before:
        learned = {kind: row[kind]["cap"] for kind in FLOORS if kind in row}
        data = {"workflow": workflow.id, "hourly_caps": learned}
        outputs.change(ws, "workflow.caps_learned", data, f"caps/{workflow.id}")


def _keep(ws: Workspace, workflow: Deployed, peaks: Peaks) -> None:
    may_teach = bool(peaks["days"]) or HEADROOM * peaks["count"] > LOWEST_FLOOR
    workflow.learned.keep(ws, ws.now + (DAYS + 1 if may_teach else 1) * DAY)


def learned_cap(ws: Workspace, workflow: Deployed, kind: str) -> int:
    row = _row(ws, workflow)
    peaks = row.get(kind)
    if peaks is None:
        return FLOORS[kind]
    if peaks["hour"] < ws.now // HOUR:
        _bring_up_to_date(ws, workflow, row, kind)
    return peaks["cap"]


def review(ws: Workspace, name: str) -> None:
    if (workflow := ws.workflows.get(name)) is not None:
        for kind in FLOORS:
            learned_cap(ws, workflow, kind)


def distrust_today(ws: Workspace, workflow: Deployed) -> None:
    row, since = _row(ws, workflow), (ws.now - HOUR) // DAY
    for kind in FLOORS:
        if (peaks := row.get(kind)) is not None:
            learned_cap(ws, workflow, kind)
            peaks["distrusted"] = ws.now // DAY
            peaks["days"] = {day: peak for day, peak in peaks["days"].items() if int(day) < since}
            _bring_up_to_date(ws, workflow, row, kind)


def forget(ws: Workspace, workflow: Deployed) -> list[str]:
    """Returns the facts that no longer hold."""
    if not any(kind in _row(ws, workflow) for kind in FLOORS):
        return []
    LEARNED.delete(ws, workflow.learned.key)
    return [f"caps/{workflow.id}"]


def count(ws: Workspace, workflow: Deployed, kind: str) -> None:
    row = _row(ws, workflow)
    peaks = row.get(kind)
    if peaks is None:
        peaks = row[kind] = {"hour": ws.now // HOUR, "count": 0, "days": {}, "distrusted": -1, "cap": FLOORS[kind]}
    peaks["count"] += 1
    _keep(ws, workflow, peaks)
