"""Times of day in a zone, across changes of its clocks."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from flowbrake.processors.model.clock import from_datetime, to_datetime
from flowbrake.processors.model.limits import SECOND


def next_daily(daily: time, zone: ZoneInfo, now: int) -> int:
    """The next moment, strictly ahead, when the zone's clocks show that time."""
    day = to_datetime(now).astimezone(zone).date() - timedelta(days=1)
    while (due := on_day(day, daily, zone)) <= now:
        day += timedelta(days=1)
    return due


def on_day(day: date, daily: time, zone: ZoneInfo) -> int:
    """Of a time that the clocks repeat, the first pass; of one that they skip, the moment when they jump."""
    wanted = datetime.combine(day, daily)
    first, second = (from_datetime(wanted.replace(tzinfo=zone, fold=fold).astimezone(UTC)) for fold in (0, 1))
    early, late = min(first, second) // SECOND, first // SECOND
    while early < late:  # only in a gap, which the two readings straddle
        middle = (early + late) // 2
        if to_datetime(middle * SECOND).astimezone(zone).replace(tzinfo=None) < wanted:
            early = middle + 1
        else:
            late = middle
    return late * SECOND
