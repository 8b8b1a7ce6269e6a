"""Lets one start through for each workflow and record in a window."""

from typing import Final

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting, length_or_none
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import SKIPPED
from flowbrake.processors.guards import in_window
from flowbrake.processors.guards.in_window import Window
from flowbrake.processors.guards.kit.paper import Foresight, Lap, if_fast
from flowbrake.processors.guards.kit.windows import (
    RecordMemory,
    give_back_on_record,
    length_of,
    opener_of_full_window,
    record_row,
    too_soon,
    with_opening,
)
from flowbrake.processors.model.limits import MINUTE
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables.table import Field
from flowbrake.processors.workspaces.workspace import Workspace

SETTING: Final = Setting("dedup", written.or_switch(written.DURATION), MINUTE, length_or_none, adaptive=False)
REASON: Final = Reason("dedup", SKIPPED, "It had just run on this record")
OPENINGS: Final = Field[list[int]]("dedup")


class Dedup(Window):
    def place(self, start: Execution) -> str | None:
        return start.event.subject

    def give_back(self, ws: Workspace, ex: Execution) -> None:
        if ex.trigger >= 0:
            give_back_on_record(ws, ex, OPENINGS)

    def check(self, ws: Workspace, start: Execution) -> Verdict | None:
        length = SETTING.of(start.workflow.settings)
        if length is None or (openings := OPENINGS.get(record_row(ws, start))) is None:
            return None
        if (opened := opener_of_full_window(openings, start.at, length, 1)) is None:
            return None
        return too_soon(ws, REASON, f"on {start.event.subject}", opened, start.at, length_of(openings, length))

    def open_window(self, ws: Workspace, start: Execution, record: RecordMemory) -> None:
        if start.trigger >= 0 and (length := SETTING.of(start.workflow.settings)) is not None:
            row = record.row(length)
            OPENINGS.set(row, with_opening(OPENINGS.get(row), start.at, length, 1))
            self.opened(ws, start)

    def foresee_lap(self, lap: Lap) -> Foresight | None:
        if lap.trigger is not None and in_window.SETTING.of(lap.workflow.settings) == "latest":
            return None  # the lap is only put off
        if lap.trigger is None or not lap.runs_on_record:
            return None
        return if_fast(REASON.name, SETTING.of(lap.workflow.settings))


GUARD: Final = Dedup(SETTING)
