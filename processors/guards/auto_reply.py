"""Refuses an event that the host has marked as an automatic reply, unless the trigger asks for those."""

from typing import Final

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import SKIPPED
from flowbrake.processors.guards.kit.guard import Guard
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspaces.workspace import Workspace

SETTING: Final = Setting("auto_reply", written.SWITCH, True, bool)
REASON: Final = Reason("auto_reply", SKIPPED, "The message was an auto-reply")


class AutoReply(Guard):
    def check(self, ws: Workspace, start: Execution) -> Verdict | None:
        workflow = start.workflow
        if not start.event.is_auto_reply() or not SETTING.of(workflow.settings):
            return None
        if workflow.triggers[start.trigger].names_auto_reply:
            return None
        detail = "the event is marked as an automatic reply, and the trigger's `where` doesn't ask for those"
        return REASON.verdict(detail, "auto_reply: on")


GUARD: Final = AutoReply(SETTING)
