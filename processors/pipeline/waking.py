"""Ends the waits of executions: by an event that their steps listen for, or by their time."""

from typing import Final

from flowbrake.processors.definitions.program import Trigger
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.model.events import Event
from flowbrake.processors.pipeline import admission
from flowbrake.processors.pipeline.putting_off import put_off
from flowbrake.processors.steps.kinds import KINDS
from flowbrake.processors.steps.kit.kind import Hearing
from flowbrake.processors.workspaces.workspace import Workspace

_HEARINGS: Final = [kind.hearing for kind in KINDS.values() if kind.hearing is not None]
_ALWAYS_HEARD: Final = frozenset(hearing.event_type for hearing in _HEARINGS)


def may_wake(ws: Workspace, event: Event) -> bool:
    return event.type in _ALWAYS_HEARD or event.type in ws.listeners.awaited


def _listens_for(ws: Workspace, hearing: Hearing, type: str) -> bool:
    return type in ws.listeners.awaited if hearing.event_type is None else type == hearing.event_type


def by_event(ws: Workspace, event: Event, matched: list[Trigger]) -> tuple[bool, bool]:
    """Whether it woke anything, and whether that took the event for itself."""
    # All are found first, so that a wait which a woken execution goes on to begin is left for the next event.
    found = [(it, key) for it in _HEARINGS if _listens_for(ws, it, event.type) for key in it.find(ws, event, matched)]
    woke = taken = False
    for hearing, key in found:
        ex = hearing.index.load(ws, key)
        if ex is not None and (hearing.accepts is None or hearing.accepts(event, ex, _standing_at(ws, ex))):
            _conclude(ws, ex, hearing, event)
            woke, taken = True, taken or hearing.takes_event
    return woke, taken


def by_time(ws: Workspace, ex: Execution) -> None:
    if not (ws.partition.set_back and put_off(ws, ex, _standing_at(ws, ex))):
        _conclude(ws, ex, None, None)


def _standing_at(ws: Workspace, ex: Execution) -> Step:
    place = ex.places()[-1]
    return ws.workflows[place.workflow].step_named[place.step]


def _conclude(ws: Workspace, ex: Execution, hearing: Hearing | None, event: Event | None) -> None:
    step = _standing_at(ws, ex)
    kind = KINDS[step.do]
    if kind.conclude is not None:
        kind.conclude(ex, step, event if kind.hearing is hearing else None)  # an edit may have changed the kind
    admission.wake(ws, ex)
