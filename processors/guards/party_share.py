"""Keeps one party from using up a workflow's hourly cap. Past its share it is paced, and if it floods it is held."""

from typing import Any, Final

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting, count_or_none
from flowbrake.processors.executions import outputs
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.notices import Notice
from flowbrake.processors.guards import hourly_caps
from flowbrake.processors.guards.kit.alarms import tell_again, tell_of_pair
from flowbrake.processors.guards.kit.cap_learning import FEWEST_PARTIES, FLOORS
from flowbrake.processors.guards.kit.guard import Action, Guard, Pipeline
from flowbrake.processors.guards.kit.lines import Line
from flowbrake.processors.model.limits import HOUR
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables import counters
from flowbrake.processors.tables.counters import Counts
from flowbrake.processors.tables.table import ExpiringTable
from flowbrake.processors.workspaces.workspace import Workspace

SETTING: Final = Setting(
    "party_share", written.or_switch(written.whole_number(1, 100)), False, count_or_none, adaptive=80
)
"""In per cent of each cap."""
NOTICE: Final = Notice("party_share", "warning", "One party is flooding a workflow", "one party is flooding a workflow")
USED: Final = ExpiringTable[Counts]("u")  # by workflow and party


def _share(ws: Workspace, ex: Execution, kind: str) -> int | None:
    percent = SETTING.of(ex.workflow.settings)
    cap = None if percent is None else hourly_caps.cap_of(ws, ex.workflow, kind)
    return None if percent is None or not cap else max(1, cap * percent // 100)


def _key(ex: Execution) -> str:
    return USED.key(ex.workflow.scope, ex.event.party or "")


class PastItsShare(Line):
    def room_at(self, ws: Workspace, name: str, ex: Execution) -> int:
        kind = name.partition(":")[0]
        share = _share(ws, ex, kind)
        return ws.now if share is None else hourly_caps.room_at(ws, ex, kind, USED.edit(ws, _key(ex)).get(kind), share)

    def on_chosen(self, ws: Workspace, ex: Execution) -> None:
        tell_again(ws, NOTICE, ex)

    def action(self, ex: Execution) -> Json:
        return outputs.command("held.release", workflow=ex.workflow.id, reason=self.name, party=ex.event.party)


REASON: Final = PastItsShare("party_share", "One party has had its share of an hourly cap")


class PartyShare(Guard):
    def check_action(self, ws: Workspace, ex: Execution, action: Action) -> Verdict | None:
        party, kind = ex.event.party, action.step.cap or ""
        if party is None or (share := _share(ws, ex, kind)) is None or REASON.excuses(ex):
            return None
        name, workflow = f"{kind}:{ex.workflow.code}{party}", ex.workflow.id
        if not REASON.must_wait(ws, name, ex):
            used = counters.total(USED.edit(ws, _key(ex)).get(kind), ws.now, HOUR)
            action.is_typical = used * FEWEST_PARTIES < FLOORS[kind]
            return None
        story = f"{party} has had its share of `{workflow}`, {share:,} {kind} steps an hour"
        if not ex.was_released and REASON.is_flooded(ws, name, ex, share):
            REASON.stop(ws, name)
        is_stopped = REASON.is_stopped(ws, name)
        if is_stopped:
            detail = f"{story}, and as many again are waiting. Its work is held, and everyone else's goes on."
            tell_of_pair(ws, NOTICE, "held.discard", ex, "party", party, detail)
        outlook = "it is flooding, so this waits for an admin" if is_stopped else "this goes on by itself"
        return REASON.verdict(f"{story}; {outlook}", f"party_share: {SETTING.of(ex.workflow.settings)}")

    def remember_action(self, ws: Workspace, ex: Execution, action: Action) -> None:
        if ex.event.party is None or SETTING.of(ex.workflow.settings) is None:
            return
        key, kind = _key(ex), action.step.cap or ""
        row = USED.edit(ws, key)
        row[kind] = counters.add(row.get(kind), ws.now, HOUR)
        USED.keep(ws, key, row, ws.now + HOUR)

    def on_timer(self, ws: Workspace, about: Any, pipeline: Pipeline) -> None:
        REASON.serve(ws, about, pipeline)


GUARD: Final = PartyShare(SETTING, timer=REASON.timer)
