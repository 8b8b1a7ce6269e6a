"""The first page: what needs mending, and what the guards did."""

from fastapi import APIRouter, Response

from flowbrake.console.history.workspace import Pile
from flowbrake.console.pages.activity import PERIODS, Activity, PeriodName
from flowbrake.console.pages.alarms import Alarms
from flowbrake.console.pages.firing import find_firing
from flowbrake.console.pages.leaks import find_leaks
from flowbrake.console.pages.presets import offer
from flowbrake.console.pages.rendering import Visit, VisitDep
from flowbrake.console.pages.situation import Situation
from flowbrake.processors.model.clock import parse_time
from flowbrake.streams.clocks import AHEAD

router = APIRouter()


@router.get("/")
def health(visit: VisitDep, period: PeriodName = "24h") -> Response:
    rollups = visit.workspace.rollups
    situation = Situation(visit.workspace, visit.now)
    activity = Activity(rollups, PERIODS[period], visit.now)

    def waiting(workflow: str) -> Pile:
        return situation.resumable.get(workflow, Pile())

    return visit.render(
        "health.html",
        situation=situation,
        to_resume=sorted(filter(situation.needs_resume, situation.workflows), key=waiting, reverse=True),
        firing=find_firing(situation),
        alarms=Alarms(situation),
        activity=activity,
        offer=offer(situation, activity),
        period=period,
        frozen_until=_frozen_until(visit),
        leaks=find_leaks(rollups, visit.now),
    )


def _frozen_until(visit: Visit) -> int | None:
    """The time of the latest entry, if that has yet to come."""
    times = [parse_time(item.event["time"]) for item in visit.workspace.latest_log(limit=1).items]
    return next((time for time in times if time > visit.now + AHEAD), None)
