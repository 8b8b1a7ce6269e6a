"""Steps that park the execution: until a time, an answer or an event."""

from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from flowbrake.processors import keys, lifecycle, timers
from flowbrake.processors.definitions.models import time_of_day
from flowbrake.processors.definitions.program import Step
from flowbrake.processors.model.clock import format_moment, from_datetime, parse_time, to_datetime
from flowbrake.processors.model.limits import MAX_INLINE_WAIT, SECOND
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.steps import actions
from flowbrake.processors.steps.run import Frame, Run
from flowbrake.processors.workspace import Workspace


def question_prefix(ws: Workspace, conversation: str) -> str:
    return keys.QUESTION + ws.scope + keys.part(conversation)


def goal_prefix(ws: Workspace, subject: str) -> str:
    return keys.GOAL + ws.scope + keys.part(subject)


def wait(run: Run, frame: Frame, step: Step) -> bool:
    ex, now, model = run.ex, run.ws.now, step.model
    if model.length is not None:
        due = now + model.length
    elif (daily := time_of_day(model.until)) is not None:
        due = next_daily(daily, ZoneInfo(model.timezone or "UTC"), now)
    else:
        try:
            until = None if step.params.would_overflow(ex.event, ex.answers) else step.params.fill(ex.event, ex.answers)
            due = _full_time(until, model.timezone) - (model.before or 0)
        except ValueError as error:
            return run.fail(step, "bad_time", str(error))
    run.log(step)
    if model.length is not None and ex.inline_wait + model.length <= MAX_INLINE_WAIT:
        ex.inline_wait += model.length
    else:
        _suspend(run)
    return _park(run, max(due, now), "waits")


def _full_time(value: object, zone: str | None) -> int:
    """One that has no zone of its own is read in the step's."""
    if zone is not None and isinstance(value, str) and ":" in value:
        with suppress(ValueError, OverflowError):
            if (local := datetime.fromisoformat(value)).tzinfo is None:
                return _on_day(local.date(), local.time(), ZoneInfo(zone))
    return parse_time(value)


def ask_question(run: Run, frame: Frame, step: Step) -> bool:
    conversation = run.ex.event.conversation
    if conversation is None:
        return run.fail(step, "no_conversation", "the event has no `conversation` in which an answer could come")
    if not actions.emit(run, frame, step):
        return False
    return _listen(run, step, question_prefix(run.ws, conversation), f"waits for an answer in {conversation}")


def goal(run: Run, frame: Frame, step: Step) -> bool:
    run.log(step)
    return _listen(run, step, goal_prefix(run.ws, run.ex.event.subject), f"waits for {step.model.event}")


def _listen(run: Run, step: Step, prefix: str, doing: str) -> bool:
    _suspend(run)
    run.ex.add_row(run.ws, prefix + keys.number(run.ws.ledger.timers))  # which rises, so the oldest sorts first
    return _park(run, run.ws.now + step.model.timeout, doing)


def _suspend(run: Run) -> None:
    run.ex.inline_wait, run.ex.jumps = 0, None
    for frame in run.frames:
        frame.reach = frame.at + 1


def _park(run: Run, due: int, doing: str) -> bool:
    ws, ex = run.ws, run.ex
    run.freeze(passed=True)
    ex.timer = timers.set_timer(ws, due, "wake", ex.id)
    lifecycle.park(ws, ex, Verdict("waiting", None, f"{doing} until {format_moment(due, ws.now)}", None, due))
    return False


def next_daily(daily: time, zone: ZoneInfo, now: int) -> int:
    """The next moment, strictly ahead, when the zone's clocks show that time."""
    day = to_datetime(now).astimezone(zone).date() - timedelta(days=1)
    while (due := _on_day(day, daily, zone)) <= now:
        day += timedelta(days=1)
    return due


def _on_day(day: date, daily: time, zone: ZoneInfo) -> int:
    """Of a time that the clocks repeat, the first pass; of one that they skip, the moment when they jump."""
    wanted = datetime.combine(day, daily)
    first, second = (from_datetime(wanted.replace(tzinfo=zone, fold=fold).astimezone(UTC)) for fold in (0, 1))
    early, late = min(first, second) // SECOND, first // SECOND
    while early < late:  # only in a gap, which the two readings straddle
        middle = (early + late) // 2
        if to_datetime(middle * SECOND).astimezone(zone).replace(tzinfo=None) < wanted:
            early = middle + 1
        else:
            late = middle
    return late * SECOND
