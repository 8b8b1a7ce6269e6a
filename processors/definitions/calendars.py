"""Reads `policy.calendars`: the hours of each day of the week, and the dates that are closed."""

import re
from datetime import date
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field

from flowbrake.processors.definitions.problems import Strict, unknown
from flowbrake.processors.definitions.settings import Setting
from flowbrake.processors.definitions.times import Zone
from flowbrake.processors.model.calendar import MINUTES_A_DAY, Calendar, Span
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import quote

MAX_CALENDARS = 20
MAX_CLOSED_DATES = 1000
MAX_SPANS_A_DAY = 6

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DASH = re.compile("[-\N{EN DASH}]")
CLOCK = re.compile(r"([01]?[0-9]|2[0-3]|24(?=:00)):([0-5][0-9])")


def _weekday(name: str) -> int:
    word = name.strip().lower()
    for n, day in enumerate(WEEKDAYS):
        if len(word) >= 3 and day.startswith(word):
            return n
    raise ValueError(unknown("day", name.strip(), [day[:3] for day in WEEKDAYS], or_list=True))


def _weekdays(days: str) -> list[int]:
    """`sat`, `mon-fri`, `sun-thu` or `mon,wed`."""
    found = []
    for part in days.split(","):
        ends = [_weekday(name) for name in DASH.split(part, maxsplit=1)]
        found += [(ends[0] + n) % 7 for n in range((ends[-1] - ends[0]) % 7 + 1)]
    return found


def _span(text: str) -> Span:
    """One that goes past midnight ends after `MINUTES_A_DAY`."""
    clocks = [CLOCK.fullmatch(part.strip()) for part in DASH.split(text)]
    minutes = [int(clock[1]) * 60 + int(clock[2]) for clock in clocks if clock]
    if len(clocks) != 2 or len(minutes) != 2 or minutes[0] == MINUTES_A_DAY:
        raise ValueError(f'{quote(text.strip())} is no span of hours: write it as in "09:00-17:00"')
    opens, closes = minutes
    if opens == closes:
        raise ValueError(f'{quote(text.strip())} ends where it begins: a whole day is "00:00-24:00"')
    return opens, closes if closes > opens else closes + MINUTES_A_DAY


def _spans(hours: Any) -> list[Span]:
    texts = hours if isinstance(hours, list) else [hours]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError(f'must be hours such as "09:00-17:00", or a list of them, not {quote(hours)}')
    return [_span(part) for text in texts for part in text.split(",") if part.strip().lower() != "closed"]


def _week(hours: Json) -> list[list[Span]]:
    week: list[set[Span]] = [set() for _ in WEEKDAYS]
    named: dict[int, str] = {}
    for days, given in hours.items():
        for day in set(_weekdays(days)):
            if named.setdefault(day, days) != days:
                raise ValueError(f"{WEEKDAYS[day].title()} is in both `{named[day]}` and `{days}`: name each day once")
            for opens, closes in _spans(given):
                week[day].add((opens, min(closes, MINUTES_A_DAY)))
                if closes > MINUTES_A_DAY:
                    week[(day + 1) % 7].add((0, closes - MINUTES_A_DAY))
    if not any(week):
        raise ValueError("has no open hours")
    if max(map(len, week)) > MAX_SPANS_A_DAY:
        raise ValueError(f"a day has at most {MAX_SPANS_A_DAY} spans of hours")
    return [sorted(spans) for spans in week]


def _date(text: Any) -> date:
    try:
        return date.fromisoformat(text)
    except (TypeError, ValueError):
        raise ValueError(f"{quote(text)} is not a date: write it as in 2026-12-25") from None


def _checked_by(read: Any) -> Any:
    """A policy stays plain JSON, so what is read from it here is dropped."""

    def check(given: Any) -> Any:
        read(given)
        return given

    return check


def _name(name: str) -> None:
    if not re.fullmatch(r"[\w-]{1,64}", name):
        raise ValueError(f"{quote(name)} can't name a calendar: use up to 64 letters, digits, `-` and `_`")


Days = Annotated[str, AfterValidator(_checked_by(_weekdays))]
# The patterns are for editors, and take more than the readers do.
_Span = Annotated[str, Field(json_schema_extra={"pattern": "[0-9]:[0-9]{2}[^0-9]+[0-9]{1,2}:[0-9]{2}"})]
_Day = Annotated[str, Field(json_schema_extra={"pattern": "^[0-9]{4}-?([0-9]{2}-?[0-9]{2}$|W)"})]
Hours = Annotated[_Span | list[_Span], BeforeValidator(_checked_by(_spans))]
Date = Annotated[_Day, BeforeValidator(_checked_by(_date))]


class CalendarModel(Strict):
    """When a team is at work."""

    timezone: Zone = "UTC"
    hours: Annotated[dict[Days, Hours], AfterValidator(_checked_by(_week))] | None = None
    closed: Annotated[list[Date], Field(max_length=MAX_CLOSED_DATES)] | None = None


_FORM: Any = Annotated[
    dict[Annotated[str, AfterValidator(_checked_by(_name))], CalendarModel], Field(max_length=MAX_CALENDARS)
]
CALENDARS = Setting("calendars", _FORM, False, bool, place="policy")
"""It may be large, so it is not copied into each workflow's settings: `read_calendars` takes it from the policy."""


def read_calendars(policy: Json) -> dict[str, Calendar]:
    return {
        name: Calendar(
            ZoneInfo(given.get("timezone", "UTC")),
            _week(given.get("hours") or {"mon-sun": "00:00-24:00"}),
            frozenset(map(_date, given.get("closed") or ())),
        )
        for name, given in policy.get(CALENDARS.name, {}).items()
    }


def unknown_calendar(name: str | None, policy: Json) -> str | None:
    known = policy.get(CALENDARS.name, {})
    if name is None or name in known:
        return None
    return unknown("calendar", name, known, or_list=True) + ("" if known else ": add it to `policy.calendars`")
