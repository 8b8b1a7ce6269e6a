"""What each filter of a placeholder takes, does and costs."""

from collections.abc import Callable
from typing import Any, Final, NamedTuple
from urllib.parse import quote
from zoneinfo import ZoneInfo

from flowbrake.processors.definitions import dates
from flowbrake.processors.definitions.times import known_zone
from flowbrake.processors.model.values import MISSING, as_text
from flowbrake.processors.model.work import Meter

Filter = Callable[[Any, Meter], Any]
"""Raises `OverBudget`."""

CHARACTERS_IN_A_TICK: Final = 8
TICKS_TO_READ_A_TIME: Final = 128
TICKS_A_DIRECTIVE: Final = 32


def _text(value: Any, meter: Meter) -> str:
    if isinstance(value, (dict, list)):
        meter.reserve(1)  # no more is written out once the budget is spent
        value = as_text(value)
        meter.ticks += len(value) // CHARACTERS_IN_A_TICK
    return as_text(value)


def _recasing(change: Callable[[str], str]) -> Filter:
    def recase(value: Any, meter: Meter) -> str:
        text = _text(value, meter)
        meter.reserve(len(text) // CHARACTERS_IN_A_TICK)
        return change(text)

    return recase


def _urlencode(value: Any, meter: Meter) -> str:
    text = _text(value, meter)
    meter.reserve(len(text))
    encoded = text.encode(errors="replace")
    meter.reserve(len(encoded) - len(text))
    return quote(encoded, safe="")


def _default(otherwise: Any) -> Filter:
    return lambda value, meter: otherwise if value is MISSING or value is None or value == "" else value


def _truncate(length: int) -> Filter:
    def truncate(value: Any, meter: Meter) -> str:
        text = _text(value, meter)
        meter.reserve(min(length, len(text)) // CHARACTERS_IN_A_TICK)
        return text[:length]

    if length < 0:
        raise ValueError("`truncate` takes a length of 0 or more")
    return truncate


def _date(format: str, zone_name: str = "UTC") -> Filter:
    dates.check_format(format)
    zone, ticks = ZoneInfo(known_zone(zone_name)), TICKS_TO_READ_A_TIME + TICKS_A_DIRECTIVE * format.count("%")

    def date(value: Any, meter: Meter) -> str:
        meter.reserve(ticks)
        moment = dates.read(value, zone)
        return "" if moment is None else dates.write(moment, format)

    return date


class Form(NamedTuple):
    make: Callable[..., Filter]
    """Raises `ValueError`."""
    signatures: list[tuple[type, ...]]
    usage: str


_upper: Final = _recasing(str.upper)
_lower: Final = _recasing(str.lower)
FILTERS: Final = {
    "default": Form(_default, [(str,), (int,), (float,), (bool,)], "one value, as in `default('there')`"),
    "date": Form(_date, [(str,), (str, str)], "a format and a zone, in quotes, as in `date('%H:%M', 'Europe/Berlin')`"),
    "upper": Form(lambda: _upper, [()], "no arguments"),
    "lower": Form(lambda: _lower, [()], "no arguments"),
    "truncate": Form(_truncate, [(int,)], "a whole number, as in `truncate(80)`"),
    "urlencode": Form(lambda: _urlencode, [()], "no arguments"),
}
