"""Refuses a start where the workflow's own `conditions` don't hold."""

from typing import Final

from flowbrake.processors.executions import budget
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import SKIPPED
from flowbrake.processors.guards.kit.guard import BY_EVENT, BY_SCHEDULE, Guard
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.model.work import OverBudget
from flowbrake.processors.workspaces.surroundings import Surroundings
from flowbrake.processors.workspaces.workspace import Workspace

REASON: Final = Reason("conditions", SKIPPED, "The workflow's conditions didn't hold")


class Conditions(Guard):
    def check(self, ws: Workspace, start: Execution) -> Verdict | None:
        condition = start.workflow.conditions
        if condition is None:
            return None
        meter, context = budget.meter_for(ws, start), Surroundings(ws, None)
        try:
            clause = condition.failing(start.event, context, meter)
        except OverBudget:
            return budget.exceeded(ws, start, f"its `conditions` {budget.TOO_MUCH_WORK}")
        finally:
            ws.partition.spent += meter.units
        if clause is None:
            return None
        ws.partition.spent += 4 * start.weight  # it quotes several values
        return REASON.verdict(clause.why_not(start.event, context))


GUARD: Final = Conditions(meets=(BY_EVENT, BY_SCHEDULE))
