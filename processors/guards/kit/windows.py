"""What the guards share that refuse a start for coming too near others.

They compare the inputs' own arrival times, in either direction, so each remembers a few *openings*:
`[length, at, at, …]`, in the order in which they were made.
"""

from typing import Final

from mypy_extensions import mypyc_attr

from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.model.clock import format_distance, format_duration
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables import naming
from flowbrake.processors.tables.table import Field, PackedTable
from flowbrake.processors.workspaces.workspace import Workspace

SPARE_OPENINGS: Final = 7  # kept beyond a window's limit, for inputs that come out of order
NO_ROW: Final[Json] = {}

RECORDS: Final = PackedTable[Json]("r", names=naming.by_workflow(naming.ends_in("subject")))
"""By workflow and record. Each guard has a `Field` of its own in it."""


def record_key(start: Execution) -> str:
    if not start.record_key:
        start.record_key = RECORDS.key(start.workflow.scope, start.event.subject)
    return start.record_key


def record_row(ws: Workspace, start: Execution) -> Json:
    """To read only."""
    row = RECORDS.get(ws, record_key(start))
    return NO_ROW if row is None else row


@mypyc_attr(acyclic=True, free_list_len=1)
class RecordMemory:
    """A start's row in `RECORDS` while its windows are opened. It is stored once, for the longest that any needs."""

    def __init__(self, ws: Workspace, start: Execution) -> None:
        self._ws = ws
        self._start = start
        self._row: Json | None = None
        self.needed = 0

    def row(self, needed: int) -> Json:
        """To change, and to have kept so long."""
        self.needed = max(self.needed, needed)
        if self._row is None:
            self._row = RECORDS.edit(self._ws, record_key(self._start))
        return self._row

    def save(self) -> None:
        if self._row is not None:
            ws, start = self._ws, self._start
            RECORDS.keep(ws, record_key(start), self._row, max(start.at, ws.now) + self.needed)


def length_of(openings: list[int], length: int) -> int:
    """A window is never longer than when it was opened."""
    return min(length, openings[0])


def opener_of_full_window(openings: list[int], at: int, length: int, limit: int) -> int | None:
    """If `limit` openings would share one window with `at`, the first of the latest such."""
    length = length_of(openings, length)
    if limit == 1:  # the usual case, with no list to build
        latest: int | None = None
        for index in range(1, len(openings)):
            if -length < at - openings[index] < length and (latest is None or openings[index] > latest):
                latest = openings[index]
        return latest
    near = sorted([time for time in openings[1:] if -length < at - time < length])
    for first in range(len(near) - limit, -1, -1):
        if max(near[first + limit - 1], at) - min(near[first], at) < length:
            return near[first]
    return None


def with_opening(openings: list[int] | None, at: int, length: int, limit: int) -> list[int]:
    if openings is None:
        return [length, at]
    kept = openings[1:]
    if length > openings[0]:  # a longer setting doesn't bring back the windows that had ended
        kept = [time for time in kept if abs(at - time) < openings[0]]
    return [length, *kept[1 - limit - SPARE_OPENINGS :], at]


def without_opening(openings: list[int], at: int) -> None:
    if at in openings[1:]:
        del openings[openings.index(at, 1)]


def give_back_on_record(ws: Workspace, ex: Execution, field: Field[list[int]]) -> None:
    row = RECORDS.live(ws, record_key(ex), ws.now)
    if row is not None and ex.opened_at is not None and (openings := field.get(row)) is not None:
        without_opening(openings, ex.opened_at)
        RECORDS.put(ws, record_key(ex), row)


def too_soon(ws: Workspace, reason: Reason, place: str, opened: int, at: int, length: int) -> Verdict:
    ends = opened + length
    detail = f"ran {format_distance(opened, at)} {place}; the window ends at {ws.partition.moment_text(ends, at)}"
    return reason.verdict(detail, f"{reason.name}: {format_duration(length)}", ends)
