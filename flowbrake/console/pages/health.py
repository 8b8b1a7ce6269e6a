"""The first page: what needs mending, and what the guards did."""

from fastapi import APIRouter, Response

from flowbrake.console.pages.activity import PERIODS, Activity, PeriodName
from flowbrake.console.pages.alarms import Alarms
from flowbrake.console.pages.leaks import find_leaks
from flowbrake.console.pages.presets import offer
from flowbrake.console.pages.rendering import VisitDep
from flowbrake.console.pages.situation import Situation

router = APIRouter()


@router.get("/")
def health(visit: VisitDep, period: PeriodName = "24h") -> Response:
    rollups = visit.workspace.rollups
    situation = Situation(visit.workspace, visit.now)
    activity = Activity(rollups, PERIODS[period], visit.now)
    return visit.render(
        "health.html",
        situation=situation,
        to_resume=sorted(filter(situation.needs_resume, situation.workflows), key=situation.held, reverse=True),
        alarms=Alarms(situation),
        activity=activity,
        offer=offer(situation, activity),
        period=period,
        leaks=find_leaks(rollups, visit.now),
    )
