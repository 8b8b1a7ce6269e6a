"""Keeps work that a guard won't let run now, in the order in which it was first held, and within two bounds."""

from typing import Final

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting, count_or_none
from flowbrake.processors.executions import execution, lifecycle, outputs
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.notices import Notice
from flowbrake.processors.executions.reasons import HELD_QUEUES, Reason, hold_named
from flowbrake.processors.executions.states import CANCELED, HELD, PAUSED
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.limits import DAY
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables import keys
from flowbrake.processors.workspaces import timers
from flowbrake.processors.workspaces.timers import Timer
from flowbrake.processors.workspaces.workspace import Workspace

HOLD_FOR: Final = Setting("hold_for", written.or_switch(written.LENGTH), 7 * DAY, count_or_none)
MAX_HELD: Final = Setting("max_held", written.or_switch(written.COUNT), 1_000_000, count_or_none, place="policy")
SETTINGS: Final = (HOLD_FOR, MAX_HELD)

EXPIRED: Final = Reason("expired", CANCELED, "It was held for too long")
OVERFLOW: Final = Reason("overflow", CANCELED, "The workspace held all that it may")
TOO_MUCH_HELD: Final = Notice(
    "overflow", "warning", "Too much work is held", "too much work is held, and more is being canceled"
)
EXECUTION_PAUSED: Final = Notice(
    "execution_paused", "warning", "An execution was paused", "an execution was paused by a failure"
)
EXPIRE: Final = Timer[str]("expire")  # about an execution


def stop(ws: Workspace, ex: Execution, verdict: Verdict) -> None:
    """Holds, pauses or finishes it, as the verdict says."""
    if verdict.status == HELD:
        hold(ws, ex, verdict)
    elif verdict.status == PAUSED:
        _pause(ws, ex, verdict)
    else:
        lifecycle.finish(ws, ex, verdict)


def hold(ws: Workspace, ex: Execution, verdict: Verdict, pair: str = "") -> None:
    """For one that is held already, this only changes the reason."""
    ledger, limit = ws.ledger, MAX_HELD.of(ws.settings)
    if ex.status == HELD:
        if ex.reason == verdict.reason:
            return
    elif limit is not None and ledger.held >= limit:
        _overflow(ws, ex, verdict, limit)
        return
    lifecycle.activate(ws, ex)
    if not ex.ticket:
        ex.ticket = ledger.tickets = ledger.tickets + 1
    ex.pair = pair
    for queue in hold_named(verdict.reason).queues(ws, ex):
        HELD_QUEUES.file(ws, queue + keys.number(ex.ticket), ex)
    _park_until_it_expires(ws, ex, verdict)


def _pause(ws: Workspace, ex: Execution, verdict: Verdict) -> None:
    _park_until_it_expires(ws, ex, verdict)
    workflow = ex.workflow.id
    if ex.status == PAUSED and EXECUTION_PAUSED.is_news(ws, workflow):
        detail = f"An execution of `{workflow}` on {ex.event.subject} is paused: {verdict.detail}."
        action = outputs.command("execution.restart", workflow=workflow)
        EXECUTION_PAUSED.send(ws, detail, {"workflow": workflow, "execution": ex.id}, action)


def _park_until_it_expires(ws: Workspace, ex: Execution, verdict: Verdict) -> None:
    if ex.idle_since is None:
        ex.idle_since = ws.now
    if (hold_for := HOLD_FOR.of(ex.workflow.settings)) is not None:
        ex.timer = EXPIRE.set(ws, ex.idle_since + hold_for, ex.id)
    lifecycle.park(ws, ex, verdict)


def retime(ws: Workspace, ex: Execution) -> None:
    """Its `hold_for` may have been shortened, or switched on."""
    hold_for = HOLD_FOR.of(ex.workflow.settings)
    if ex.status in (HELD, PAUSED) and hold_for is not None:
        timers.cancel(ws, ex.timer)
        ex.timer = EXPIRE.set(ws, max(ws.now, (ex.idle_since or 0) + hold_for), ex.id)
        execution.save(ws, ex)


def expire(ws: Workspace, ex: Execution) -> None:
    """Its timer has fired. An admin who has raised `hold_for` since then meant it for this one too."""
    hold_for, since = HOLD_FOR.of(ex.workflow.settings), ex.idle_since or 0
    if hold_for is None or ws.now < since + hold_for:
        ex.timer = "" if hold_for is None else EXPIRE.set(ws, since + hold_for, ex.id)
        execution.save(ws, ex)
        return
    detail = f"it was {ex.status} as {ex.reason}, and has not run for {format_duration(ws.now - since)}"
    lifecycle.finish(ws, ex, EXPIRED.verdict(detail, f"hold_for: {format_duration(hold_for)}"))


def _overflow(ws: Workspace, ex: Execution, verdict: Verdict, limit: int) -> None:
    detail = f"it would be held as {verdict.reason}, but the workspace already holds {limit:,} executions"
    lifecycle.finish(ws, ex, OVERFLOW.verdict(detail, f"max_held: {limit}"))
    if TOO_MUCH_HELD.is_news(ws):
        detail = f"The workspace holds {limit:,} executions, all that `max_held` allows. Any more are canceled."
        TOO_MUCH_HELD.send(ws, detail, {"workflow": ex.workflow.id}, hold_named(verdict.reason).action(ex))
