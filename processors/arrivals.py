"""What one event does in its workspace: it cancels first, then wakes, then starts."""

from typing import Any, Final

from flowbrake.processors import admission, bulk, execution, lifecycle, starts
from flowbrake.processors.definitions.paths import save_answer
from flowbrake.processors.definitions.program import Step, Trigger
from flowbrake.processors.execution import Execution, new_cascade
from flowbrake.processors.guards import duplicate, echo
from flowbrake.processors.jobs import walk
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.lineage import Lineage, read_cause
from flowbrake.processors.model.values import MISSING
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.steps.waits import goal_prefix, question_prefix
from flowbrake.processors.workspace import Workspace

EVERY: Final = 1 << 62


class Arrival:
    """`sent` is the event as it came. `event` has the tag that echo restored, and `lineage` may be echo's too."""

    __slots__ = ("at", "event", "lineage", "restored", "sent")

    def __init__(self, sent: Event, at: int, event: Event, lineage: Lineage | None, restored: bool) -> None:
        self.sent = sent
        self.at = at
        self.event = event
        self.lineage = lineage
        self.restored = restored


def arrive(ws: Workspace, sent: Event, at: int, given_cause: object) -> bool:
    """False if it has more to cancel than one slice can take: it must then arrive again, before any other input."""
    write = echo.reported_write(ws, sent, at, given_cause)
    event, lineage = sent, None if given_cause is None else read_cause(ws.seed, given_cause)
    restored = lineage is None
    if restored:
        event, lineage = echo.restore(ws, sent, at, None if write is None else write[1])
    matched = ws.listeners.triggers.matching(event)
    may_reach = (ws.ledger.unfinished > 0 or bulk.is_pending(ws)) and _may_reach_executions(ws, event)
    if not matched and not may_reach and write is None:
        return True

    arrival, seen_key = Arrival(sent, at, event, lineage, restored), duplicate.key_of(ws, sent)
    repeat = duplicate.check(ws, seen_key, sent, at)
    had_effect = bool(matched)
    if repeat is None:
        if may_reach:
            canceled = _cancel(ws, event)
            if canceled is None:
                return False
            answered, woke = _wake(ws, event, matched)
            had_effect = had_effect or canceled or woke
            matched = [] if answered else matched
        if write is not None:
            echo.use_up(ws, *write)
        if had_effect:
            duplicate.remember(ws, seen_key, at)
    if matched:
        _start(ws, arrival, matched, seen_key, repeat)
    if had_effect:
        ws.save_ledger()
    return True


def _may_reach_executions(ws: Workspace, event: Event) -> bool:
    listeners = ws.listeners
    return (
        event.type in ("record.archived", "message.received")
        or event.type in listeners.goals
        or bool(listeners.cancel_on.matching(event))
    )


def _cancel(ws: Workspace, event: Event) -> bool | None:
    """Whether it canceled any; None if some are left."""
    prefix = execution.record_prefix(ws, event.subject)
    if event.type == "record.archived":
        prefixes, reason, detail = [prefix], "record_archived", f"{event.subject} was archived"
        bulk.cancel_pending(ws, None, event.subject, reason, detail)
    else:
        prefixes, reason, detail = [], "cancel_on", f"the event {event.id} ({event.type}) matches its `cancel_on`"
        for name in sorted({trigger.workflow for trigger in ws.listeners.cancel_on.matching(event)}):
            workflow = ws.workflows[name]
            if event.source != workflow.tag:  # the tag alone: a customer's reply may well carry the step's `cause`
                prefixes.append(prefix + workflow.code)
                bulk.cancel_pending(ws, workflow, event.subject, reason, detail)
    progress: dict[str, Any] = {}
    for key in walk(ws, progress, prefixes):
        if (ex := execution.load_indexed(ws, key)) is not None:
            lifecycle.finish(ws, ex, Verdict("canceled", reason, detail))
    return "after" in progress if progress["done"] else None


def _wake(ws: Workspace, event: Event, matched: list[Trigger]) -> tuple[bool, bool]:
    """Whether it answered a question, and whether it woke anything."""
    # The goals are found first, so that one which a woken execution goes on to set waits for the next event.
    goals = ws.state.scan(goal_prefix(ws, event.subject), EVERY) if event.type in ws.listeners.goals else []
    asker = _asker(ws, event, matched)
    if asker is not None:
        conclude_wait(ws, asker, event.data.get("text", MISSING), goal_met=False)
    woke = asker is not None
    for key in goals:
        ex = execution.load_indexed(ws, key)
        if ex is not None and _meets_goal(event, ex, _standing_at(ws, ex)):
            conclude_wait(ws, ex, MISSING, goal_met=True)
            woke = True
    return asker is not None, woke


def _asker(ws: Workspace, event: Event, matched: list[Trigger]) -> Execution | None:
    if event.type != "message.received" or event.conversation is None:
        return None
    if event.is_own_message() or event.is_auto_reply() or any(trigger.intercept for trigger in matched):
        return None
    oldest = ws.state.scan(question_prefix(ws, event.conversation), 1)
    return execution.load_indexed(ws, oldest[0]) if oldest else None


def _standing_at(ws: Workspace, ex: Execution) -> Step:
    workflow, step, _ = (ex.place or [])[-1]
    return ws.workflows[workflow].step_named[step]


def _meets_goal(event: Event, ex: Execution, step: Step) -> bool:
    if step.do != "goal" or step.model.event != event.type:
        return False
    return step.condition is None or step.condition.holds(event, ex.answers)


def conclude_wait(ws: Workspace, ex: Execution, answer: Any = MISSING, *, goal_met: bool = False) -> None:
    """Wakes it, with what a question or a goal saves. The defaults are those of a timeout."""
    step = _standing_at(ws, ex)
    if step.do in ("ask_question", "goal") and step.model.save_as is not None:
        ex.answers = ex.answers or {}
        save_answer(ex.answers, step.model.save_as, goal_met if step.do == "goal" else answer)
    admission.wake(ws, ex)


def _start(ws: Workspace, arrival: Arrival, matched: list[Trigger], origin: str, repeat: Verdict | None) -> None:
    ws.ledger.serial += 1
    cascade = new_cascade(ws.ledger.serial, origin)
    previous = None
    for trigger in matched:
        if trigger.workflow == previous:
            continue
        previous = trigger.workflow
        workflow = ws.workflows[previous]
        is_deaf = arrival.restored and workflow.settings.echo is None
        start = starts.new_start(workflow, arrival.sent if is_deaf else arrival.event, cascade, arrival.at)
        start.trigger, start.throttle = trigger.index, trigger.throttle
        start.names_auto_reply = trigger.names_auto_reply
        if arrival.lineage is not None and not is_deaf:
            start.descend_from(arrival.lineage)
        start.followed = start.parent is None
        if repeat is None:
            starts.by_event(ws, start)
        else:
            lifecycle.finish(ws, start, repeat)
