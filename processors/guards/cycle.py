"""Refuses a start whose workflow has already run on this record in its lineage."""

from typing import Final

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import SKIPPED
from flowbrake.processors.guards.kit.guard import BY_EVENT, BY_STEP, Guard
from flowbrake.processors.guards.kit.paper import Foresight, Lap
from flowbrake.processors.model.lineage import code_of, loop_from
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspaces.workspace import Workspace

SETTING: Final = Setting("cycle", written.SWITCH, True, bool)
REASON: Final = Reason("cycle", SKIPPED, "A loop came back to the same record")


class Cycle(Guard):
    def check(self, ws: Workspace, start: Execution) -> Verdict | None:
        workflow, subject = start.workflow, start.event.subject
        if not start.path or not SETTING.of(workflow.settings):
            return None
        loop = loop_from(start.path, workflow.code + code_of(subject))
        if not loop:
            return None
        names = " → ".join([*(ws.names.get(code, "(deleted)") for code in loop), workflow.id])
        return REASON.verdict(f"this would close a loop on {subject}: {names}", "cycle: on")

    def foresee_lap(self, lap: Lap) -> Foresight | None:
        if lap.on_path and SETTING.of(lap.workflow.settings):
            return Foresight(REASON.name, "surely", f"when {lap.workflow.id} comes round on the same record")
        return None


GUARD: Final = Cycle(SETTING, meets=(BY_EVENT, BY_STEP))
