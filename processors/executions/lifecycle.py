"""Makes the moves that `states` allows: an execution is parked, becomes active again, or is finished."""

from collections.abc import Callable
from typing import Any, Final, TypedDict

from flowbrake.processors.executions import execution, outputs
from flowbrake.processors.executions.execution import IN_HAND_OFF, Child, Execution
from flowbrake.processors.executions.reasons import RECORD_ARCHIVED, TOO_LARGE, hold_named
from flowbrake.processors.executions.states import ACTIVE, CANCELED, HELD, WAITING, check_move
from flowbrake.processors.model.limits import KIB, MAX_STORED_BYTES
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspaces import timers
from flowbrake.processors.workspaces.partition import tally
from flowbrake.processors.workspaces.timers import Timer
from flowbrake.processors.workspaces.workspace import Workspace


class ChildStart(TypedDict):
    workflow: str
    number: int
    event: list[Any]
    lineage: list[Any]


START_CHILD: Final = Timer[ChildStart]("start")
ON_CANCEL: Final[list[Callable[[Workspace, Execution], None]]] = []
"""The guards' `on_cancel`, which the pipeline puts here."""
STATE_TOO_LARGE: Final = TOO_LARGE.verdict(f"its stored state would pass {MAX_STORED_BYTES // KIB} KiB")


def park(ws: Workspace, ex: Execution, verdict: Verdict) -> None:
    """Stores and logs it. The caller has set its timer and filed the rows by which it will be found."""
    check_move(ex.status, verdict.status)
    ex.status, ex.reason = verdict.status, verdict.reason
    _count(ws, ex, 1)
    if ex.status == HELD:
        hold_named(ex.reason).on_enter(ws, ex)
    if ex.place is not None and len(ex.place) > 1:
        for place in ex.places()[1:]:
            IN_HAND_OFF.file(ws, IN_HAND_OFF.key(ws.scope, ws.code_of(place.workflow) + ex.id), ex)
    children, spawned = ex.children, ex.spawned
    if ex.status == WAITING and children:
        ex.children, ex.spawned = None, spawned + len(children)
    ex.entries += 1
    if not execution.save(ws, ex):
        ex.entries, ex.children, ex.spawned = ex.entries - 1, children, spawned
        activate(ws, ex)
        finish(ws, ex, STATE_TOO_LARGE)
        return
    outputs.log_entry(ws, ex, verdict)
    if ex.status == WAITING and children:
        _start_children(ws, ex, children, spawned)


def activate(ws: Workspace, ex: Execution) -> None:
    """Takes it from where it is parked, if it is."""
    if ex.status == ACTIVE:
        return
    check_move(ex.status, ACTIVE)
    _count(ws, ex, -1)
    timers.cancel(ws, ex.timer)
    for key in ex.rows or ():
        ws.delete_row(key)
    if ex.status == HELD:
        hold_named(ex.reason).on_leave(ws, ex)
    ex.status, ex.reason, ex.timer, ex.rows, ex.pair = ACTIVE, None, "", None, ""
    ex.wait_began = None


def finish(ws: Workspace, ex: Execution, verdict: Verdict) -> None:
    check_move(ex.status, verdict.status)
    if ex.opened_at is not None and ex.status != ACTIVE and verdict.status == CANCELED:
        for listener in ON_CANCEL:
            listener(ws, ex)
    activate(ws, ex)
    ex.status = verdict.status
    if ex.stored:
        execution.erase(ws, ex)
    ex.entries += 1
    outputs.log_entry(ws, ex, verdict)
    if ex.children and verdict.reason != RECORD_ARCHIVED.name:  # they would start on that very record
        _start_children(ws, ex, ex.children, ex.spawned)


def _count(ws: Workspace, ex: Execution, change: int) -> None:
    if ws.live is None:
        tally(ws.partition.executions, ex.status if ex.reason is None else f"{ex.status}/{ex.reason}", change)
    if ex.status == HELD:
        ws.ledger.held += change


def _start_children(ws: Workspace, ex: Execution, children: list[list[str]], spawned: int) -> None:
    """By timers that are due at once, so that a family of any size is worked off in slices."""
    for number, child in enumerate((Child(*child) for child in children), spawned):
        start: ChildStart = {
            "workflow": child.workflow,
            "number": number,
            "event": ex.event.tagged(child.tag).to_row(),
            "lineage": [ex.cascade, ex.id, ex.depth, ex.low, child.path],
        }
        START_CHILD.set(ws, ws.now, start)
