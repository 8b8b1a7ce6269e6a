"""Stops a workflow that keeps coming round in its own lineage, on a new record each time."""

from typing import Final

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting, count_or_none
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.guards.kit import chains
from flowbrake.processors.guards.kit.alarms import Alarm
from flowbrake.processors.guards.kit.guard import BY_EVENT, BY_STEP, Guard
from flowbrake.processors.guards.kit.paper import Foresight, Lap
from flowbrake.processors.model.limits import MAX_CASCADE_DEPTH
from flowbrake.processors.model.lineage import times_on_path
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspaces.workspace import Workspace

_FORM: Final = written.or_switch(written.whole_number(1, MAX_CASCADE_DEPTH))
SETTING: Final = Setting("recursion", _FORM, False, count_or_none, adaptive=3)
REASON: Final = Alarm("recursion", "It kept coming round on new records", "a workflow keeps setting itself off")


class Recursion(Guard):
    def check(self, ws: Workspace, start: Execution) -> Verdict | None:
        workflow = start.workflow
        if not start.path or (limit := SETTING.of(workflow.settings)) is None:
            return None
        if (times := times_on_path(start.path, workflow.code)) < limit:
            return None
        detail = f"`{workflow.id}` has already run {times} times in the chain that led here"
        return chains.stop(ws, start, REASON, detail, f"recursion: {limit}")

    def foresee_lap(self, lap: Lap) -> Foresight | None:
        limit = SETTING.of(lap.workflow.settings)
        if limit is not None and lap.runs_in_chain >= limit:
            words = f"when {lap.workflow.id} has run {limit} times in one chain"
            return Foresight(REASON.name, "surely", words, holds=chains.SETTING.of(lap.workflow.settings) == "hold")
        return None


GUARD: Final = Recursion(SETTING, meets=(BY_EVENT, BY_STEP))
