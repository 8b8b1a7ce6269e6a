"""Times and durations as people write them, and as the engine counts them: in whole milliseconds."""

import math
import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Final

from flowbrake.processors.model.limits import DAY, HOUR, MAX_DURATION, MINUTE, SECOND
from flowbrake.processors.model.values import quote

EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND: Final = timedelta(milliseconds=1)
EARLIEST: Final = -62_135_596_800_000  # the year 1
LATEST: Final = 253_402_300_799_999  # the year 9999
FIRST_IN_MILLISECONDS: Final = 100_000_000_000  # 1973 in milliseconds, but the year 5138 in seconds

UNITS: Final = {"d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": 1}
NUMBER: Final = r"[0-9]{1,20}(?:\.[0-9]{1,20})?"
PLAIN_NUMBER: Final = re.compile(NUMBER)
DURATION_PART: Final = re.compile(rf"({NUMBER}) ?(ms|[dhms])")
DURATION: Final = re.compile(rf"(?:{NUMBER} ?(?:ms|[dhms]) ?){{1,5}}")
LEAP_SECOND: Final = re.compile(r"(?<=[T ][0-9]{2}:[0-9]{2}):60")


def parse_time(value: object) -> int:
    """RFC 3339, or seconds or milliseconds since the epoch."""
    try:
        time = _read_text(value) if isinstance(value, str) else _read_epoch(value)
        if EARLIEST <= time <= LATEST:
            return time
    except (ValueError, OverflowError):
        pass
    raise ValueError(
        f"{quote(value)} is not a time: write it with its zone, as in 2026-01-05T09:00:00Z, or as epoch seconds"
    )


def _read_text(text: str) -> int:
    if ":" not in text:  # a Kafka header holds a number as text
        return _read_epoch(float(text) if PLAIN_NUMBER.fullmatch(text) else None)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:  # RFC 3339 also allows lower case and leap seconds
        moment = datetime.fromisoformat(LEAP_SECOND.sub(":59", text.upper()))
    if moment.tzinfo is None:
        raise ValueError
    return from_datetime(moment)


def _read_epoch(value: object) -> int:
    if isinstance(value, float):
        return round(value if abs(value) >= FIRST_IN_MILLISECONDS else value * SECOND)
    if isinstance(value, bool) or not isinstance(value, int):
        raise ValueError
    return value if abs(value) >= FIRST_IN_MILLISECONDS else value * SECOND


def from_datetime(moment: datetime) -> int:
    return (moment - EPOCH) // MILLISECOND


def to_datetime(time: int) -> datetime:
    return EPOCH + timedelta(milliseconds=min(max(time, EARLIEST), LATEST))


@lru_cache(maxsize=1024)
def _format_second(second: int) -> str:
    return to_datetime(second * SECOND).isoformat()[:19]


FRACTIONS: Final = ["Z", *(f".{fraction:03}Z" for fraction in range(1, SECOND))]


def format_time(time: int) -> str:
    return _format_second(time // SECOND) + FRACTIONS[time % SECOND]


def format_moment(time: int, seen_from: int) -> str:
    """For a sentence: the date is left out where it is the reader's."""
    text = _format_second(time // SECOND)
    return f"{text[11:]} UTC" if time // DAY == seen_from // DAY else f"{text[:10]} {text[11:]} UTC"


def parse_duration(value: object) -> int:
    """`500ms`, `90s`, `1h30m`, `7d`, or a number of seconds."""
    length = -1.0
    if isinstance(value, str):
        text = value.strip()
        if PLAIN_NUMBER.fullmatch(text):
            length = float(text) * SECOND
        elif DURATION.fullmatch(text):
            length = math.fsum(float(number) * UNITS[unit] for number, unit in DURATION_PART.findall(text))
    elif isinstance(value, (int, float)) and not isinstance(value, bool):
        length = float(min(value, MAX_DURATION) * SECOND) if value >= 0 else -1.0
    if length < 0:
        raise ValueError(f"{quote(value)} is not a duration: write 500ms, 90s, 10m, 1h30m, 7d or a number of seconds")
    if length > MAX_DURATION:
        raise ValueError(f"{quote(value)} is too long: a duration is at most 100 years")
    return round(length)


@lru_cache(maxsize=1024)
def format_duration(length: int) -> str:
    """As a workspace file would have it."""
    text = ""
    for name, unit in UNITS.items():
        count, length = divmod(length, unit)
        if count:
            text += f"{count}{name}"
    return text or "0s"


def format_span(length: int) -> str:
    """For a sentence, roughly: in the largest unit of which it has two."""
    name, unit = next(((name, unit) for name, unit in UNITS.items() if length >= 2 * unit), ("ms", 1))
    return f"{round(length / unit):,}{name}"


def format_distance(earlier: int, later: int) -> str:
    """For a sentence, to the second: "12 s ago", or "12 s later" where inputs came out of order."""
    length = abs(later - earlier)
    side = "ago" if later >= earlier else "later"
    if length < SECOND:
        return f"{length} ms {side}"
    if length < 2 * MINUTE:
        return f"{length // SECOND} s {side}"
    return f"{format_duration(length - length % SECOND)} {side}"
