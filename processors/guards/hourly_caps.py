"""How many action steps of each kind a workflow may emit in an hour before it is paused."""

from collections.abc import Sequence
from typing import Any, Final

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting
from flowbrake.processors.executions import outputs
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.notices import Notice
from flowbrake.processors.guards import paused
from flowbrake.processors.guards.kit.guard import Action, Guard
from flowbrake.processors.guards.kit.paper import Foresight, Leg, if_fast
from flowbrake.processors.model.limits import HOUR
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import same
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables import counters
from flowbrake.processors.workspaces.workspace import WORKFLOW_COUNTS, Deployed, Workspace

DEFAULTS: Final = {"email": 100, "notification": 200, "webhook": 500, "update": 1000, "message": 1000}


def _read(given: Any) -> dict[str, int]:
    return {kind: cap for kind, cap in (given or {}).items() if cap is not False}


_FORM: Final = written.group("CapsModel", **dict.fromkeys(DEFAULTS, written.or_switch(written.COUNT)))
SETTING: Final = Setting("hourly_caps", written.or_switch(_FORM), DEFAULTS, _read, separate=True)
REASON: Final = paused.Pause("rate_cap", "An hourly cap was reached", "reached an hourly cap")
NOTICE: Final = Notice(
    "rate_cap", "warning", "An hourly cap was reached", "a workflow reached its hourly cap and is paused"
)


def raise_caps(workflow: Deployed, given: Json | bool | None) -> None:
    """As `workflow.resume` gives them."""
    if isinstance(given, bool):
        workflow.raised_caps = {} if given else dict.fromkeys(sorted(DEFAULTS), False)
    elif given:
        workflow.raised_caps = dict(sorted({**workflow.raised_caps, **given}.items()))


def caps_that_stay(old: Deployed, new: Deployed) -> Json:
    """A cap that was set on resuming stays, until an edit gives that kind another."""
    before, after = old.guards.get(SETTING.name, {}), new.guards.get(SETTING.name, {})
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return old.raised_caps if before == after else {}
    return {kind: cap for kind, cap in old.raised_caps.items() if same(before.get(kind), after.get(kind))}


def clear_counts(ws: Workspace, workflow: Deployed) -> None:
    key = workflow.counts_key
    if row := WORKFLOW_COUNTS.edit_often(ws, key):
        for kind in DEFAULTS:
            row.pop(kind, None)
        WORKFLOW_COUNTS.put(ws, key, row)


def _trip(ws: Workspace, workflow: Deployed, kind: str, cap: int) -> Verdict:
    detail = f"`{workflow.id}` reached its cap of {cap:,} {kind} steps an hour, and is paused until it is resumed"
    paused.pause(ws, workflow, REASON, detail, None)
    about = {"workflow": workflow.id, "kind": kind, "cap": cap}
    remedy = outputs.command("workflow.resume", workflow=workflow.id)
    NOTICE.send(ws, f"{detail}. Its work is held, not lost.", about, remedy)
    return REASON.verdict(detail, f"hourly_caps: {{{kind}: {cap}}}")


class HourlyCaps(Guard):
    def check_action(self, ws: Workspace, ex: Execution, action: Action) -> Verdict | None:
        """Counts the step that it lets by, so it comes last."""
        workflow, kind = ex.workflow, action.step.cap or ""
        cap = SETTING.of(workflow.settings).get(kind)
        if cap is None:
            return None
        key = workflow.counts_key
        row = WORKFLOW_COUNTS.edit_often(ws, key)
        counter = row.get(kind)
        if counters.is_full(counter, ws.now, HOUR, cap):
            return _trip(ws, workflow, kind, cap)
        row[kind] = counters.add(counter, ws.now, HOUR)
        WORKFLOW_COUNTS.keep(ws, key, row, ws.now + HOUR)
        return None

    def foresee_loop(self, legs: Sequence[Leg]) -> Foresight | None:
        caps = [SETTING.of(leg.running.settings).get(step.cap or "") for leg in legs for step in leg.steps]
        lowest = min((cap for cap in caps if cap is not None), default=None)
        return None if lowest is None else if_fast(REASON.name, HOUR, max(1, lowest))


GUARD: Final = HourlyCaps(SETTING, misplaced={"rate_cap": "unknown key `rate_cap`; did you mean `hourly_caps`?"})
