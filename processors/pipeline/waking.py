"""Ends the waits of executions: by an event that their steps listen for, or by their time."""

from collections.abc import Iterator
from typing import Final, TypedDict

from flowbrake.processors.definitions.program import Trigger
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.executions import budget, execution, story
from flowbrake.processors.executions.execution import Execution, load_indexed
from flowbrake.processors.guards import stopped
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.work import OverBudget
from flowbrake.processors.pipeline import admission
from flowbrake.processors.pipeline.putting_off import put_off
from flowbrake.processors.steps.kinds import KINDS
from flowbrake.processors.steps.kit.kind import Hearing
from flowbrake.processors.steps.kit.waiting import WAKE
from flowbrake.processors.steps.try_ import AWAITED
from flowbrake.processors.tables import keys
from flowbrake.processors.workspaces.jobs import merged
from flowbrake.processors.workspaces.surroundings import Surroundings
from flowbrake.processors.workspaces.workspace import Workspace

_HEARINGS: Final = list({id(it): it for kind in KINDS.values() if (it := kind.hearing) is not None}.values())
_ALWAYS_HEARD: Final = frozenset(hearing.event_type for hearing in _HEARINGS)


def may_wake(ws: Workspace, event: Event) -> bool:
    return event.type in _ALWAYS_HEARD or event.type in ws.listeners.awaited


def _listens_for(ws: Workspace, hearing: Hearing, type: str) -> bool:
    return type in ws.listeners.awaited if hearing.event_type is None else type == hearing.event_type


class Waking(TypedDict):
    """How far one event has come."""

    end: str
    """The serial of the first wait that it leaves for the next event, since an execution that it woke began that."""
    hearing: int
    after: str
    woke: bool
    is_taken: bool
    """An execution has taken the event for itself."""


def begin(ws: Workspace) -> Waking:
    return {"end": keys.number(ws.ledger.timers), "hearing": 0, "after": "", "woke": False, "is_taken": False}


def by_event(ws: Workspace, event: Event, intercepting: list[Trigger], waking: Waking, until: int) -> bool:
    """Wakes one, and more while less than `until` is spent. True once it is done."""
    for hearing in _HEARINGS[waking["hearing"] :]:
        if _listens_for(ws, hearing, event.type):
            is_first, began = True, ws.partition.spent
            prefixes = hearing.find(ws, event, intercepting)
            until += ws.partition.spent - began  # paid anew for each slice, which must still get somewhere
            for serial, key in _oldest_first(ws, prefixes, waking):
                if not is_first and ws.partition.spent >= until:
                    return False
                waking["after"], is_first = serial, False
                if _offer(ws, event, hearing, key):
                    waking["woke"] = True
                    if hearing.takes_event:
                        waking["is_taken"] = True
                        break
        waking["hearing"], waking["after"] = waking["hearing"] + 1, ""
    return True


def _oldest_first(ws: Workspace, prefixes: list[str], waking: Waking) -> Iterator[tuple[str, str]]:
    for serial, key in merged(ws, prefixes, waking["after"]):
        if serial >= waking["end"]:
            return
        yield serial, key


def _offer(ws: Workspace, event: Event, hearing: Hearing, key: str) -> bool:
    """Whether that ended the wait."""
    ex = load_indexed(ws, key)
    if ex is None:
        return False
    if hearing.accepts is not None:
        step, meter = _standing_at(ws, ex), budget.meter_for(ws, ex)
        try:
            if not hearing.accepts(event, Surroundings(ws, ex.answers), step, meter):
                return False
        except OverBudget:
            story.note_waking(ws, ex, step, event, hearing.takes_event)
            budget.fail(ws, ex, f"step `{step.id}`, on the event {event.id}, {budget.TOO_MUCH_WORK}")
            return True
        finally:
            ws.partition.spent += meter.units
    _conclude(ws, ex, hearing, event)
    return True


def by_time(ws: Workspace, ex: Execution) -> None:
    if not ((ws.partition.set_back and put_off(ws, ex, _standing_at(ws, ex))) or _gives_more_time(ws, ex)):
        _conclude(ws, ex, None, None)


def _gives_more_time(ws: Workspace, ex: Execution) -> bool:
    if not ws.standing or ex.attempt is None or ex.attempt["outcome"] != AWAITED:
        return False
    due = stopped.result_due(ws, _standing_at(ws, ex).model.timeout)
    if due <= ws.now:
        return False
    ex.timer = WAKE.set(ws, due, ex.id)
    return execution.save(ws, ex)


def _standing_at(ws: Workspace, ex: Execution) -> Step:
    place = ex.places()[-1]
    return ws.workflows[place.workflow].step_named[place.step]


def _conclude(ws: Workspace, ex: Execution, hearing: Hearing | None, event: Event | None) -> None:
    step = _standing_at(ws, ex)
    kind = KINDS[step.do]
    if hearing is not None and event is not None:
        story.note_waking(ws, ex, step, event, hearing.takes_event)
    elif kind.hearing is not None and not kind.attempts:  # a `try` logs its own outcome
        ex.woken = story.TIMED_OUT
    if kind.conclude is not None:
        kind.conclude(ex, step, event if kind.hearing is hearing else None)  # an edit may have changed the kind
    admission.wake(ws, ex)
