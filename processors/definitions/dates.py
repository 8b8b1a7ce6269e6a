"""Reads and writes times for the `date` filter. `strftime` would differ with the platform and the locale."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Final
from zoneinfo import ZoneInfo

from flowbrake.processors.model.clock import from_datetime, parse_time, to_datetime
from flowbrake.processors.model.limits import SECOND
from flowbrake.processors.model.zones import on_day

MAX_FORMAT_LENGTH: Final = 200
LONGEST_TIME: Final = 64
DIRECTIVE: Final = re.compile(r"%(-?)(:z|.?)", re.DOTALL)
DAY_OR_TIME: Final = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}\Z|.*:")
DAYS: Final = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS: Final = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


def _offset(moment: datetime, between: str) -> str:
    offset = moment.utcoffset()
    seconds = int(offset.total_seconds()) if offset else 0
    return f"{'-' if seconds < 0 else '+'}{abs(seconds) // 3600:02}{between}{abs(seconds) // 60 % 60:02}"


def _week(moment: datetime, days_into_it: int) -> str:
    return f"{(moment.timetuple().tm_yday + 6 - days_into_it) // 7:02}"


DIRECTIVES: Final[dict[str, Callable[[datetime], str]]] = {
    "Y": lambda it: f"{it.year:04}",
    "y": lambda it: f"{it.year % 100:02}",
    "m": lambda it: f"{it.month:02}",
    "B": lambda it: MONTHS[it.month - 1],
    "b": lambda it: MONTHS[it.month - 1][:3],
    "d": lambda it: f"{it.day:02}",
    "e": lambda it: f"{it.day:2}",
    "j": lambda it: f"{it.timetuple().tm_yday:03}",
    "A": lambda it: DAYS[it.weekday()],
    "a": lambda it: DAYS[it.weekday()][:3],
    "u": lambda it: str(it.isoweekday()),
    "w": lambda it: str(it.isoweekday() % 7),
    "G": lambda it: f"{it.isocalendar().year:04}",
    "V": lambda it: f"{it.isocalendar().week:02}",
    "U": lambda it: _week(it, it.isoweekday() % 7),
    "W": lambda it: _week(it, it.weekday()),
    "H": lambda it: f"{it.hour:02}",
    "k": lambda it: f"{it.hour:2}",
    "I": lambda it: f"{it.hour % 12 or 12:02}",
    "l": lambda it: f"{it.hour % 12 or 12:2}",
    "p": lambda it: "AM" if it.hour < 12 else "PM",
    "P": lambda it: "am" if it.hour < 12 else "pm",
    "M": lambda it: f"{it.minute:02}",
    "S": lambda it: f"{it.second:02}",
    "f": lambda it: f"{it.microsecond:06}",
    "s": lambda it: str(from_datetime(it) // SECOND),
    "Z": lambda it: it.tzname() or "",
    "z": lambda it: _offset(it, ""),
    ":z": lambda it: _offset(it, ":"),
    "F": lambda it: write(it, "%Y-%m-%d"),
    "D": lambda it: write(it, "%m/%d/%y"),
    "x": lambda it: write(it, "%m/%d/%y"),
    "R": lambda it: write(it, "%H:%M"),
    "T": lambda it: write(it, "%H:%M:%S"),
    "X": lambda it: write(it, "%H:%M:%S"),
    "c": lambda it: write(it, "%a %b %e %H:%M:%S %Y"),
    "%": lambda it: "%",
}
PADDED: Final = frozenset("YymdejGVUWHkIlMS")


def check_format(format: str) -> None:
    """Raises `ValueError`."""
    if len(format) > MAX_FORMAT_LENGTH:
        raise ValueError(f"a date's format has at most {MAX_FORMAT_LENGTH} characters")
    if "%" not in format:
        raise ValueError("a date's format is written with `%`, as in '%Y-%m-%d %H:%M'")
    for found in DIRECTIVE.finditer(format):
        if found[2] not in (PADDED if found[1] else DIRECTIVES):
            raise ValueError(f"`{found[0]}` is no part of a date; write one such as `%d`, or `%%` for the sign itself")


def write(moment: datetime, format: str) -> str:
    def part(found: re.Match[str]) -> str:
        text = DIRECTIVES[found[2]](moment)
        return str(int(text)) if found[1] else text

    return DIRECTIVE.sub(part, format)


def read(value: object, zone: ZoneInfo) -> datetime | None:
    """On that zone's clocks, where a day or a time with no zone of its own is taken to be. None if it is no time."""
    if not isinstance(value, (str, int, float)) or (isinstance(value, str) and len(value) > LONGEST_TIME):
        return None
    try:
        return to_datetime(_time(value, zone)).astimezone(zone)
    except (ValueError, OverflowError):
        return None


def _time(value: object, zone: ZoneInfo) -> int:
    if isinstance(value, str) and DAY_OR_TIME.match(value):
        with suppress(ValueError):
            if (local := datetime.fromisoformat(value)).tzinfo is None:
                return on_day(local.date(), local.time(), zone) + local.microsecond // 1000
    return parse_time(value)
