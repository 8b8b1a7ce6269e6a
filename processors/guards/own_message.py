"""Refuses a message that we sent ourselves, where the host reports it as received."""

from typing import Final

from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import SKIPPED
from flowbrake.processors.guards.kit.guard import Guard
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspaces.workspace import Workspace

REASON: Final = Reason("own_message", SKIPPED, "The message was one of our own")


class OwnMessage(Guard):
    def check(self, ws: Workspace, start: Execution) -> Verdict | None:
        if not start.event.is_own_message():
            return None
        return REASON.verdict(f"the message was sent by {start.event.source}, not by the customer")


GUARD: Final = OwnMessage(misplaced={"own_message": "`own_message` is always on, and has no setting"})
