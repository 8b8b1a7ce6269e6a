"""What one event does in its workspace: it updates its record, and then cancels, wakes and starts."""

from typing import Final

from flowbrake.processors.definitions.program import Trigger
from flowbrake.processors.definitions.remembered import REMEMBER
from flowbrake.processors.executions import budget, execution, lifecycle, results
from flowbrake.processors.executions.execution import ON_RECORD
from flowbrake.processors.executions.reasons import CANCEL_ON, RECORD_ARCHIVED
from flowbrake.processors.guards import duplicate
from flowbrake.processors.guards.kit.guard import Arrival
from flowbrake.processors.guards.order import guards_with
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import COSTLY_EVENT_UNITS, FAN_OUT_UNITS, SLICE_UNITS
from flowbrake.processors.model.lineage import read_cause
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.model.work import Meter
from flowbrake.processors.pipeline import bulk, insights, remembering, starts, waking
from flowbrake.processors.pipeline.fan_out import REMAINDERS, FanOut, take_up
from flowbrake.processors.workspaces import rests
from flowbrake.processors.workspaces.jobs import Progress, walk
from flowbrake.processors.workspaces.surroundings import Surroundings
from flowbrake.processors.workspaces.workspace import Workspace

_RESTORING: Final = guards_with("restore")
_CHECKING: Final = guards_with("check_event")
_TAKING: Final = guards_with("take_event")


def arrive(ws: Workspace, sent: Event, at: int, cause: object, weight: int, insight: Json | None) -> bool:
    """False if it has more to do than one slice can take: it must then arrive again, before any other input."""
    arrival = Arrival(sent, at, cause, None if cause is None else read_cause(ws.seed, cause))
    arrival.weight = weight
    if insight is not None:
        insights.learn(ws, arrival, insight)
    partition = ws.partition
    began = partition.spent
    is_done = take_up(ws, arrival) if ws.ledger.queues and not REMAINDERS.is_empty(ws) else _begin(ws, arrival)
    if partition.spent - began > COSTLY_EVENT_UNITS:
        rests.begin(ws)
    if is_done and ws.has_a_twin:
        ws.for_twin = insights.gather(ws, arrival)
    return is_done


def _begin(ws: Workspace, arrival: Arrival) -> bool:
    began = ws.partition.spent
    for guard in _RESTORING:
        guard.restore(ws, arrival)
    event, context = arrival.event, Surroundings(ws, None)
    touched = remembering.notice(ws, arrival) if REMEMBER.of(ws.settings) else None
    reported = results.step_of(event)
    if touched is not None:  # before anything reads the record
        arrival.key = duplicate.key_of(ws, arrival.sent)
        if _first_objection(ws, arrival) is None:
            remembering.fold(ws, event, touched, arrival.at)
    is_news = touched is not None or reported is not None
    triggers = [] if arrival.is_answer else ws.listeners.triggers.candidates(event, context)
    matched = _matching(ws, triggers, event, context) if triggers else triggers
    if matched is not None:
        triggers = matched
    canceling: dict[str, bool] = {}
    may_reach = False
    if ws.ledger.unfinished > 0 or bulk.is_pending(ws):
        canceling = _canceling(ws, event)
        may_reach = bool(canceling) or event.type == "record.archived" or waking.may_wake(ws, event)
    if not (triggers or may_reach or is_news or arrival.must_be_taken):
        return True

    arrival.key = duplicate.key_of(ws, arrival.sent)
    fan_out = FanOut(arrival, triggers, matched is not None)
    fan_out.refusal, fan_out.had_effect = _first_objection(ws, arrival), bool(triggers)
    if fan_out.refusal is None:
        if may_reach:
            canceled = _cancel(ws, event, canceling)
            if canceled is None:
                return False
            fan_out.had_effect, fan_out.wakes = fan_out.had_effect or canceled, waking.begin(ws)
        if is_news:
            fan_out.had_effect = True
            _pass_on_news(ws, fan_out, touched, reported)
        for guard in _TAKING:
            guard.take_event(ws, arrival)
    is_done = fan_out.go_on(ws, began + FAN_OUT_UNITS)
    if not is_done:
        fan_out.save(ws)
    if fan_out.had_effect:
        ws.save_ledger()
    return is_done


def _pass_on_news(ws: Workspace, fan_out: FanOut, touched: list[str] | None, reported: str | None) -> None:
    """Of a record's fields, or of a step."""
    event = fan_out.arrival.event
    if reported is not None:
        results.take(ws, event, reported)
    elif event.type == remembering.ARCHIVED:
        fan_out.forgets = True
    elif touched is not None:
        remembering.move_followers(ws, event.subject, touched)
        fan_out.unwatched = len(ws.listeners.marks)


def _matching(ws: Workspace, candidates: list[Trigger], event: Event, context: Surroundings) -> list[Trigger] | None:
    """None where testing them takes more than a slice: each is then tested when its turn comes to start."""
    meter = Meter(FAN_OUT_UNITS)
    matched: list[Trigger] = []
    for trigger in candidates:
        matches = trigger.matches(event, context, meter)
        if matches is None or meter.ticks > meter.limit:
            ws.partition.spent += meter.units
            return None
        if matches:
            matched.append(trigger)
    ws.partition.spent += meter.units
    return matched


def _first_objection(ws: Workspace, arrival: Arrival) -> Verdict | None:
    for guard in _CHECKING:
        if (verdict := guard.check_event(ws, arrival)) is not None:
            return verdict
    return None


def _canceling(ws: Workspace, event: Event) -> dict[str, bool]:
    """The workflows whose `cancel_on` matches, and as False those where it costs too much to find out."""
    candidates = ws.listeners.cancel_on.candidates(event, Surroundings(ws, None))
    if not candidates:
        return {}
    matched, untested = starts.sift(ws, candidates, event)
    if untested:  # most have nothing on this record, and may have used up what the others need
        prefix = execution.record_prefix(ws, event.subject)
        names = {trigger.workflow for trigger in untested}
        ws.partition.spent += len(names)
        at_stake = {name for name in names if ON_RECORD.scan(ws, prefix + ws.workflows[name].code, 1)}
        first = [trigger for trigger in untested if trigger.workflow in at_stake]
        rest = [trigger for trigger in untested if trigger.workflow not in at_stake]
        more, untested = starts.sift(ws, first + rest if bulk.is_pending(ws) else first, event)
        matched += more
    return {trigger.workflow: False for trigger in untested} | {trigger.workflow: True for trigger in matched}


def _cancel(ws: Workspace, event: Event, canceling: dict[str, bool]) -> bool | None:
    """Whether it canceled any; None if some are left."""
    ws.partition.allowance = ws.partition.spent + SLICE_UNITS  # whatever the matching took
    prefix = execution.record_prefix(ws, event.subject)
    unaffordable = f"its `cancel_on`, on the event {event.id}, {budget.TOO_MUCH_WORK}"
    if event.type == "record.archived":
        prefixes, reason, detail, canceling = [prefix], RECORD_ARCHIVED, f"{event.subject} was archived", {}
        bulk.cancel_pending(ws, None, event.subject, reason, detail)
    else:
        prefixes, reason, detail = [], CANCEL_ON, f"the event {event.id} ({event.type}) matches its `cancel_on`"
        for name in sorted(canceling):
            workflow = ws.workflows[name]
            if event.source != workflow.tag:  # the tag alone: a customer's reply may well carry the step's `cause`
                prefixes.append(prefix + workflow.code)
                why = (reason, detail) if canceling[name] else (budget.REASON, unaffordable)
                bulk.cancel_pending(ws, workflow, event.subject, why[0], why[1])
    progress: Progress = {}
    for key in walk(ws, progress, prefixes):
        if (ex := ON_RECORD.load(ws, key)) is None:
            continue
        if canceling.get(ex.workflow.id, True):
            lifecycle.finish(ws, ex, reason.verdict(detail))
        else:
            budget.fail(ws, ex, unaffordable)
    return "after" in progress if progress["done"] else None
