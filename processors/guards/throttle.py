"""Lets one start through for each workflow and record in a window, among the triggers that have a `throttle`."""

from typing import Final, NamedTuple

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting, length_or_none
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import CANCELED
from flowbrake.processors.guards.kit.guard import Guard
from flowbrake.processors.guards.kit.paper import Foresight, Lap, if_fast
from flowbrake.processors.guards.kit.windows import RecordMemory, record_row, too_soon
from flowbrake.processors.model.clock import format_distance, format_duration, parse_time
from flowbrake.processors.model.limits import DAY
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables.table import Field
from flowbrake.processors.workspaces.workspace import Workspace

# A start carries its trigger's value, as `throttle`.
SETTING: Final = Setting("throttle", written.length_or_off("throttle", "5m"), False, length_or_none, place="trigger")
REASON: Final = Reason("throttle", CANCELED, "Its trigger had just fired on this record")
NEVER_THROTTLED: Final = "activity."
MEMORY: Final = DAY  # for an event that comes late, but was made in a window
MAX_WINDOWS: Final = 300  # a whole day of windows of five minutes


class Window(NamedTuple):
    at: int
    made_at: int
    length: int


WINDOWS: Final = Field[list[list[int]]]("throttle")  # each a `Window`, the oldest first


def _made_at(start: Execution) -> int:
    return start.at if start.event.time is None else parse_time(start.event.time)


def _unseen(verdict: Verdict) -> Verdict:
    verdict.timeline = False
    return verdict


class Throttle(Guard):
    def check(self, ws: Workspace, start: Execution) -> Verdict | None:
        if start.throttle is None or start.event.type.startswith(NEVER_THROTTLED):
            return None
        at, made_at, place = start.at, _made_at(start), f"on {start.event.subject}"
        for opened, opener_made_at, length in reversed(WINDOWS.get(record_row(ws, start)) or []):
            if abs(at - opened) < length:
                return _unseen(too_soon(ws, REASON, place, opened, at, length))
            was_made_inside = start.event.time is not None and abs(made_at - opener_made_at) < length
            if was_made_inside and abs(at - opened) < length + MEMORY:
                detail = f"ran {format_distance(opened, at)} {place}; this event came late, but was made in that window"
                return _unseen(REASON.verdict(detail, f"throttle: {format_duration(length)}"))
        return None

    def open_window(self, ws: Workspace, start: Execution, record: RecordMemory) -> None:
        if start.throttle is None:
            return
        row = record.row(start.throttle + MEMORY)
        windows = WINDOWS.get(row) or []
        if not any(abs(start.at - opened) < length for opened, _, length in windows):
            needed = [[opened, made, length] for opened, made, length in windows if start.at - opened < length + MEMORY]
            WINDOWS.set(row, [*needed[1 - MAX_WINDOWS :], list(Window(start.at, _made_at(start), start.throttle))])

    def foresee_lap(self, lap: Lap) -> Foresight | None:
        if lap.trigger is None or not lap.runs_on_record or lap.trigger.event.startswith(NEVER_THROTTLED):
            return None
        return if_fast(REASON.name, lap.trigger.throttle)


GUARD: Final = Throttle(SETTING)
