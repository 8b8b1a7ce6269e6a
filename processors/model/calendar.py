"""Opening hours in a zone. Open time is real time, so a day on which the clocks change may have more or less of it."""

from datetime import date, time, timedelta
from typing import Final
from zoneinfo import ZoneInfo

from flowbrake.processors.model.clock import to_datetime
from flowbrake.processors.model.limits import DAY
from flowbrake.processors.model.work import TICKS_IN_A_UNIT, Meter
from flowbrake.processors.model.zones import on_day

MINUTES_A_DAY: Final = 24 * 60
HORIZON_YEARS: Final = 10
ONE_DAY: Final = timedelta(days=1)

Span = tuple[int, int]
"""From and until, in minutes after midnight."""


class Calendar:
    def __init__(self, zone: ZoneInfo, week: list[list[Span]], closed: frozenset[date]) -> None:
        """`week` begins on Monday. A day's spans are in order, and may overlap."""
        self._zone = zone
        self._week = week
        self._closed = closed
        self._known_from, self._known_until, self._is_open = 0, 0, False  # a condition asks again and again

    def is_open(self, now: int) -> bool:
        if not self._known_from <= now < self._known_until:
            day = to_datetime(now).astimezone(self._zone).date()
            spans = self._spans_of(day)
            self._is_open = any(opens <= now < closes for opens, closes in spans)
            edges = [edge for span in spans for edge in span if edge > now]
            self._known_from, self._known_until = now, min([*edges, self._moment(day, MINUTES_A_DAY)])
        return self._is_open

    def after(self, start: int, length: int, meter: Meter) -> int:
        """When it will have been open for that long. Raises `ValueError` if that is past the horizon."""
        reached, left, horizon = start, length, HORIZON_YEARS * 366
        day = to_datetime(start).astimezone(self._zone).date()
        for _ in range(horizon if length <= horizon * DAY else 0):
            spans = self._spans_of(day)
            meter.ticks += 8 + 2 * TICKS_IN_A_UNIT * len(spans)
            for opens, closes in spans:
                reached = max(reached, opens) if left else reached
                if left <= max(0, closes - reached):
                    return reached + left
                if closes > reached:
                    reached, left = closes, left - (closes - reached)
            day += ONE_DAY
        raise ValueError(f"the calendar isn't open for that long in the next {HORIZON_YEARS} years")

    def _spans_of(self, day: date) -> list[tuple[int, int]]:
        if day in self._closed:
            return []
        return [(self._moment(day, opens), self._moment(day, closes)) for opens, closes in self._week[day.weekday()]]

    def _moment(self, day: date, minutes: int) -> int:
        days, rest = divmod(minutes, MINUTES_A_DAY)
        return on_day(day + ONE_DAY * days, time(rest // 60, rest % 60), self._zone)
