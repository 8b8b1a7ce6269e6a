"""Refuses a start that the workflow's own step caused."""

from typing import Final

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import SKIPPED
from flowbrake.processors.guards.kit.guard import BY_EVENT, BY_STEP, Guard
from flowbrake.processors.guards.kit.paper import Foresight, Lap
from flowbrake.processors.model.events import AUTOMATION
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspaces.workspace import Workspace

SETTING: Final = Setting("self_trigger", written.SWITCH, True, bool)
REASON: Final = Reason("self_trigger", SKIPPED, "The workflow's own step set it off")


class SelfTrigger(Guard):
    def check(self, ws: Workspace, start: Execution) -> Verdict | None:
        workflow, lineage = start.workflow, start.lineage
        source = start.event.source
        has_own_tag = source.startswith(AUTOMATION) and source == workflow.tag  # most never need to fetch the tag
        is_own = has_own_tag or (lineage is not None and lineage.ends_in(workflow.code))
        if not is_own or not SETTING.of(workflow.settings):
            return None
        return REASON.verdict(f"a step of `{workflow.id}` itself caused this", "self_trigger: on")

    def foresee_lap(self, lap: Lap) -> Foresight | None:
        if lap.by_own_step and SETTING.of(lap.workflow.settings):
            return Foresight(REASON.name, "surely", f"at {lap.workflow.id}, which its own step can't start")
        return None


GUARD: Final = SelfTrigger(SETTING, meets=(BY_EVENT, BY_STEP))
