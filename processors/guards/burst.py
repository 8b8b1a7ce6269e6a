"""Lets so many starts through for each workflow, trigger and record in any window."""

from dataclasses import dataclass
from typing import Final

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import SKIPPED
from flowbrake.processors.guards import in_window
from flowbrake.processors.guards.in_window import Window
from flowbrake.processors.guards.kit.guard import BY_COMMAND, BY_EVENT, BY_STEP
from flowbrake.processors.guards.kit.paper import Foresight, Lap, if_fast
from flowbrake.processors.guards.kit.windows import (
    RecordMemory,
    give_back_on_record,
    opener_of_full_window,
    record_row,
    with_opening,
)
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.limits import SECOND
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables import counters
from flowbrake.processors.tables.table import Field
from flowbrake.processors.workspaces.workspace import Workspace

MAX_EXACT: Final = 256  # a higher limit is counted in buckets


@dataclass(frozen=True)
class Limit:
    limit: int
    window: int


SETTING: Final = Setting(
    "burst",
    written.or_switch(written.group("BurstModel", limit=written.LIMIT, window=written.LENGTH)),
    {"limit": 3, "window": 20 * SECOND},
    lambda given: Limit(**given) if given else None,
    adaptive=False,
)
REASON: Final = Reason("burst", SKIPPED, "Too many starts on one record at once")
OF_FIRST_TRIGGER: Final = Field[list[int]]("burst0")


def _field(start: Execution, setting: Limit) -> Field[list[int]]:
    """A counter, or openings. Starts by commands and steps share one."""
    if setting.limit > MAX_EXACT:
        return Field(f"count{start.trigger}")
    return OF_FIRST_TRIGGER if start.trigger == 0 else Field(f"burst{start.trigger}")


class Burst(Window):
    def place(self, start: Execution) -> str | None:
        return f"{start.trigger}:{start.event.subject}"

    def give_back(self, ws: Workspace, ex: Execution) -> None:
        """One start among hundreds isn't worth finding in its bucket."""
        if (setting := SETTING.of(ex.workflow.settings)) is not None and setting.limit <= MAX_EXACT:
            give_back_on_record(ws, ex, _field(ex, setting))

    def check(self, ws: Workspace, start: Execution) -> Verdict | None:
        setting = SETTING.of(start.workflow.settings)
        if setting is None or not (row := record_row(ws, start)) or (past := _field(start, setting).get(row)) is None:
            return None
        at, limit, length = start.at, setting.limit, setting.window
        if limit > MAX_EXACT:
            ends = counters.room_at(past, at, length, limit)
        else:
            opened = opener_of_full_window(past, at, length, limit)
            ends = at if opened is None else opened + length
        if ends == at:
            return None
        window, moment = format_duration(length), ws.partition.moment_text(ends, at)
        detail = f"ran {limit} times in {window} on {start.event.subject}; there is room at {moment}"
        return REASON.verdict(detail, f"burst: {{limit: {limit}, window: {window}}}", ends)

    def open_window(self, ws: Workspace, start: Execution, record: RecordMemory) -> None:
        if (setting := SETTING.of(start.workflow.settings)) is None:
            return
        row, field = record.row(setting.window), _field(start, setting)
        if setting.limit > MAX_EXACT:
            field.set(row, counters.add(field.get(row), start.at, setting.window))
        else:
            field.set(row, with_opening(field.get(row), start.at, setting.window, setting.limit))
        self.opened(ws, start)

    def foresee_lap(self, lap: Lap) -> Foresight | None:
        if lap.trigger is not None and in_window.SETTING.of(lap.workflow.settings) == "latest":
            return None  # the lap is only put off
        setting = SETTING.of(lap.workflow.settings)
        if setting is None or lap.runs_on_record < setting.limit:
            return None
        return if_fast(REASON.name, setting.window, setting.limit)


GUARD: Final = Burst(SETTING, meets=(BY_EVENT, BY_STEP, BY_COMMAND))
