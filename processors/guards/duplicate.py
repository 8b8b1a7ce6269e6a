"""Recognises an event that has already had an effect, by its source and id."""

from typing import Final, TypedDict

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting, length_or_none
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import SKIPPED
from flowbrake.processors.guards.kit.guard import Arrival, Guard
from flowbrake.processors.model.clock import format_distance, format_duration
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import DAY
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables import naming
from flowbrake.processors.tables.table import PackedTable
from flowbrake.processors.workspaces.workspace import Workspace

SETTING: Final = Setting("duplicate", written.or_switch(written.DURATION), DAY, length_or_none, place="policy")
REASON: Final = Reason("duplicate", SKIPPED, "The same event was delivered again")


class Seen(TypedDict, total=False):
    at: int


SEEN: Final = PackedTable[Seen]("d", names=naming.source_and_id)


def key_of(ws: Workspace, event: Event) -> str:
    return f"{SEEN.letter}{ws.scope}{len(event.source)}:{event.source}{event.id}"


class Duplicate(Guard):
    def check_event(self, ws: Workspace, arrival: Arrival) -> Verdict | None:
        window, event, at = SETTING.of(ws.settings), arrival.sent, arrival.at
        if window is None or (row := SEEN.live(ws, arrival.key, at)) is None or abs(at - row["at"]) >= window:
            return None
        detail = f"event {event.id} from {event.source} already came {format_distance(row['at'], at)}"
        return REASON.verdict(detail, f"duplicate: {format_duration(window)}", row["at"] + window)

    def remember_event(self, ws: Workspace, arrival: Arrival) -> None:
        if (window := SETTING.of(ws.settings)) is not None:
            row = SEEN.edit(ws, arrival.key)
            row["at"] = arrival.at
            SEEN.keep(ws, arrival.key, row, max(arrival.at, ws.now) + window)


GUARD: Final = Duplicate(SETTING)
