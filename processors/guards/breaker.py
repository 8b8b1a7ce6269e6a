"""The workspace's breaker, and the separate count by which low-priority and released starts are paced."""

from typing import Final

from flowbrake.processors import counters, outputs, timers
from flowbrake.processors.definitions.settings import Breaker
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.limits import TOP_WORKFLOWS
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.partition import tally
from flowbrake.processors.workspace import Deployed, Workspace

# (state, what happens) -> state. Anything else leaves it as it is.
TRANSITIONS: Final = {
    ("closed", "limit_passed"): "open",
    ("open", "reset"): "half_open",
    ("open", "reset_to_closed"): "closed",
    ("half_open", "limit_passed"): "open",
    ("half_open", "quiet_window"): "closed",
    ("half_open", "reset_to_closed"): "closed",
}
NO_ROW: Final[Json] = {}


def _in_force(ws: Workspace, limit: int) -> int:
    return max(2, limit // 10) if ws.ledger.breaker == "half_open" else limit


def _counts(ws: Workspace) -> Json:
    """Counts that have run out stay out, even if the window has been made longer since."""
    row: Json | None = ws.state.get_kept(ws.breaker_counts_key)
    return NO_ROW if row is None or _has_run_out(ws, row) else row


def _has_run_out(ws: Workspace, row: Json) -> bool:
    expires: int | None = row.get("x")
    return expires is not None and ws.now >= expires


def _count(ws: Workspace, key: str, name: str, window: int) -> None:
    row: Json = ws.state.get_kept(key) or {}
    if _has_run_out(ws, row):
        for stale in row.keys() - {"x"}:
            del row[stale]
    row[name] = counters.add(row.get(name), ws.now, window)
    ws.expiry.keep(key, row, ws.now + window)


def take_live(ws: Workspace, setting: Breaker, workflow: Deployed) -> bool:
    """Counts one execution that begins, unless it would pass the limit: then the breaker opens."""
    if counters.is_full(_counts(ws).get("live"), ws.now, setting.window, _in_force(ws, setting.limit)):
        happen(ws, "limit_passed")
        return False
    _count(ws, ws.breaker_counts_key, "live", setting.window)
    _count(ws, workflow.counts_key, "runs", setting.window)
    return True


def take_paced(ws: Workspace) -> None:
    setting = ws.settings.breaker
    if setting is not None and setting.paced is not None:
        _count(ws, ws.breaker_counts_key, "paced", setting.window)


def paced_room_at(ws: Workspace) -> int:
    setting = ws.settings.breaker
    if setting is None or setting.paced is None:
        return ws.now
    return counters.room_at(_counts(ws).get("paced"), ws.now, setting.window, _in_force(ws, setting.paced))


def schedule_pacing(ws: Workspace, *, afresh: bool = False) -> None:
    """Sees that a timer is set for when the next paced start has room. `afresh` is for when the limit has changed."""
    ledger = ws.ledger
    if afresh:
        timers.cancel(ws, ledger.pace_timer)
        ledger.pace_timer = ""
    if ledger.paced and not (ledger.pace_timer or ledger.pacing or ledger.breaker == "open"):
        ledger.pace_timer = timers.set_timer(ws, paced_room_at(ws), "pace", None)


def happen(ws: Workspace, what: str) -> None:
    ledger, setting = ws.ledger, ws.settings.breaker
    previous, state = ledger.breaker, TRANSITIONS.get((ledger.breaker, what))
    if state is None:
        return
    load = _describe_limit(ws)
    ledger.breaker = state
    for name, change in ((previous, -1), (state, 1)):
        if name != "closed":
            tally(ws.partition.breakers, name, change)
    timers.cancel(ws, ledger.breaker_timer)
    on_trial = state == "half_open" and setting is not None
    ledger.breaker_timer = timers.set_timer(ws, ws.now + setting.window, "quiet", None) if setting and on_trial else ""
    if what.startswith("reset"):
        ws.state.delete(ws.breaker_counts_key)
    schedule_pacing(ws, afresh=True)

    outputs.change(ws, "breaker.changed", {"state": state, "previous": previous}, "breaker")
    if state == "open":
        detail = f"The workspace would have begun more than {load}, so the breaker is open: all work is held."
        ranking = {"top_workflows": _top_workflows(ws)}
        outputs.notify(ws, "breaker_open", "urgent", detail, ranking, outputs.command("breaker.reset"))
    elif state == "closed":
        detail = "The breaker is closed, and the workspace has its whole limit again."
        outputs.notify(ws, "breaker_closed", "info", detail, {"top_workflows": _top_workflows(ws)}, None)


def _describe_limit(ws: Workspace) -> str:
    setting = ws.settings.breaker
    return f"{_in_force(ws, setting.limit):,} executions in {format_duration(setting.window)}" if setting else ""


def _top_workflows(ws: Workspace) -> list[Json]:
    setting = ws.settings.breaker
    if setting is None:
        return []
    runs = []
    for workflow in ws.workflows.values():
        row = ws.state.get(workflow.counts_key)
        if row is not None and ws.now < row["x"] and (count := counters.total(row.get("runs"), ws.now, setting.window)):
            runs.append((-count, workflow.id))
    return [{"workflow": workflow, "executions": -count} for count, workflow in sorted(runs)[:TOP_WORKFLOWS]]


def while_open(ws: Workspace) -> Verdict:
    setting = ws.settings.breaker
    written = f"breaker: {{limit: {setting.limit}, window: {format_duration(setting.window)}}}" if setting else None
    return Verdict("held", "breaker", "the workspace's breaker is open; this goes on when it is reset", written)


def while_paced(ws: Workspace) -> Verdict:
    setting = ws.settings.breaker
    detail = "low-priority and released work takes its turn; this goes on by itself"
    if setting is None or setting.paced is None:
        return Verdict("held", "paced", detail)
    window = format_duration(setting.window)
    detail += f", at {_in_force(ws, setting.paced):,} starts in {window}"
    return Verdict("held", "paced", detail, f"breaker: {{paced: {setting.paced}, window: {window}}}")
