"""The trigger `schedule`: a cron expression of five fields, in a time zone."""

import re
from datetime import datetime
from itertools import islice, takewhile
from typing import Annotated, Any, ClassVar
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field

from flowbrake.processors.definitions.problems import Strict
from flowbrake.processors.definitions.times import Zone
from flowbrake.processors.model.clock import from_datetime, to_datetime
from flowbrake.processors.model.limits import MINUTE
from flowbrake.processors.model.values import quote

MAX_SCHEDULES = 5  # of one workflow
MAX_LENGTH = 200
NAMED = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
SHAPE = r"^\s*(@[A-Za-z]+|\S+(\s+\S+){4})\s*$"  # for editors
UNTIL_SUNDAY = re.compile(r"(?<!sun)(?<!0)-(?:sun|0)\b", re.IGNORECASE)  # as in sat-sun, where it must be the 7th day
FIELDS = 'five fields: minute, hour, day of the month, month and day of the week, as in "0 8 * * 1-5"'


def _read(written: str) -> str:
    expression = NAMED.get(written.strip().lower(), written)
    fields = ["*" if field == "?" else field for field in expression.split()]
    if len(fields) != 5:
        raise ValueError(f"{quote(written)} is no schedule, which has {FIELDS}")
    expression = " ".join([*fields[:4], UNTIL_SUNDAY.sub("-7", fields[4])])
    try:
        first = next(CronSim(expression, datetime(2000, 1, 1)), None)
    except (CronSimError, ValueError) as error:
        raise ValueError(f"{quote(written)} is no schedule ({str(error).lower()}). One has {FIELDS}") from None
    if first is None:
        raise ValueError(f"{quote(written)} names a day that never comes")
    return expression


class ScheduleModel(Strict):
    """Fires at the times that a cron expression names."""

    misplaced: ClassVar[dict[str, str]] = {
        "where": "`where` goes with `event`: put these clauses in `conditions`",
        "calendar": "to keep to a calendar, add `conditions: {calendar.NAME: open}` to the workflow",
    }
    schedule: Annotated[str, Field(max_length=MAX_LENGTH, json_schema_extra={"pattern": SHAPE}), AfterValidator(_read)]
    timezone: Zone = "UTC"


class Schedule:
    def __init__(self, index: int, model: Any) -> None:
        self.index = index
        self.expression: str = model.schedule
        self.timezone: str = model.timezone

    def next_after(self, after: int) -> int | None:
        """As in Debian's cron, a fixed time that the clocks skip or repeat comes once. None past the year 9999."""
        try:
            local = to_datetime(after).astimezone(ZoneInfo(self.timezone))
            # From the second pass of a repeated hour, the library may name a time in the first.
            return next((time for time in map(from_datetime, CronSim(self.expression, local)) if time > after), None)
        except (OverflowError, ValueError):
            return None

    def comes_more_than(self, times: int, after: int, until: int) -> bool:
        """Give or take a day's worth, since it counts days."""
        if (until - after) // MINUTE <= times:
            return False
        first, last = (to_datetime(time).replace(tzinfo=None) for time in (after, until))
        cron = CronSim(self.expression, first)
        days = takewhile(lambda day: day <= last, CronSim(" ".join(["0", "0", *self.expression.split()[2:]]), first))
        try:
            return next(islice(days, times // (len(cron.minutes) * len(cron.hours)), None), None) is not None
        except (OverflowError, ValueError):  # past the year 9999
            return False
