"""Refuses a change of a field to the value that it had."""

from typing import Final

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import SKIPPED
from flowbrake.processors.guards.kit.guard import Guard
from flowbrake.processors.guards.kit.paper import Foresight, Lap
from flowbrake.processors.model.values import MISSING, quote, same
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspaces.workspace import Workspace

SETTING: Final = Setting("no_change", written.SWITCH, True, bool)
REASON: Final = Reason("no_change", SKIPPED, "The field was set to the value it had")


class NoChange(Guard):
    def check(self, ws: Workspace, start: Execution) -> Verdict | None:
        if start.event.type != "field.changed" or not SETTING.of(start.workflow.settings):
            return None
        data = start.event.data
        old = data.get("old", MISSING)
        if old is MISSING or not same(old, data.get("new", MISSING)):
            return None
        detail = f"the field {quote(data.get('field'))} was {quote(old)} before, and still is"
        return REASON.verdict(detail, "no_change: on")

    def foresee_lap(self, lap: Lap) -> Foresight | None:
        if lap.rewrites_value and SETTING.of(lap.workflow.settings):
            return Foresight(REASON.name, "old", f"at {lap.workflow.id}, as the field already has that value")
        return None


GUARD: Final = NoChange(SETTING)
