"""The guards that refuse a start for coming too near others, on one record or in one conversation.

They compare the inputs' own arrival times, in either direction, so each remembers a few *openings*:
`[length, at, at, …]`, in the order in which they were made. Checking changes nothing; `open_all` follows once every
guard has let the start by.
"""

from typing import Final

from flowbrake.processors import counters, keys
from flowbrake.processors.execution import Execution
from flowbrake.processors.model.clock import format_distance, format_duration, format_moment, parse_time
from flowbrake.processors.model.limits import MAX_EXACT_BURST, MAX_THROTTLE_WINDOWS, SPARE_OPENINGS, THROTTLE_MEMORY
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspace import Workspace

NO_ROW: Final[Json] = {}
WITHOUT_COOLDOWN: Final = ("field.changed", "video.watched")


def _record_key(start: Execution) -> str:
    if not start.windows_key:
        start.windows_key = start.workflow.windows_prefix + start.event.subject
    return start.windows_key


def _record_row(ws: Workspace, start: Execution) -> Json:
    row: Json | None = ws.state.get(_record_key(start))
    return NO_ROW if row is None else row


def _crowd(openings: list[int], at: int, length: int, limit: int) -> list[int] | None:
    """`limit` openings that would share one window with `at`. A window is never longer than when it was opened."""
    length = min(length, openings[0])
    if limit == 1:  # the usual case, with no list to build
        latest: int | None = None
        for index in range(1, len(openings)):
            if -length < at - openings[index] < length and (latest is None or openings[index] > latest):
                latest = openings[index]
        return None if latest is None else [latest]
    near = sorted([time for time in openings[1:] if -length < at - time < length])
    for first in range(len(near) - limit, -1, -1):
        if max(near[first + limit - 1], at) - min(near[first], at) < length:
            return near[first : first + limit]
    return None


def _opened(openings: list[int] | None, at: int, length: int, limit: int) -> list[int]:
    if openings is None:
        return [length, at]
    kept = openings[1:]
    if length > openings[0]:  # a longer setting doesn't bring back the windows that had ended
        kept = [time for time in kept if abs(at - time) < openings[0]]
    return [length, *kept[1 - limit - SPARE_OPENINGS :], at]


def _too_soon(status: str, reason: str, place: str, opened: int, at: int, length: int) -> Verdict:
    ends = opened + length
    detail = f"ran {format_distance(opened, at)} {place}; the window ends at {format_moment(ends, at)}"
    return Verdict(status, reason, detail, f"{reason}: {format_duration(length)}", ends)


def _made_at(start: Execution) -> int:
    return start.at if start.event.time is None else parse_time(start.event.time)


def throttle(ws: Workspace, start: Execution) -> Verdict | None:
    """Its openings are `[at, the event's own time, length]`."""
    if start.throttle is None or start.event.type.startswith("activity."):
        return None
    at, made_at, place = start.at, _made_at(start), f"on {start.event.subject}"
    for opened, opener_made_at, length in reversed(_record_row(ws, start).get("throttle", ())):
        if abs(at - opened) < length:
            return _too_soon("canceled", "throttle", place, opened, at, length)
        if start.event.time is not None and abs(made_at - opener_made_at) < length:
            if abs(at - opened) >= length + THROTTLE_MEMORY:
                continue
            detail = f"ran {format_distance(opened, at)} {place}; this event came late, but was made in that window"
            return Verdict("canceled", "throttle", detail, f"throttle: {format_duration(length)}")
    return None


def _cooldown_key(start: Execution) -> str | None:
    event = start.event
    if event.conversation is None or event.type in WITHOUT_COOLDOWN or event.type.startswith("tag."):
        return None
    return keys.COOLDOWN + start.workflow.scope + event.conversation


def cooldown(ws: Workspace, start: Execution) -> Verdict | None:
    length, key = start.workflow.settings.cooldown, _cooldown_key(start)
    if length is None or key is None or (row := ws.state.get(key)) is None:
        return None
    crowd = _crowd(row["cooldown"], start.at, length, 1)
    if crowd is None:
        return None
    place = f"in the conversation {start.event.conversation}"
    return _too_soon("skipped", "cooldown", place, crowd[0], start.at, min(length, row["cooldown"][0]))


def dedup(ws: Workspace, start: Execution) -> Verdict | None:
    length = start.workflow.settings.dedup
    if length is None or (openings := _record_row(ws, start).get("dedup")) is None:
        return None
    crowd = _crowd(openings, start.at, length, 1)
    if crowd is None:
        return None
    return _too_soon("skipped", "dedup", f"on {start.event.subject}", crowd[0], start.at, min(length, openings[0]))


def burst(ws: Workspace, start: Execution) -> Verdict | None:
    setting, row = start.workflow.settings.burst, _record_row(ws, start)
    if setting is None or row is NO_ROW:
        return None
    at, limit, length = start.at, setting.limit, setting.window
    if limit > MAX_EXACT_BURST:
        ends = counters.room_at(row.get(f"count{start.trigger}"), at, length, limit)
    else:
        openings = row.get(f"burst{start.trigger}")
        crowd = None if openings is None else _crowd(openings, at, length, limit)
        ends = at if crowd is None else crowd[0] + length
    if ends == at:
        return None
    window = format_duration(length)
    detail = f"ran {limit} times in {window} on {start.event.subject}; there is room at {format_moment(ends, at)}"
    return Verdict("skipped", "burst", detail, f"burst: {{limit: {limit}, window: {window}}}", ends)


def open_all(ws: Workspace, start: Execution) -> None:
    """A start by a command or a step opens `burst` alone."""
    settings, at = start.workflow.settings, start.at
    key = _record_key(start)
    row: Json = ws.state.get(key) or {}
    needed = 0
    if (setting := settings.burst) is not None:
        needed = setting.window
        if setting.limit > MAX_EXACT_BURST:
            row[f"count{start.trigger}"] = counters.add(row.get(f"count{start.trigger}"), at, needed)
        else:
            slot = f"burst{start.trigger}"
            row[slot] = _opened(row.get(slot), at, needed, setting.limit)
    if start.trigger >= 0:
        if settings.dedup is not None:
            row["dedup"] = _opened(row.get("dedup"), at, settings.dedup, 1)
            needed = max(needed, settings.dedup)
        if start.throttle is not None:
            _open_throttle(row, start, start.throttle)
            needed = max(needed, start.throttle + THROTTLE_MEMORY)
        if start.event.conversation is not None:
            _open_cooldown(ws, start)
    if needed:  # echo will want the row for longer; saying so now spares the sweep a visit
        ws.expiry.keep(key, row, max(at, ws.now) + max(needed, settings.echo or 0))


def _open_throttle(row: Json, start: Execution, length: int) -> None:
    openings = row.get("throttle", [])
    if not any(abs(start.at - opened) < span for opened, _, span in openings):
        needed = [opening for opening in openings if start.at - opening[0] < opening[2] + THROTTLE_MEMORY]
        row["throttle"] = [*needed[1 - MAX_THROTTLE_WINDOWS :], [start.at, _made_at(start), length]]


def _open_cooldown(ws: Workspace, start: Execution) -> None:
    length, key = start.workflow.settings.cooldown, _cooldown_key(start)
    if length is not None and key is not None:
        row = ws.state.get(key) or {}
        row["cooldown"] = _opened(row.get("cooldown"), start.at, length, 1)
        ws.expiry.keep(key, row, max(start.at, ws.now) + length)
