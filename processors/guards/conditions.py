"""Refuses a start where the workflow's own `conditions` don't hold."""

from typing import Final

from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import SKIPPED
from flowbrake.processors.guards.kit.guard import Guard
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspaces.workspace import Workspace

REASON: Final = Reason("conditions", SKIPPED, "The workflow's conditions didn't hold")


class Conditions(Guard):
    def check(self, ws: Workspace, start: Execution) -> Verdict | None:
        condition = start.workflow.conditions
        if condition is None or condition.holds(start.event, None):
            return None
        return REASON.verdict(condition.why_not(start.event))


GUARD: Final = Conditions()
