"""What one event does in its workspace: it cancels first, then wakes, then starts."""

from typing import Final

from flowbrake.processors.definitions.program import Trigger
from flowbrake.processors.executions import execution, lifecycle
from flowbrake.processors.executions.execution import ON_RECORD, new_cascade
from flowbrake.processors.executions.reasons import CANCEL_ON, RECORD_ARCHIVED
from flowbrake.processors.guards import duplicate, echo
from flowbrake.processors.guards.kit.guard import Arrival
from flowbrake.processors.guards.order import guards_with
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.lineage import read_cause
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.pipeline import bulk, starts, waking
from flowbrake.processors.workspaces.jobs import Progress, walk
from flowbrake.processors.workspaces.workspace import Workspace

_RESTORING: Final = guards_with("restore")
_CHECKING: Final = guards_with("check_event")
_TAKING: Final = guards_with("take_event")
_REMEMBERING: Final = guards_with("remember_event")


def arrive(ws: Workspace, sent: Event, at: int, cause: object) -> bool:
    """False if it has more to cancel than one slice can take: it must then arrive again, before any other input."""
    arrival = Arrival(sent, at, cause, None if cause is None else read_cause(ws.seed, cause))
    for guard in _RESTORING:
        guard.restore(ws, arrival)
    event = arrival.event
    matched = ws.listeners.triggers.matching(event)
    may_reach = (ws.ledger.unfinished > 0 or bulk.is_pending(ws)) and _may_reach_executions(ws, event)
    if not (matched or may_reach or arrival.must_be_taken):
        return True

    arrival.key = duplicate.key_of(ws, sent)
    refusal = _first_objection(ws, arrival)
    had_effect = bool(matched)
    if refusal is None:
        canceled = _cancel(ws, event) if may_reach else False
        if canceled is None:
            return False
        for guard in _TAKING:
            guard.take_event(ws, arrival)
        if may_reach:
            woke, is_taken = waking.by_event(ws, event, matched)
            had_effect = had_effect or canceled or woke
            matched = [] if is_taken else matched
        if had_effect:
            for guard in _REMEMBERING:
                guard.remember_event(ws, arrival)
    if matched:
        _start(ws, arrival, matched, refusal)
    if had_effect:
        ws.save_ledger()
    return True


def _first_objection(ws: Workspace, arrival: Arrival) -> Verdict | None:
    for guard in _CHECKING:
        if (verdict := guard.check_event(ws, arrival)) is not None:
            return verdict
    return None


def _may_reach_executions(ws: Workspace, event: Event) -> bool:
    return event.type == "record.archived" or waking.may_wake(ws, event) or bool(ws.listeners.cancel_on.matching(event))


def _cancel(ws: Workspace, event: Event) -> bool | None:
    """Whether it canceled any; None if some are left."""
    prefix = execution.record_prefix(ws, event.subject)
    if event.type == "record.archived":
        prefixes, reason, detail = [prefix], RECORD_ARCHIVED, f"{event.subject} was archived"
        bulk.cancel_pending(ws, None, event.subject, reason, detail)
    else:
        prefixes, reason, detail = [], CANCEL_ON, f"the event {event.id} ({event.type}) matches its `cancel_on`"
        for name in sorted({trigger.workflow for trigger in ws.listeners.cancel_on.matching(event)}):
            workflow = ws.workflows[name]
            if event.source != workflow.tag:  # the tag alone: a customer's reply may well carry the step's `cause`
                prefixes.append(prefix + workflow.code)
                bulk.cancel_pending(ws, workflow, event.subject, reason, detail)
    progress: Progress = {}
    for key in walk(ws, progress, prefixes):
        if (ex := ON_RECORD.load(ws, key)) is not None:
            lifecycle.finish(ws, ex, reason.verdict(detail))
    return "after" in progress if progress["done"] else None


def _start(ws: Workspace, arrival: Arrival, matched: list[Trigger], refusal: Verdict | None) -> None:
    ws.ledger.serial += 1
    cascade = new_cascade(ws.ledger.serial, arrival.key)
    previous = None
    for trigger in matched:
        if trigger.workflow == previous:
            continue
        previous = trigger.workflow
        workflow = ws.workflows[previous]
        ignores_echo = echo.is_ignored(arrival, workflow)
        start = starts.new_start(workflow, arrival.sent if ignores_echo else arrival.event, cascade, arrival.at)
        start.trigger, start.throttle = trigger.index, trigger.throttle
        if arrival.lineage is not None and not ignores_echo:
            start.descend_from(arrival.lineage)
        start.followed = start.parent is None
        if refusal is None:
            starts.OF_AN_EVENT.take(ws, start)
        else:
            lifecycle.finish(ws, start, refusal)
