"""Keeps one party from using up a workflow's hourly cap. Past its share it is paced, and if it floods it is held."""

from typing import Any, Final

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting, count_or_none
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.guards import hourly_caps
from flowbrake.processors.guards.kit.alarms import Alarm
from flowbrake.processors.guards.kit.cap_learning import FEWEST_PARTIES, FLOORS
from flowbrake.processors.guards.kit.guard import Action, Guard, Pipeline
from flowbrake.processors.guards.kit.lines import Line
from flowbrake.processors.model.limits import HOUR
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables import counters, naming
from flowbrake.processors.tables.counters import Counts
from flowbrake.processors.tables.table import ExpiringTable, Table
from flowbrake.processors.workspaces.workspace import Workspace

SETTING: Final = Setting(
    "party_share", written.or_switch(written.whole_number(1, 100)), False, count_or_none, adaptive=80
)
"""In per cent of each cap."""
USED: Final = ExpiringTable[Counts]("u", names=naming.by_workflow(naming.ends_in("party")))  # by workflow and party
FLOODS: Final = ExpiringTable[Json]("F", names=naming.by_workflow(naming.ends_in("party")))
"""Likewise, until the party has been quiet for an hour."""


def _share(ws: Workspace, ex: Execution, kind: str) -> int | None:
    percent = SETTING.of(ex.workflow.settings)
    cap = None if percent is None else hourly_caps.cap_of(ws, ex.workflow, kind)
    return None if percent is None or not cap else max(1, cap * percent // 100)


def _key(table: Table[Any], ex: Execution) -> str:
    return table.key(ex.workflow.scope, ex.event.party or "")


def _is_flooding(ws: Workspace, ex: Execution) -> bool:
    return FLOODS.live(ws, _key(FLOODS, ex), ws.now) is not None


class PastItsShare(Line):
    def room_at(self, ws: Workspace, name: str, ex: Execution) -> int:
        kind = name.partition(":")[0]
        if (share := _share(ws, ex, kind)) is None or (_is_flooding(ws, ex) and not ex.was_released):
            return ws.now
        return hourly_caps.room_at(ws, ex, kind, USED.edit(ws, _key(USED, ex)).get(kind), share)


class Flooding(Alarm):
    def on_chosen(self, ws: Workspace, ex: Execution) -> None:
        super().on_chosen(ws, ex)
        FLOODS.delete(ws, ex.pair)


REASON: Final = PastItsShare("party_share", "One party has had its share of an hourly cap")
FLOOD: Final = Flooding(
    "party_flood", "One party is flooding a workflow", "one party is flooding a workflow", "held.discard"
)
FLOOD.also_excuses = REASON.name


class PartyShare(Guard):
    def check_action(self, ws: Workspace, ex: Execution, action: Action) -> Verdict | None:
        party, kind = ex.event.party, action.step.cap or ""
        if party is None or (share := _share(ws, ex, kind)) is None or REASON.excuses(ex):
            return None
        name = f"{kind}:{ex.workflow.code}{party}"
        is_flood = not ex.was_released and _is_flooding(ws, ex)
        if not is_flood and not REASON.must_wait(ws, name, ex):
            used = counters.total(USED.edit(ws, _key(USED, ex)).get(kind), ws.now, HOUR)
            action.is_typical = used * FEWEST_PARTIES < FLOORS[kind]
            return None
        story = f"{party} has had its share of `{ex.workflow.id}`, {share:,} {kind} steps an hour"
        setting = f"party_share: {SETTING.of(ex.workflow.settings)}"
        if not is_flood:
            if ex.was_released or not REASON.is_flooded(ws, name, ex, share):
                return REASON.verdict(f"{story}; this goes on by itself", setting)
            REASON.hurry(ws, name)  # those in line are now held as the rest are
        ex.pair = _key(FLOODS, ex)
        FLOODS.keep(ws, ex.pair, FLOODS.edit(ws, ex.pair), ws.now + HOUR)
        detail = f"{story}, and many more are waiting. Its work is held, and everyone else's goes on."
        FLOOD.tell_of(ws, ex, "party", party, detail)
        return FLOOD.verdict(f"{story}; it is flooding, so this waits for an admin", setting)

    def remember_action(self, ws: Workspace, ex: Execution, action: Action) -> None:
        if ex.event.party is None or SETTING.of(ex.workflow.settings) is None:
            return
        key, kind = _key(USED, ex), action.step.cap or ""
        row = USED.edit(ws, key)
        row[kind] = counters.add(row.get(kind), ws.now, HOUR)
        USED.keep(ws, key, row, ws.now + HOUR)

    def on_timer(self, ws: Workspace, about: Any, pipeline: Pipeline) -> None:
        REASON.serve(ws, about, pipeline)


GUARD: Final = PartyShare(SETTING, timer=REASON.timer)
