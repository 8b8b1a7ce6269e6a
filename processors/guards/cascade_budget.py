"""Stops a start once one outside event has led to too many."""

from collections.abc import Sequence
from typing import Final, TypedDict

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting, Settings, count_or_none
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.guards.kit import chains
from flowbrake.processors.guards.kit.alarms import Alarm
from flowbrake.processors.guards.kit.guard import BY_EVENT, BY_STEP, Guard
from flowbrake.processors.guards.kit.paper import Foresight, Lap, Leg
from flowbrake.processors.model.limits import DAY
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables.table import ExpiringTable
from flowbrake.processors.workspaces.workspace import Workspace

SETTING: Final = Setting("cascade_budget", written.or_switch(written.COUNT), 500, count_or_none)
MEMORY: Final = DAY


class Cascade(TypedDict, total=False):
    passed: int


CASCADES: Final = ExpiringTable[Cascade]("k")  # by cascade


class PastTheBudget(Alarm):
    def on_release(self, ws: Workspace, ex: Execution) -> None:
        """The cascade gets a new budget, or all that this work leads to would be held in its turn."""
        CASCADES.delete(ws, CASCADES.key(ws.scope, ex.cascade))


REASON: Final = PastTheBudget(
    "cascade_budget", "One event set off too many starts", "one event set off too many starts"
)


class CascadeBudget(Guard):
    def check(self, ws: Workspace, start: Execution) -> Verdict | None:
        """Counts the starts that it lets by, whatever a later guard says of them."""
        if start.depth < 2:
            return None
        key = CASCADES.key(ws.scope, start.cascade)
        row = CASCADES.edit(ws, key)
        passed = 0 if CASCADES.live(ws, key, ws.now) is None else row["passed"]
        limit = SETTING.of(start.workflow.settings)
        if limit is not None and passed >= limit:
            detail = f"one outside event has already led to {passed:,} further starts"
            until = CASCADES.kept_until(row) if passed else None
            return chains.stop(ws, start, REASON, detail, f"cascade_budget: {limit}", until)
        row["passed"] = passed + 1
        CASCADES.keep(ws, key, row, ws.now + MEMORY)
        return None

    def foresee_lap(self, lap: Lap) -> Foresight | None:
        limit = SETTING.of(lap.workflow.settings)
        is_spent = limit is not None and lap.depth > 1 and lap.cascade_starts >= limit
        return _spent([lap.workflow.settings]) if is_spent else None

    def foresee_loop(self, legs: Sequence[Leg]) -> Foresight | None:
        limited = [leg.starts.settings for leg in legs if leg.starts and SETTING.of(leg.starts.settings) is not None]
        is_one_cascade = all(leg.keeps_lineage and leg.least_wait < MEMORY for leg in legs)
        return _spent(limited) if limited and is_one_cascade else None


def _spent(limited: list[Settings]) -> Foresight:
    lowest = min(limited, key=lambda settings: SETTING.of(settings) or 0)
    words = f"after {SETTING.of(lowest):,} starts"
    return Foresight(REASON.name, "surely", words, holds=chains.SETTING.of(lowest) == "hold")


GUARD: Final = CascadeBudget(SETTING, meets=(BY_EVENT, BY_STEP))
