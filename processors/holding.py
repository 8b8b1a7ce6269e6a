"""Keeps work that a guard won't let run now, in the order in which it was first held, and within two bounds."""

from typing import Final

from flowbrake.processors import execution, keys, lifecycle, outputs, timers
from flowbrake.processors.execution import Execution
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspace import Workspace

WORKSPACE_QUEUES: Final = {"breaker": "b", "paced": "p"}


def workspace_queue(ws: Workspace, reason: str) -> str:
    """The prefix of what `breaker` or `paced` holds."""
    return keys.HELD + ws.scope + WORKSPACE_QUEUES[reason]


def workflow_queue(ws: Workspace, code: str) -> str:
    """The prefix of what `rate_cap`, `paused` and `ping_pong` hold of one workflow."""
    return f"{keys.HELD}{ws.scope}w{code}"


def pair_queue(ws: Workspace, pair: str) -> str:
    return f"{keys.HELD}{ws.scope}q{keys.part(pair)}"


def ticket_of(key: str) -> int:
    return int(key[-keys.NUMBER_WIDTH :], 16)


def hold(ws: Workspace, ex: Execution, verdict: Verdict, pair: str = "") -> None:
    """For one that is held already, this only changes the reason."""
    ledger, limit = ws.ledger, ws.settings.max_held
    if ex.status == "held":
        if ex.reason == verdict.reason:
            return
    elif limit is not None and ledger.held >= limit:
        _overflow(ws, ex, verdict, limit)
        return
    lifecycle.leave(ws, ex)
    if not ex.ticket:
        ex.ticket = ledger.tickets = ledger.tickets + 1
    ticket, reason = keys.number(ex.ticket), verdict.reason or ""
    is_shared = reason in WORKSPACE_QUEUES
    ex.add_row(ws, (workspace_queue(ws, reason) if is_shared else workflow_queue(ws, ex.workflow.code)) + ticket)
    if reason == "paced":
        ledger.paced_cursor = min(ledger.paced_cursor, ex.ticket)
    if pair:
        ex.pair = pair
        ex.add_row(ws, pair_queue(ws, pair) + ticket)
    _idle(ws, ex, verdict)


def pause_by_failure(ws: Workspace, ex: Execution, verdict: Verdict) -> None:
    _idle(ws, ex, verdict)
    workflow = ex.workflow.id
    if ex.status and outputs.is_news(ws, f"execution_paused:{workflow}"):
        detail = f"An execution of `{workflow}` on {ex.event.subject} is paused: {verdict.detail}."
        action = outputs.command("execution.restart", workflow=workflow)
        outputs.notify(ws, "execution_paused", "warning", detail, {"workflow": workflow, "execution": ex.id}, action)


def _idle(ws: Workspace, ex: Execution, verdict: Verdict) -> None:
    if ex.idle_since is None:
        ex.idle_since = ws.now
    if (hold_for := ex.workflow.settings.hold_for) is not None:
        ex.timer = timers.set_timer(ws, ex.idle_since + hold_for, "expire", ex.id)
    lifecycle.park(ws, ex, verdict)


def retime(ws: Workspace, ex: Execution) -> None:
    """Its `hold_for` may have been shortened, or switched on."""
    hold_for = ex.workflow.settings.hold_for
    if ex.status in ("held", "paused_by_failure") and hold_for is not None:
        timers.cancel(ws, ex.timer)
        ex.timer = timers.set_timer(ws, max(ws.now, (ex.idle_since or 0) + hold_for), "expire", ex.id)
        execution.save(ws, ex)


def expire(ws: Workspace, ex: Execution) -> None:
    """Its timer has fired. An admin who has raised `hold_for` since then meant it for this one too."""
    hold_for, since = ex.workflow.settings.hold_for, ex.idle_since or 0
    if hold_for is None or ws.now < since + hold_for:
        ex.timer = "" if hold_for is None else timers.set_timer(ws, since + hold_for, "expire", ex.id)
        execution.save(ws, ex)
        return
    detail = f"it was {ex.status} as {ex.reason}, and has not run for {format_duration(ws.now - since)}"
    lifecycle.finish(ws, ex, Verdict("canceled", "expired", detail, f"hold_for: {format_duration(hold_for)}"))


def _overflow(ws: Workspace, ex: Execution, verdict: Verdict, limit: int) -> None:
    detail = f"it would be held as {verdict.reason}, but the workspace already holds {limit:,} executions"
    lifecycle.finish(ws, ex, Verdict("canceled", "overflow", detail, f"max_held: {limit}"))
    if outputs.is_news(ws, "overflow"):
        detail = f"The workspace holds {limit:,} executions, all that `max_held` allows. Any more are canceled."
        outputs.notify(ws, "overflow", "warning", detail, {"workflow": ex.workflow.id}, _remedy(ex, verdict))


def _remedy(ex: Execution, verdict: Verdict) -> Json:
    if verdict.reason == "breaker":
        return outputs.command("breaker.reset")
    if verdict.reason == "paced":
        return outputs.command("breaker.reset", held="latest")
    return outputs.command("workflow.resume", workflow=ex.workflow.id)
