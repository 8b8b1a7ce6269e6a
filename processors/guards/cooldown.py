"""Lets one start through for each workflow and conversation in a window."""

from typing import Final, TypedDict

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
    length_of,
    opener_of_full_window,
    too_soon,
    with_opening,
    without_opening,
)
from flowbrake.processors.model.limits import MINUTE
from flowbrake.processors.model.names import Name
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables import naming
from flowbrake.processors.tables.table import ExpiringTable
from flowbrake.processors.workspaces.workspace import Workspace

SETTING: Final = Setting("cooldown", written.or_switch(written.DURATION), 10 * MINUTE, length_or_none, adaptive=False)
REASON: Final = Reason("cooldown", SKIPPED, "It had just run in this conversation")


class Conversation(TypedDict, total=False):
    cooldown: list[int]


def _is_of(name: Name, conversation: str) -> bool:
    """An event with no `subject` is on the record that has its conversation's id."""
    return conversation == name.text or name.is_within(conversation)


CONVERSATIONS: Final = ExpiringTable[Conversation]("c", names=naming.by_workflow(_is_of))
"""By workflow and conversation."""


def applies_to(type: str) -> bool:
    return type not in ("field.changed", "video.watched") and not type.startswith("tag.")


def _key(start: Execution) -> str | None:
    event = start.event
    if event.conversation is None or start.trigger < 0 or start.mark or not applies_to(event.type):
        return None
    return CONVERSATIONS.key(start.workflow.scope, event.conversation)


class Cooldown(Window):
    def place(self, start: Execution) -> str | None:
        return start.event.conversation

    def give_back(self, ws: Workspace, ex: Execution) -> None:
        key = _key(ex)
        if key is not None and ex.opened_at is not None and (row := CONVERSATIONS.live(ws, key, ws.now)) is not None:
            without_opening(row["cooldown"], ex.opened_at)
            CONVERSATIONS.put(ws, key, row)

    def check(self, ws: Workspace, start: Execution) -> Verdict | None:
        key = _key(start)
        if key is None or (length := SETTING.of(start.workflow.settings)) is None:
            return None
        row = CONVERSATIONS.get(ws, key)
        if row is None or (opened := opener_of_full_window(row["cooldown"], start.at, length, 1)) is None:
            return None
        place = f"in the conversation {start.event.conversation}"
        return too_soon(ws, REASON, place, opened, start.at, length_of(row["cooldown"], length))

    def open_window(self, ws: Workspace, start: Execution, record: RecordMemory) -> None:
        key = _key(start)
        if key is not None and (length := SETTING.of(start.workflow.settings)) is not None:
            row = CONVERSATIONS.edit(ws, key)
            row["cooldown"] = with_opening(row.get("cooldown"), start.at, length, 1)
            CONVERSATIONS.keep(ws, key, row, max(start.at, ws.now) + length)
            self.opened(ws, start)

    def foresee_lap(self, lap: Lap) -> Foresight | None:
        if lap.trigger is not None and in_window.SETTING.of(lap.workflow.settings) == "latest":
            return None  # the lap is only put off
        if lap.trigger is None or not lap.has_run or not applies_to(lap.trigger.event):
            return None
        return if_fast(REASON.name, SETTING.of(lap.workflow.settings), words=" within one conversation")


GUARD: Final = Cooldown(SETTING)
