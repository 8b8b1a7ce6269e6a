"""What a workspace's policy and triggers say of time: its calendars, and the next start by a schedule."""

from typing import Final, NamedTuple
from zoneinfo import ZoneInfo

from flowbrake.processors.definitions.calendars import CALENDARS, read_calendars
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.model.clock import to_datetime
from flowbrake.processors.model.port import Json

MAX_DATES_SHOWN: Final = 5


class Hours(NamedTuple):
    name: str
    is_open: bool
    words: str


def describe_calendars(policy: Json, now: int) -> list[Hours]:
    """`policy` is as `LANGUAGE.read_policy` gives it."""
    return [
        Hours(name, calendar.is_open(now), _words(policy[CALENDARS.name][name], now))
        for name, calendar in read_calendars(policy).items()
    ]


def _words(calendar: Json, now: int) -> str:
    zone = calendar.get("timezone") or "UTC"
    week = [
        f"{days} {hours if isinstance(hours, str) else ', '.join(hours) or 'closed'}"
        for days, hours in (calendar.get("hours") or {}).items()
    ]
    text = f"{'; '.join(week) or 'All day, every day'}, in {zone}."
    today = to_datetime(now).astimezone(ZoneInfo(zone)).date().isoformat()
    if ahead := sorted({day for day in calendar.get("closed") or () if day >= today}):
        more = f" and {len(ahead) - MAX_DATES_SHOWN:,} more" if len(ahead) > MAX_DATES_SHOWN else ""
        text += f" Closed on {', '.join(ahead[:MAX_DATES_SHOWN])}{more}."
    return text


def next_starts(workflow: Workflow, now: int) -> dict[int, int | None]:
    """By the place of each schedule among the triggers."""
    return (
        {each.index: each.next_after(now) for each in workflow.schedules}
        if workflow.published or workflow.is_shadow
        else {}
    )
