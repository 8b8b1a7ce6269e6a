"""Time zones and times of day, as people write them."""

import re
from datetime import time
from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import AfterValidator

from flowbrake.processors.definitions.problems import unknown

TIME_OF_DAY = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?")


def time_of_day(value: object) -> time | None:
    match = TIME_OF_DAY.fullmatch(value) if isinstance(value, str) else None
    return time(int(match[1]), int(match[2]), int(match[3] or 0)) if match else None


@cache
def _zones() -> set[str]:
    return available_timezones() - {"localtime"}  # which would differ from one worker to the next


def known_zone(name: str) -> str:
    if name not in _zones():
        raise ValueError(unknown("time zone", name, sorted(_zones())))
    return name


Zone = Annotated[str, AfterValidator(known_zone)]
