"""Refuses an event that the host has marked as an automatic reply, unless the trigger asks for those.

With `answering` it refuses only the workflows that would answer, so that machine mail is still filed and routed.
"""

from typing import Final

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import SKIPPED
from flowbrake.processors.guards.kit.guard import Guard
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspaces.workspace import Deployed, Workspace

SETTING: Final = Setting(
    "auto_reply", written.switch_or("all", "answering"), "all", lambda given: str(given or ""), adaptive="answering"
)
REASON: Final = Reason("auto_reply", SKIPPED, "The message was an auto-reply")


def _would_answer(ws: Workspace, first: Deployed) -> bool:
    """By a step of its own, or of a workflow that it calls."""
    reached, ahead = {first.id}, [first]
    while ahead:
        workflow = ahead.pop()
        if workflow.speaks:
            return True
        ahead += [ws.workflows[name] for name in workflow.calls - reached if name in ws.workflows]
        reached |= workflow.calls
    return False


class AutoReply(Guard):
    def check(self, ws: Workspace, start: Execution) -> Verdict | None:
        workflow = start.workflow
        if not start.event.is_auto_reply() or not (which := SETTING.of(workflow.settings)):
            return None
        if start.mark:  # the trigger is about the record, and has no way to ask for those
            which = "answering"
        asks_for_it = any(trigger.names_auto_reply for trigger in workflow.triggers if trigger.index == start.trigger)
        if asks_for_it or (which == "answering" and not _would_answer(ws, workflow)):
            return None
        detail = "the event is marked as an automatic reply, and the trigger's `where` doesn't ask for those"
        return REASON.verdict(detail, f"auto_reply: {'on' if which == 'all' else which}")


GUARD: Final = AutoReply(SETTING)
