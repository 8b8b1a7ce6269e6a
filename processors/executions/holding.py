"""Keeps work that a guard won't let run now, in the order in which it was first held, and within two bounds."""

from typing import Final

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting, count_or_none, length_or_none
from flowbrake.processors.executions import ceiling_notice, execution, lifecycle, outputs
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
REMIND: Final = Setting("remind", written.or_switch(written.DURATION), False, length_or_none, adaptive=DAY)
KEEP_DEADLINES: Final = Setting("keep_deadlines", written.SWITCH, False, bool, adaptive=True)
SETTINGS: Final = (HOLD_FOR, MAX_HELD, REMIND, KEEP_DEADLINES)

EXPIRED: Final = Reason("expired", CANCELED, "It was held for too long")
OVERFLOW: Final = Reason("overflow", CANCELED, "The workspace held all that it may")
TOO_MUCH_HELD: Final = Notice(
    "overflow", "warning", "Too much work is held", "too much work is held, and more is being canceled"
)
EXECUTION_PAUSED: Final = Notice(
    "execution_paused", "warning", "An execution was paused", "an execution was paused by a failure"
)
EXPIRING: Final = Notice("expiring", "warning", "Held work is about to expire", "held work is about to expire")
EXPIRE: Final = Timer[str]("expire")  # about an execution


def stop(ws: Workspace, ex: Execution, verdict: Verdict) -> None:
    """Holds, pauses or finishes it, as the verdict says."""
    if verdict.status == HELD:
        hold(ws, ex, verdict)
    elif verdict.status == PAUSED:
        _pause(ws, ex, verdict)
    else:
        lifecycle.finish(ws, ex, verdict)


def _most_held(ws: Workspace) -> int | None:
    own, ceiling = MAX_HELD.of(ws.settings), ws.ceilings.held
    return own if ceiling is None else ceiling if own is None else min(own, ceiling)


def has_room(ws: Workspace) -> bool:
    limit = _most_held(ws)
    return limit is None or ws.ledger.held < limit


def hold(ws: Workspace, ex: Execution, verdict: Verdict, pair: str = "") -> None:
    """For one that is held already, this only changes the reason. An active one may have its `pair` set instead."""
    ledger, limit = ws.ledger, _most_held(ws)
    if ex.status == HELD:
        if ex.reason == verdict.reason:
            return
        if hold_named(ex.reason).is_a_test:  # its time doesn't count towards `hold_for`
            ex.idle_since = ws.now
    elif limit is not None and ledger.held >= limit:
        _overflow(ws, ex, verdict, limit)
        return
    lifecycle.activate(ws, ex)
    if not ex.ticket:
        ex.ticket = ledger.tickets = ledger.tickets + 1
    ex.pair = pair or ex.pair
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
    if (due := _next_due(ex)) is not None:
        ex.timer = EXPIRE.set(ws, due, ex.id)
    lifecycle.park(ws, ex, verdict)


def _notice_given(ex: Execution, hold_for: int) -> int:
    return min(REMIND.of(ex.workflow.settings) or 0, hold_for // 2)


def _next_due(ex: Execution) -> int | None:
    """When the admin is to be reminded of it or, with no reminder, when it expires."""
    hold_for = HOLD_FOR.of(ex.workflow.settings)
    return None if hold_for is None else _idle_since(ex) + hold_for - _notice_given(ex, hold_for)


def _idle_since(ex: Execution) -> int:
    return max(ex.idle_since or 0, ex.spared_at)


def go_on(ws: Workspace, ex: Execution) -> None:
    """It was held, and is about to run."""
    if KEEP_DEADLINES.of(ex.workflow.settings) and not hold_named(ex.reason).is_a_test:
        ex.behind += ws.now - (ex.idle_since or ws.now)
    lifecycle.activate(ws, ex)
    ex.idle_since = None


def retime(ws: Workspace, ex: Execution) -> None:
    """Its `hold_for` may have been shortened, or switched on."""
    if ex.status in (HELD, PAUSED) and (due := _next_due(ex)) is not None:
        timers.cancel(ws, ex.timer)
        ex.timer = EXPIRE.set(ws, due, ex.id)
        execution.save(ws, ex)


def expire(ws: Workspace, ex: Execution) -> None:
    """Its timer has fired. An admin who has raised `hold_for` since then meant it for this one too."""
    if ex.status == HELD and not hold_named(ex.reason).expires:
        ex.spared_at = ws.now
    hold_for, since, due = HOLD_FOR.of(ex.workflow.settings), _idle_since(ex), _next_due(ex)
    if hold_for is not None and ws.now >= since + hold_for:
        detail = f"it was {ex.status} as {ex.reason}, and has not run for {format_duration(ws.now - since)}"
        lifecycle.finish(ws, ex, EXPIRED.verdict(detail, f"hold_for: {format_duration(hold_for)}"))
        return
    if hold_for is not None and due is not None and ws.now >= due:
        due = since + hold_for
        _remind(ws, ex, due, _notice_given(ex, hold_for))
    ex.timer = "" if due is None else EXPIRE.set(ws, due, ex.id)
    execution.save(ws, ex)


def _remind(ws: Workspace, ex: Execution, expiry: int, notice_given: int) -> None:
    workflow = ex.workflow.id
    if EXPIRING.is_news(ws, f"{ex.reason}:{workflow}", notice_given):
        detail = (
            f"Work of `{workflow}` that is {ex.status} as `{ex.reason}` begins to expire at "
            f"{ws.partition.moment_text(expiry, ws.now)}, with the execution on {ex.event.subject}. "
            "It will then never run."
        )
        is_held = ex.status == HELD
        action = (
            hold_named(ex.reason).action(ex) if is_held else outputs.command("execution.restart", workflow=workflow)
        )
        EXPIRING.send(ws, detail, {"workflow": workflow, "reason": ex.reason}, action)


def _overflow(ws: Workspace, ex: Execution, verdict: Verdict, limit: int) -> None:
    detail = f"it would be held as {verdict.reason}, but the workspace already holds {limit:,} executions"
    if limit == ws.ceilings.held:
        lifecycle.finish(ws, ex, OVERFLOW.verdict(detail, f"ceilings: {{held: {limit}}}"))
        story = f"The workspace holds {limit:,} executions, all that the platform allows. Any more are canceled."
        ceiling_notice.tell(ws, "held", limit, story)
        return
    lifecycle.finish(ws, ex, OVERFLOW.verdict(detail, f"max_held: {limit}"))
    if TOO_MUCH_HELD.is_news(ws):
        detail = f"The workspace holds {limit:,} executions, all that `max_held` allows. Any more are canceled."
        TOO_MUCH_HELD.send(ws, detail, {"workflow": ex.workflow.id}, hold_named(verdict.reason).action(ex))
