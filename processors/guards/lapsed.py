"""Refuses the start of a `when` that was held before its first step, if the condition has been false since."""

from typing import Final

from flowbrake.processors.executions import lifecycle
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import SKIPPED
from flowbrake.processors.guards.kit.guard import BY_EVENT, GOING_ON, Guard, Pipeline
from flowbrake.processors.workspaces.surroundings import FIRED, record_of
from flowbrake.processors.workspaces.workspace import Workspace

REASON: Final = Reason("lapsed", SKIPPED, "Its `when` no longer held by the time that it could run")


class Lapsed(Guard):
    def lets_by(self, ws: Workspace, start: Execution, pipeline: Pipeline) -> bool:
        if not start.mark or start.steps_run or start.mark not in start.workflow.marks:
            return True
        record = record_of(ws, start.event.subject)
        if record is None or record.get("held", {}).get(start.mark) == FIRED:
            return True
        lifecycle.activate(ws, start)
        detail = f"{start.event.subject} changed while this was kept back, and its `when` ceased to hold"
        lifecycle.finish(ws, start, REASON.verdict(detail))
        return False


GUARD: Final = Lapsed(meets=(BY_EVENT, GOING_ON))
