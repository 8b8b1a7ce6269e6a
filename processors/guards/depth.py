"""Stops a start that is too far down a chain of workflows that start each other."""

from typing import Final

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting, count_or_none
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.guards.kit import chains
from flowbrake.processors.guards.kit.alarms import Alarm
from flowbrake.processors.guards.kit.guard import BY_EVENT, BY_STEP, Guard
from flowbrake.processors.guards.kit.paper import Foresight, Lap
from flowbrake.processors.model.limits import MAX_CASCADE_DEPTH
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspaces.workspace import Workspace

SETTING: Final = Setting(
    "max_depth", written.or_switch(written.whole_number(1, MAX_CASCADE_DEPTH)), 3, count_or_none, adaptive=20
)
REASON: Final = Alarm("depth", "A chain of workflows went too deep", "a chain of workflows went too deep")


class Depth(Guard):
    def check(self, ws: Workspace, start: Execution) -> Verdict | None:
        if start.depth < 2 or (limit := SETTING.of(start.workflow.settings)) is None or start.depth <= limit:
            return None
        detail = f"it would be number {start.depth} in a chain of workflows that start each other; the limit is {limit}"
        return chains.stop(ws, start, REASON, detail, f"max_depth: {limit}")

    def foresee_lap(self, lap: Lap) -> Foresight | None:
        limit = SETTING.of(lap.workflow.settings)
        if limit is not None and lap.depth > limit:
            words = f"at {lap.workflow.id}, whose `max_depth` is {limit}"
            return Foresight(REASON.name, "surely", words, holds=chains.SETTING.of(lap.workflow.settings) == "hold")
        return None


GUARD: Final = Depth(
    SETTING,
    chains.SETTING,
    meets=(BY_EVENT, BY_STEP),
    misplaced={"depth": "unknown key `depth`; did you mean `max_depth`?"},
)
