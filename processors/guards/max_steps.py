"""Pauses an execution that has run too many steps of any kind, until an admin restarts it."""

from typing import Final

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting, count_or_none
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import Runaway
from flowbrake.processors.guards.kit.guard import Guard
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspaces.workspace import Workspace


def _clear(ex: Execution) -> None:
    ex.steps_run = 0


SETTING: Final = Setting("max_steps", written.or_switch(written.LIMIT), 1000, count_or_none, place="policy")
REASON: Final = Runaway("step_budget", "It ran too many steps", _clear)


class MaxSteps(Guard):
    def check_progress(self, ws: Workspace, ex: Execution) -> Verdict | None:
        budget = SETTING.of(ws.settings)
        if budget is None or ex.steps_run < budget:
            return None
        return REASON.verdict(f"it has run {budget:,} steps, and goes on when it is restarted", f"max_steps: {budget}")


GUARD: Final = MaxSteps(SETTING)
