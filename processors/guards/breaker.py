"""Holds all of a workspace's work once too many executions begin in a window, until an admin resets it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting, count_or_none
from flowbrake.processors.executions import holding, outputs
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.notices import Notice
from flowbrake.processors.executions.reasons import HELD_QUEUES, Hold
from flowbrake.processors.guards.kit.guard import EVERY_WAY, Guard, Pipeline
from flowbrake.processors.guards.kit.paper import Foresight, Leg
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.limits import MINUTE
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables import counters
from flowbrake.processors.tables.busy import BusyRow
from flowbrake.processors.tables.counters import Counts
from flowbrake.processors.workspaces import timers
from flowbrake.processors.workspaces.partition import tally
from flowbrake.processors.workspaces.timers import Timer
from flowbrake.processors.workspaces.workspace import WORKFLOW_COUNTS, WORKSPACE_COUNTS, Workspace

# (state, what happens) -> state. Anything else leaves it as it is.
TRANSITIONS: Final = {
    ("closed", "limit_passed"): "open",
    ("open", "reset"): "half_open",
    ("open", "reset_to_closed"): "closed",
    ("half_open", "limit_passed"): "open",
    ("half_open", "quiet_window"): "closed",
    ("half_open", "reset_to_closed"): "closed",
}
TOP_WORKFLOWS: Final = 10


@dataclass(frozen=True)
class Limits:
    limit: int
    window: int
    paced: int | None


def _read(given: Any) -> Limits | None:
    if not given:
        return None
    paced = max(1, given["limit"] // 2) if given["paced"] is True else count_or_none(given["paced"])
    return Limits(given["limit"], given["window"], paced)


_FORM: Final = written.group(
    "BreakerModel", limit=written.LIMIT, window=written.LENGTH, paced=written.or_switch(written.LIMIT)
)
SETTING: Final = Setting(
    "breaker", written.or_switch(_FORM), {"limit": 5000, "window": 5 * MINUTE, "paced": True}, _read, place="policy"
)
OPENED: Final = Notice("breaker_open", "urgent", "The breaker opened", "the breaker is open, and all work is held")
CLOSED: Final = Notice("breaker_closed", "info", "The breaker closed", "the breaker has closed")
QUIET: Final = Timer[None]("quiet")


def queue(ws: Workspace) -> str:
    return HELD_QUEUES.key(ws.scope, "b")


class HeldByBreaker(Hold):
    def queues(self, ws: Workspace, ex: Execution) -> list[str]:
        return [queue(ws)]

    def action(self, ex: Execution) -> Json:
        return outputs.command("breaker.reset")


REASON: Final = HeldByBreaker("breaker", "The breaker was open", "breaker.reset")


def in_force(state: str, limit: int) -> int:
    return max(2, limit // 10) if state == "half_open" else limit


def is_paced(start: Execution) -> bool:
    """Low-priority and released starts have a count of their own."""
    return start.low or (start.ticket > 0 and not start.counts_as_live)


def counter(ws: Workspace, name: str) -> list[int] | None:
    """Counts that have run out stay out, even if the window has been made longer since."""
    return None if ws.counts.has_run_out(ws, ws.now) else ws.counts.edit(ws).get(name)


def count(ws: Workspace, counts: BusyRow[Counts], name: str, window: int) -> None:
    if counts.has_run_out(ws, ws.now):
        counts.empty(ws)
    counters.add_to(counts.edit(ws), name, ws.now, window)
    counts.keep(ws, ws.now + window)


def move(ws: Workspace, what_happened: str, pipeline: Pipeline) -> None:
    ledger, limits = ws.ledger, SETTING.of(ws.settings)
    previous, state = ledger.breaker, TRANSITIONS.get((ledger.breaker, what_happened))
    if state is None:
        return
    ledger.breaker = state
    for name, change in ((previous, -1), (state, 1)):
        if name != "closed" and ws.live is None:
            tally(ws.partition.breakers, name, change)
    timers.cancel(ws, ledger.breaker_timer)
    ledger.breaker_timer = QUIET.set(ws, ws.now + limits.window, None) if limits and state == "half_open" else ""
    if what_happened.startswith("reset"):
        WORKSPACE_COUNTS.delete(ws, ws.counts.key)
    pipeline.limits_changed(ws)

    outputs.change(ws, "breaker.changed", {"state": state, "previous": previous}, "breaker")
    ranking = {"top_workflows": [] if limits is None or state == "half_open" else _top_workflows(ws, limits)}
    if state == "open" and limits is not None:
        load = _load(in_force(previous, limits.limit), limits.window)
        detail = f"The workspace would have begun more than {load}, so the breaker is open: all work is held."
        OPENED.send(ws, detail, ranking, outputs.command("breaker.reset"))
    elif state == "closed":
        CLOSED.send(ws, "The breaker is closed, and the workspace has its whole limit again.", ranking, None)


def _load(limit: int, window: int) -> str:
    return f"{limit:,} executions in {format_duration(window)}"


def _top_workflows(ws: Workspace, limits: Limits) -> list[Json]:
    runs = []
    for workflow in ws.workflows.values():
        row = WORKFLOW_COUNTS.live(ws, workflow.counts.key, ws.now)
        if row is not None and (total := counters.total(row.get("runs"), ws.now, limits.window)):
            runs.append((-total, workflow.id))
    return [{"workflow": workflow, "executions": -total} for total, workflow in sorted(runs)[:TOP_WORKFLOWS]]


def _verdict(limits: Limits | None) -> Verdict:
    setting = f"breaker: {{limit: {limits.limit}, window: {format_duration(limits.window)}}}" if limits else None
    return REASON.verdict("the workspace's breaker is open; this goes on when it is reset", setting)


class Breaker(Guard):
    def lets_by(self, ws: Workspace, start: Execution, pipeline: Pipeline) -> bool:
        """An execution is counted once, when it begins."""
        limits, state = SETTING.of(ws.settings), ws.ledger.breaker
        if REASON.excuses(start):
            return True
        if state != "open":
            if limits is None or start.begun or start.is_counted or is_paced(start):
                return True
            if not counters.is_full(counter(ws, "live"), ws.now, limits.window, in_force(state, limits.limit)):
                count(ws, ws.counts, "live", limits.window)
                count(ws, start.workflow.counts, "runs", limits.window)
                return True
            move(ws, "limit_passed", pipeline)
        holding.hold(ws, start, _verdict(limits))
        return False

    def on_timer(self, ws: Workspace, about: Any, pipeline: Pipeline) -> None:
        move(ws, "quiet_window", pipeline)

    def on_new_limits(self, ws: Workspace, pipeline: Pipeline) -> None:
        if SETTING.of(ws.settings) is None and ws.ledger.breaker != "closed":
            move(ws, "reset_to_closed", pipeline)
            pipeline.release(ws, queue(ws))

    def foresee_loop(self, legs: Sequence[Leg]) -> Foresight | None:
        limits = SETTING.of(legs[0].running.settings)
        if limits is None:
            return None
        return Foresight(REASON.name, "fast", f"if the workspace passes {_load(limits.limit, limits.window)}")


GUARD: Final = Breaker(SETTING, meets=EVERY_WAY, timer=QUIET)
