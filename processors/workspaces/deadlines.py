"""When a length of time is over, by the clock or by a calendar. Times are the engine's own."""

from flowbrake.processors.model.calendar import Calendar
from flowbrake.processors.model.limits import TURN_UNITS
from flowbrake.processors.model.work import Meter
from flowbrake.processors.workspaces.workspace import Workspace


def after(ws: Workspace, since: int, length: int, calendar: str | None) -> int:
    """Raises `ValueError` where the calendar is gone, or isn't open for that long. No length ends when it is open."""
    if calendar is None:
        return since + length
    meter, set_back = Meter(TURN_UNITS), ws.partition.set_back
    try:
        found = _calendar(ws, calendar).after(since - set_back, length or 1, meter) + set_back
        return found if length else found - 1
    finally:
        ws.partition.spent += meter.units


def _calendar(ws: Workspace, name: str) -> Calendar:
    if (calendar := ws.calendars.get(name)) is None:
        raise ValueError(f"the policy no longer has the calendar `{name}`")
    return calendar


def despite_set_backs(ws: Workspace, since: int, known: int) -> int:
    """The start of a count, given how often the clock had been set back by then."""
    for clock, moved in ws.partition.set_backs[known:]:
        since = min(since + moved, clock)
    return since
