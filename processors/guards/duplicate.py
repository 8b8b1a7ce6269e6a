"""Recognises an event that has already had an effect, by its source and id."""

from flowbrake.processors import keys
from flowbrake.processors.model.clock import format_distance, format_duration
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspace import Workspace


def key_of(ws: Workspace, event: Event) -> str:
    return f"{keys.SEEN_EVENT}{ws.scope}{len(event.source)}:{event.source}{event.id}"


def check(ws: Workspace, key: str, event: Event, at: int) -> Verdict | None:
    window = ws.settings.duplicate
    row = ws.state.get(key) if window else None
    if row is None or window is None or abs(at - row["at"]) >= window or at >= row["x"]:
        return None
    detail = f"event {event.id} from {event.source} already came {format_distance(row['at'], at)}"
    return Verdict("skipped", "duplicate", detail, f"duplicate: {format_duration(window)}", row["at"] + window)


def remember(ws: Workspace, key: str, at: int) -> None:
    if window := ws.settings.duplicate:
        row: Json = ws.state.get(key) or {}
        row["at"] = at
        ws.expiry.keep(key, row, max(at, ws.now) + window)
